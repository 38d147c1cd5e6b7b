"""Tests of the real nodes over DDS. They are left out where there is no ROS."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))  # for the helpers that the other tests use too

if not find_spec("rclpy"):
    collect_ignore_glob = ["*"]


@pytest.fixture
def graph(tmp_path):
    from harness import Graph

    with Graph(tmp_path) as running:
        yield running


@pytest.fixture
def playing(tmp_path):
    """The capture node's parameters for playing `two_voices.scene` again and again."""
    import soundfile
    import two_voices

    soundfile.write(tmp_path / "two_voices.wav", two_voices.scene(), 16000)
    return {"capture.file": tmp_path / "two_voices.wav", "capture.loop": True}


@pytest.fixture(scope="session")
def scene():
    """The demo's audio: (samples, 8) at 16 kHz, for hrp2_head."""
    from harness import SCENE

    from soundloc_ros.audio.files import read_audio

    return read_audio(SCENE)[0]
