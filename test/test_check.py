"""`soundloc check`, on arrays with known faults."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import oaconvolve, resample_poly

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.check import geometry
from soundloc_ros.check.diagnosis import diagnose
from soundloc_ros.cli.main import main
from soundloc_ros.doa import unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render

DATA = Path(__file__).parents[2] / "shared" / "data"
RING = MicArray.free_field(0.05 * unit_vectors(np.arange(6) * np.pi / 3))
HEAD = load_array("hrp2_head")


def bursts(rng, seconds=3):
    return np.repeat(rng.uniform(0, 1, seconds * 8) ** 5, RATE // 8) * rng.standard_normal(seconds * RATE) / 20


@cache
def heard(array, *azimuths):
    """A talker at each azimuth in turn."""
    rng, room = np.random.default_rng(0), Room(array, (6, 5, 3), (3, 2.4, 1.3), 0.3)
    audio = np.concatenate([render(room, Source(bursts(rng), azimuth, 10), rng) for azimuth in azimuths])
    return audio + 1e-4 * rng.standard_normal(audio.shape)


def faults(audio, array=RING, rate=RATE, azimuths=()):
    return [(fault.kind, fault.channels) for fault in diagnose(audio, rate, array, azimuths).faults]


@pytest.mark.parametrize("array", [RING, HEAD, replace(load_array("playstation_eye"), channels=None)])
def test_a_sound_array_passes(array):
    assert faults(heard(array, 40), array) == []


def test_gain_rate_offset_and_silence_are_no_faults():
    audio = np.pad(resample_poly(heard(RING, 40), 3, 1), ((48000, 0), (0, 0))) * 1e-3 + 1e-4
    assert faults(audio, rate=48000) == []


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda audio: 0 * audio[:, 2], ("dead", (2,))),
        (lambda audio: np.random.default_rng(1).normal(0, audio.std() / 3, len(audio)), ("dead", (2,))),
        (lambda audio: audio[:, 2] * (abs(np.arange(len(audio)) - RATE) > RATE / 3), ("dropout", (2,))),
        (lambda audio: audio[:, 2].clip(-5 * audio.std(), 5 * audio.std()), ("clipped", (2,))),
        (lambda audio: 0.8 * audio[:, 5], ("duplicated", (2, 5))),
        (lambda audio: -audio[:, 2], ("inverted", (2,))),
        (lambda audio: 0.5 * audio[:, 2], ("gain", (2,))),
    ],
)
def test_a_faulty_channel_is_named_and_nothing_else(spoil, expected):
    audio = heard(RING, 40).copy()
    audio[:, 2] = spoil(audio)
    assert faults(audio) == [expected]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(order=st.permutations(range(8)))
def test_the_corrected_list_undoes_any_order(order):
    channels = diagnose(heard(HEAD, 70)[:, order], RATE, HEAD, [70]).channels or range(8)
    assert [order[channel] for channel in channels] == list(range(8))


def test_a_swap_is_heard_even_if_the_talker_is_as_far_from_both():
    assert diagnose(heard(RING, 0)[:, [0, 5, 2, 3, 4, 1]], RATE, RING).channels == (0, 5, 2, 3, 4, 1)


def test_a_swap_is_found_beside_an_inverted_channel():
    audio = heard(RING, 40)[:, [0, 1, 3, 2, 4, 5]] * [-1, 1, 1, 1, 1, 1]
    assert faults(audio) == [("inverted", (0,)), ("order", (2, 3))]


@pytest.mark.parametrize("order", [[1, 2, 3, 4, 5, 0], [0, 5, 4, 3, 2, 1]])
def test_a_turn_or_mirror_takes_known_azimuths(order):
    audio = heard(RING, 0, 90)[:, order]
    assert faults(audio) == []
    assert diagnose(audio, RATE, RING, [0, 90]).channels == tuple(np.argsort(order))


def test_a_head_that_is_mounted_askew_is_not_blamed_on_its_channels():
    assert faults(heard(HEAD, 70), HEAD, azimuths=[160]) == [("orientation", ())]


def test_steady_noise_says_that_the_order_was_not_checked():
    noise = Room(RING, (6, 5, 3), (3, 2, 1), 0.3).diffuse_noise(2 * RATE, np.random.default_rng(0))
    diagnosis = diagnose(noise, RATE, RING)
    assert not diagnosis.faults
    assert "NOT checked" in diagnosis.notes[0]


def test_digital_silence_is_all_dead():
    assert faults(np.zeros((RATE, 6))) == [("dead", (channel,)) for channel in range(6)]


def test_the_command_corrects_the_streams_own_channel_numbers(tmp_path, capsys):
    array, path = load_array("respeaker_usb_v2"), str(tmp_path / "talk.wav")
    for order, status in (([0, 1, 2, 3], 0), ([1, 0, 2, 3], 1)):
        soundfile.write(path, np.pad(heard(array, 20)[:, order], ((0, 0), (1, 1))), RATE)
        assert main(["check", path, "--array", "respeaker_usb_v2", "--known-azimuth", "20"]) == status
    assert "channels: [2, 1, 3, 4]" in capsys.readouterr().out
    assert main(["check", path]) == 2


def test_the_geometry_of_a_line_is_the_textbooks():
    line = MicArray.free_field(np.outer(np.arange(16) - 7.5, [0, 0.05, 0]))
    assert geometry.beam_widths(line, np.array([2000.0])).min() == pytest.approx(
        np.degrees(0.886 * 0.1715 / 0.8), abs=1
    )
    assert geometry.aliasing_frequency(line) == pytest.approx(343 / 0.1, rel=0.05)
    assert "cone" in geometry.describe(line)
    assert [len(geometry.symmetries(array)) for array in (line, RING, HEAD)] == [2, 12, 2]


@pytest.mark.parametrize("name", ["respeaker4_multi", "noise_respeaker4", "reverb2014_rirs", "polimi_linear8_rirs"])
def test_real_arrays_pass(name):
    if not (DATA / name).is_dir():
        pytest.skip("the measured data is not here")
    manifest = json.loads((DATA / name / "manifest.json").read_text())
    for clip in manifest["clips"][:2]:
        audio = soundfile.read(DATA / name / clip["file"])[0]
        if name.endswith("rirs"):
            audio = oaconvolve(soundfile.read(min(DATA.glob("speech/*.flac")))[0][: 6 * RATE, None], audio, axes=0)
        assert faults(audio, MicArray.free_field(np.array(manifest["mics"]))) == []
