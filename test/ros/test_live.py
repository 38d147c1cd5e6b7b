"""The capture node on a virtual sound card, through real PortAudio."""

import numpy as np
import soundfile
from harness import TALKERS
from virtual_device import NAME, VirtualDevice

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.messages import nanoseconds


def test_a_talker_is_heard_before_and_after_the_card_is_unplugged(graph, scene, tmp_path, monkeypatch):
    def hear_the_talker():
        sources.clear()
        device.play(tmp_path / "talker.wav")
        azimuth = np.radians(TALKERS[0]["azimuth_deg"])
        graph.until(lambda: any(abs(doa.azimuth - azimuth) < 0.1 for message in sources for doa in message.doas))
        assert 0 < graph.node.get_clock().now().nanoseconds - nanoseconds(sources[-1].header.stamp) < 5 * SECOND

    soundfile.write(tmp_path / "talker.wav", np.tile(scene[: 2 * RATE], (5, 1)), RATE)
    sources = graph.record(DoaArray, "doa/sources")
    with VirtualDevice() as device:
        for name, value in device.environment.items():
            monkeypatch.setenv(name, value)
        process = graph.start("capture", "stft", "localizer", "counter", **{"capture.device": NAME})
        graph.until(lambda: sources)
        hear_the_talker()
        device.unplug()
        graph.diagnosis("capture", "waiting for it to return")
        device.plug_in()
        graph.diagnosis("capture", "is back")
        hear_the_talker()
        assert process.interrupt() == 0
