"""The launch files, under the real `ros2 launch`."""

import os
import shutil
import signal
import time

import pytest
import soundfile
from harness import PROGRAMS, SCENE, Microphones, stamps
from test_bags import write_bag
from virtual_device import NAME, VirtualDevice
from visualization_msgs.msg import MarkerArray

from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch has no wheel; it needs a ROS install")


@pytest.mark.parametrize("one_process", [False, True])
def test_a_file_plays_to_its_end(graph, scene, tmp_path, one_process):
    soundfile.write(tmp_path / "réunion 1.wav", scene[: 2 * RATE], RATE)
    (tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters:\n    frame_id: ears\n    array_file: pepper\n")
    sources, markers = graph.record(DoaArray, "doa/sources"), graph.record(MarkerArray, "doa/markers")
    options = {"params_file": "robot.yaml", "array": "hrp2_head", "markers": True, "one_process": one_process}
    process = graph.launch("file", file="réunion 1.wav", **options)
    assert graph.exit_status(process) == 0, process.output
    assert "ERROR" not in process.output
    assert [message.header.frame_id for message in sources] == ["ears"] * 20
    assert markers and any(message.doas for message in sources)


def test_a_bag_plays_to_its_end(graph, tmp_path):
    sources = graph.record(DoaArray, "doa/sources")
    process = graph.launch("bag", bag=write_bag(tmp_path / "bag"), one_process=True)
    assert graph.exit_status(process) == 0, process.output
    assert {message.header.frame_id for message in sources} == {"head"}
    assert any(message.doas for message in sources)


def test_a_sound_card_through_separate_nodes_until_ctrl_c(graph, monkeypatch):
    sources = graph.record(DoaArray, "doa/sources")
    with VirtualDevice() as device:
        for name, value in device.environment.items():
            monkeypatch.setenv(name, value)
        process = graph.launch("live", device=NAME, rate=48000)
        graph.until(lambda: len(sources) > 5)
        process.interrupt()
    assert process.output.count("finished cleanly") == 4, process.output


def test_a_dead_node_is_respawned_and_ctrl_c_ends_them_all(graph):
    sources = graph.record(DoaArray, "doa/sources")
    process = graph.launch("file", file=SCENE, loop=True)
    graph.until(lambda: sources)
    (localizer,) = (pid for pid, command in process.group().items() if str(PROGRAMS / "localizer") in command)
    os.kill(localizer, signal.SIGKILL)
    killed_ns = time.time_ns()
    graph.until(lambda: stamps(sources)[-1] > killed_ns)
    process.interrupt()
    assert process.output.count("finished cleanly") == 4, process.output


def test_another_nodes_audio(graph, scene):
    sources = graph.record(DoaArray, "doa/sources")
    graph.launch("live", capture=False, one_process=True)
    microphones = Microphones(graph)
    microphones.describe()
    microphones.play(scene[:RATE], sources)
    assert graph.node.count_publishers("audio_stamped") == 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("bag", {"bag": "missing"}), ("file", {"file": SCENE, "params_file": "missing"}), ("live", {"array": "missing"})],
)
def test_bad_input_fails_the_launch(graph, name, arguments):
    process = graph.launch(name, one_process=name != "live", **arguments)
    assert graph.exit_status(process) != 0
    assert "missing" in process.output
