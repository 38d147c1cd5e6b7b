import json
import os
import select
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from two_voices import SOUNDLOC, assert_found, interruptible, scene
from virtual_device import NAME, VirtualDevice

from soundloc_ros.api import locate
from soundloc_ros.audio.devices import Device, find_device
from soundloc_ros.audio.sample_clock import SampleClock
from soundloc_ros.errors import InputError

# PortAudio reads ALSA's configuration once, so each test has a process of its own.
READER = """
import json, sys, time
from soundloc_ros.api import load_array
from soundloc_ros.audio.devices import Capture
capture = Capture("VIRTUAL", load_array("hrp2_head"), lambda kind, line: print(json.dumps(kind), flush=True))
time.sleep(float(sys.argv[1]))
while True:
    if chunk := capture.read(1):
        print(json.dumps([chunk.stamp_ns / 1e9, chunk.lost, time.time(), chunk.audio[-1].tolist()]), flush=True)
"""
LEVELS = [level / 16 for level in range(1, 9)]


@pytest.fixture
def start():
    """Starts a process that sees only the device, and gives its lines of JSON."""
    processes = []

    def lines(process):
        while select.select([process.stdout], [], [], 30)[0] and (line := process.stdout.readline()):
            yield json.loads(line)

    def run(device, *command):
        environment = os.environ | device.environment
        processes.append(
            subprocess.Popen(command, 0, stdout=subprocess.PIPE, env=environment, preexec_fn=interruptible)
        )
        return processes[-1], lines(processes[-1])

    yield run
    for process in processes:
        process.kill()
        process.communicate()


def play_levels(device, tmp_path):
    soundfile.write(tmp_path / "levels.wav", np.tile(LEVELS, (30 * device.rate, 1)), device.rate)
    device.play(tmp_path / "levels.wav")


def test_devices_lists_the_input():
    with VirtualDevice() as device:
        listing = subprocess.check_output([*SOUNDLOC, "devices"], env=os.environ | device.environment, text=True)
    assert listing.splitlines()[1].split()[:2] == [NAME, "any"] and "48000" in listing


def test_listen_finds_the_sources_at_48_khz(start, tmp_path):
    locate(scene(), rate=16000)  # so that nothing is left to compile
    soundfile.write(tmp_path / "scene.wav", scene(48000), 48000)
    with VirtualDevice(48000) as device:
        process, lines = start(device, *SOUNDLOC, "listen", "--device", "array", "--rate", "48000")
        next(lines)
        player, heard = device.play(tmp_path / "scene.wav"), []
        while player.poll() is None:
            heard += next(lines)["sources"]
        process.send_signal(signal.SIGINT)
        heard += [source for line in lines for source in line["sources"]]
        assert process.wait() == 0
    assert_found(source["azimuth_deg"] for source in heard)


def test_capture_keeps_channels_and_time_across_an_unplugging(start, tmp_path):
    with VirtualDevice() as device:
        _, lines = start(device, sys.executable, "-c", READER, "0")
        play_levels(device, tmp_path)
        before = next(line for line in lines if line[-1] == LEVELS)
        device.unplug()
        assert "disconnections" in lines
        device.plug_in()
        play_levels(device, tmp_path)
        assert "reconnections" in lines
        after = next(line for line in lines if line[-1] == LEVELS)
    for stamp, _, arrival, _ in (before, after):
        assert 0 < arrival - stamp < 1


def test_a_slow_reader_is_told_what_it_lost(start):
    with VirtualDevice() as device:
        _, lines = start(device, sys.executable, "-c", READER, "3.5")
        assert next(lines) == "overruns"
        chunks = [line for line, _ in zip(lines, range(25), strict=False) if line != "overruns"]
    stamps, lost = np.array([chunk[:2] for chunk in chunks]).T
    assert lost.sum() > 8000
    np.testing.assert_allclose(np.diff(stamps), 0.1 + lost[1:] / 16000, atol=0.15)


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_stamps_neither_drift_nor_jitter_in_an_hour(drift):
    rng, clock = np.random.default_rng(0), SampleClock(16000)
    truth = np.arange(36000) * 0.1 * (1 + drift)
    late = rng.exponential(0.005, len(truth))
    late[5000:5010] += np.linspace(1.0, 0.1, 10)  # the process was held up, and caught up
    stamps, lost = np.array([clock.place(reading, 1600) for reading in truth + late]).T
    assert not lost.any() and abs(stamps - truth)[100:].max() < 0.007
    assert abs(np.diff(stamps)[100:] - 0.1).max() < 0.007


@pytest.mark.parametrize("announced", [True, False])
def test_lost_audio_moves_the_stamps_on(announced):
    clock, readings = SampleClock(16000), [tenths / 10 for tenths in (*range(20), *range(25, 50))]
    stamps, lost = np.array([clock.place(at, 1600, announced and at == 2.5) for at in readings]).T
    assert (
        stamps[-1] == pytest.approx(4.9) and np.count_nonzero(lost) == 1 and lost.sum() == pytest.approx(8000, abs=20)
    )


def test_a_device_is_chosen_by_name_or_by_its_channels():
    devices = [Device(0, "HDA Intel (hw:0,0)", 2), Device(1, "ReSpeaker (hw:1,0)", 6), Device(2, "default", None)]
    devices.append(Device(3, "sysdefault", None))
    assert [find_device(name, devices, 4).index for name in ("respeaker", "", "default")] == [1, 1, 2]
    with pytest.raises(InputError, match="more than one input matches 'hw'"):
        find_device("hw", devices, 4)
    with pytest.raises(InputError, match=r"no input .* 8 channels.*ReSpeaker"):
        find_device("", devices, 8)
