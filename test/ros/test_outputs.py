"""The optional nodes: markers and the separator."""

from importlib.util import find_spec

import numpy as np
import pytest
from audio_common_msgs.msg import AudioData, AudioDataStamped
from geometry_msgs.msg import PoseArray
from harness import Microphones
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker, MarkerArray

from soundloc_ros.arrays.files import load_array
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.doa import DOA, DoaBlock, unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.messages import doa_message, nanoseconds
from soundloc_ros.pipeline import Pipeline
from soundloc_ros.separate.separator import Separator


def test_markers_and_poses_point_at_the_sources(graph):
    doas = np.array([(1, 2.0, 0.5, 0.05, 0.1, 0.9, 9, -30, 0), (2, -1.0, -0.2, 0.05, 1.57, 0.9, 9, -30, 0)], DOA)
    message = doa_message(DoaBlock(0.1, 0.1, doas), SECOND, "head")
    pictures, poses = graph.record(MarkerArray, "doa/markers"), graph.record(PoseArray, "doa/poses")
    graph.start("markers")
    publishers = [graph.publisher(DoaArray, topic) for topic in ("doa/candidates", "doa/sources")]
    graph.until(lambda: all(not each.publish(message) for each in publishers) and poses and len(pictures) > 3)

    drawn = {(marker.ns, marker.id): marker for marker in pictures[-1].markers}
    assert len(drawn) == len(pictures[-1].markers)  # RViz refuses twins
    assert pictures[-1].markers[0].action == Marker.DELETEALL
    assert {name for name, _ in drawn} == {"", "arrows", "uncertainty", "labels", "ring", "candidates", "microphones"}
    assert len(drawn["microphones", 0].points) == 8
    assert drawn["arrows", 1].color == drawn["labels", 1].color != drawn["arrows", 2].color
    for doa, pose in zip(doas, poses[-1].poses, strict=True):
        assert drawn["arrows", doa["id"]].pose == pose
        forward = Rotation.from_quat([getattr(pose.orientation, axis) for axis in "xyzw"]).apply([1, 0, 0])
        assert forward == pytest.approx(unit_vectors(doa["azimuth"], doa["elevation"]), abs=1e-6)


@pytest.mark.parametrize("ros4hri", [False, True])
def test_the_separator_node_publishes_what_the_separator_gives(graph, scene, ros4hri):
    if ros4hri and not find_spec("hri_msgs"):
        pytest.skip("hri_msgs is not installed")
    array, audio = load_array("hrp2_head"), scene[: 2 * RATE]
    separator = Separator(array, RATE)
    separator.hear(audio)
    expected = [voice for block in Pipeline(array, RATE).process(audio) for voice in separator.process(block)]
    assert expected

    sources, voices = graph.record(DoaArray, "doa/sources"), graph.record(AudioDataStamped, "voices/audio_stamped")
    graph.start("stft", "localizer", "counter", "separator", **{"separator.ros4hri": ros4hri})
    microphones = Microphones(graph, subscribers=2)
    for node in ("stft", "separator"):
        microphones.describe(wait_for=node)
    start = microphones.next_ns
    microphones.play(audio, sources)
    graph.until(lambda: len(voices) >= len(expected))

    for message, voice in zip(voices, expected, strict=True):
        assert message.header.frame_id.endswith(f"_{voice.id}")
        assert nanoseconds(message.header.stamp) == start + voice.first_sample * SECOND // RATE
        np.testing.assert_allclose(np.frombuffer(message.audio.data, "<i2"), voice.samples * 2**15, atol=2)

    name = voices[0].header.frame_id.removeprefix("voice_")
    kept = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    own = graph.record(AudioData, f"{'/humans/' if ros4hri else ''}voices/{name}/audio", kept)
    assert graph.until(lambda: own)[0] == voices[0].audio
    if ros4hri:
        from hri_msgs.msg import IdsList

        tracked = graph.record(IdsList, "/humans/voices/tracked", kept)
        graph.until(lambda: any(name in message.ids for message in tracked))
