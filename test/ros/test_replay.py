"""Real rosbag2 bags, played through the separate nodes."""

import shutil
from importlib.util import find_spec

import numpy as np
import pytest
import two_voices
from audio_common_msgs.msg import AudioDataStamped, AudioInfo
from harness import STAGES, TENTH, assert_same_sources, azimuths_deg, lasting, stamps
from rosgraph_msgs.msg import Clock
from test_bags import START_NS, rosbag2, write_bag

from soundloc_ros.api import locate
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.messages import header

BLOCKS = 30
STAMPS = [START_NS + block * TENTH for block in range(1, BLOCKS + 1)]
HELD = 3  # blocks that may wait for proof that time has jumped back


def recorded(bag, topic):
    """When each message was recorded, and its bytes."""
    with rosbag2.Reader(bag) as reader:
        return [(time_ns, bytes(data)) for connection, time_ns, data in reader.messages() if connection.topic == topic]


def assert_each_voice_in_its_time(sources):
    """Of one pass through the bag: silence, one voice, and then the other."""
    two_voices.assert_found(lasting(sources).values())
    assert len(lasting(sources)) == 2
    assert not any(message.doas for message in sources[:3])
    for block, azimuth in zip((12, 26), two_voices.AZIMUTHS_DEG, strict=True):
        assert abs(azimuths_deg([sources[block]]) - azimuth).min() < 5


@pytest.mark.parametrize("storage", ["sqlite", "mcap"])
def test_a_bag_that_loops_in_simulated_time(graph, tmp_path, storage):
    """As rosbag2's player does, this sends the stored bytes untouched, and the recording's time on /clock."""
    bag, sources = write_bag(tmp_path / storage), graph.record(DoaArray, "doa/sources")
    graph.start_stages(use_sim_time=True)
    clock = graph.publisher(Clock, "/clock", subscribers=len(STAGES))
    audio, info = graph.publisher(AudioDataStamped, "audio_stamped"), graph.publisher(AudioInfo, "audio_info")
    description = recorded(bag, "/audio_info")[0][1]
    graph.until(lambda: info.publish(description) or graph.reading("stft", "format"))
    for played in (0, BLOCKS):
        for time_ns, data in recorded(bag, "/audio_stamped"):
            clock.publish(Clock(clock=header(time_ns, "").stamp))
            audio.publish(data)
            due = played + (time_ns - START_NS) // TENTH - HELD
            graph.until(lambda: len(sources) >= due)  # noqa: B023
        graph.until(lambda: len(sources) >= played + BLOCKS)  # noqa: B023

    first, second = sources[:BLOCKS], sources[BLOCKS:]
    assert stamps(sources) == STAMPS * 2
    assert {message.header.frame_id for message in sources} == {"head"}
    assert_same_sources(first, locate(bag))
    assert_each_voice_in_its_time(first)
    assert_each_voice_in_its_time(second)
    assert not lasting(first).keys() & lasting(second).keys()
    graph.until(lambda: all(graph.counted(node, "time jumps") == 1 for node in STAGES))
    assert not any(graph.counted(node, "out of order") for node in STAGES)


def test_the_capture_node_plays_a_bag_as_if_heard_now_and_keeps_its_gap(graph, tmp_path):
    bag = write_bag(tmp_path / "bag", order=[*range(50), 49, *range(60, 100)])
    sources = graph.record(DoaArray, "doa/sources")
    graph.start_stages()
    before = graph.node.get_clock().now().nanoseconds
    graph.start("capture", **{"capture.file": bag, "capture.loop": True})
    graph.until(lambda: len(sources) >= BLOCKS - 3)

    once = sources[: BLOCKS - 3]
    assert before < stamps(once)[0] < graph.node.get_clock().now().nanoseconds
    assert np.diff(stamps(once)).tolist() == [TENTH] * 14 + [4 * TENTH] + [TENTH] * 11
    two_voices.assert_found(lasting(once).values())
    graph.until(lambda: graph.counted("stft", "gaps"))


@pytest.mark.skipif(
    not (shutil.which("ros2") and find_spec("ros2bag")), reason="ros2 bag play has no wheel; it needs a ROS install"
)
def test_ros2_bag_play_in_a_loop(graph, tmp_path):
    def passes():
        return np.flatnonzero(np.diff(stamps(sources)) < 0) + 1

    sources = graph.record(DoaArray, "doa/sources")
    bag = write_bag(tmp_path / "bag", topics=[f"{graph.namespace}/audio_stamped"])
    graph.start_stages(use_sim_time=True, arguments=["-r", "audio_info:=/audio_info"])
    graph.run(["ros2", "bag", "play", bag, "--clock", "--loop"])
    graph.until(lambda: len(passes()) >= 2)

    second = sources[slice(*passes()[:2])]  # the first loses its start to discovery
    assert stamps(second) == STAMPS
    assert_each_voice_in_its_time(second)
