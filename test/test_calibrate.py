"""`soundloc calibrate`, on a sphere whose true manifold is known."""

import shutil

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from soundloc_ros.arrays.files import load_array, save_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.calibrate.sweep import PLAYBACK_RATE, make_sweep, sweep_response
from soundloc_ros.cli.main import main
from soundloc_ros.doa import unit_vectors
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render

pytest.importorskip("h5py")
SPHERE = load_array("hrp2_head")
SWEEP = resample_poly(make_sweep(), RATE, PLAYBACK_RATE)


def record(folder, signal):
    """Every 30 degrees, on a device whose first channel is not a microphone."""
    rng, room = np.random.default_rng(0), Room(SPHERE, (6, 5, 3), (3, 2.4, 1.3), 0.3)
    save_array(folder / "rough.yaml", SPHERE.positions, channels=range(1, 9))
    for azimuth in range(-150, 181, 30):
        audio = render(room, Source(np.pad(signal, (rng.integers(RATE // 2), 0)), azimuth, 0, 1.2), rng)
        audio = np.pad(0.2 * audio + 1e-4 * rng.standard_normal(audio.shape), ((0, 0), (1, 0)))
        soundfile.write(folder / f"az{azimuth}.wav", audio, RATE)
    return folder


@pytest.fixture(scope="module")
def recorded_sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    assert main(["calibrate", "sweep", str(folder / "sweep.wav")]) == 0
    played, rate = soundfile.read(folder / "sweep.wav")
    played = resample_poly(played, RATE, rate)
    return record(folder, played + 0.1 * played**2)  # a small loudspeaker distorts


@pytest.fixture
def sweeps(recorded_sweeps, tmp_path):
    return shutil.copytree(recorded_sweeps, tmp_path / "copy")


def fit(folder, *words):
    words = words or ("--sweep", str(folder / "sweep.wav"))
    return main(
        ["calibrate", "fit", str(folder), str(folder / "head.yaml"), "--array", str(folder / "rough.yaml"), *words]
    )


def likeness(array):
    """To the true responses, halfway between the measured directions: 1 where they are the same."""
    at = unit_vectors(np.radians(np.arange(15, 360, 30))), np.arange(300.0, 7000, 100)
    true, model = SPHERE.manifold.response(*at), array.manifold.response(*at)
    return np.mean(abs((true.conj() * model).sum(2)) ** 2 / (abs(true) ** 2).sum(2) / (abs(model) ** 2).sum(2))


def test_sweeps_give_the_true_manifold(sweeps):
    assert fit(sweeps) == 0
    head = load_array(sweeps / "head.yaml")
    assert head.channels == tuple(range(1, 9))
    assert likeness(head) > 0.95
    assert likeness(MicArray.free_field(SPHERE.positions)) < 0.7


def test_the_rough_arrays_own_responses_are_not_overwritten(sweeps, capsys):
    assert fit(sweeps) == 0
    (sweeps / "head.yaml").replace(sweeps / "rough.yaml")
    assert fit(sweeps, "--speech", "--overwrite") == 2
    assert "head.sofa is an input" in capsys.readouterr().err


def test_talk_gives_nearly_the_true_manifold(tmp_path):
    rng = np.random.default_rng(1)
    talk = np.repeat(rng.uniform(0, 1, 24) ** 5, RATE // 8) * rng.standard_normal(3 * RATE) / 3
    assert fit(record(tmp_path, talk), "--speech") == 0
    assert likeness(load_array(tmp_path / "head.yaml")) > 0.93


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_response_keeps_the_delays_and_gains_and_drops_the_echo(rate):
    audio = np.column_stack([np.roll(SWEEP, 100), 0.5 * np.roll(SWEEP, 107) + 0.4 * np.roll(SWEEP, 400)])
    first, second = sweep_response(resample_poly(audio, rate, RATE), rate, make_sweep(), PLAYBACK_RATE)
    assert np.std(second - 0.5 * np.roll(first, 7)) < 0.05 * second.std()


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (SWEEP[: 3 * RATE], "only part"),
        (SWEEP[RATE:], "only part"),
        (np.random.default_rng(0).normal(size=4 * RATE), "not heard"),
    ],
)
def test_a_recording_without_the_whole_sweep_is_refused(audio, cause):
    with pytest.raises(InputError, match=cause):
        sweep_response(np.column_stack([audio, audio]), RATE, make_sweep(), PLAYBACK_RATE)


def rewrite(path, change):
    soundfile.write(path, change(soundfile.read(path)[0]), RATE)


def name_clockwise(folder):
    for path in list(folder.glob("az*.wav")):
        path.rename(folder / f"take_az{-int(path.stem[2:])}.wav")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (name_clockwise, "counter-clockwise"),
        (lambda folder: (folder / "az90.wav").rename(folder / "az-100.wav"), "az-100.wav: the sound comes from"),
        (lambda folder: (folder / "az90.wav").rename(folder / "left.wav"), "left.wav does not name its direction"),
        (lambda folder: (folder / "az90.wav").rename(folder / "az210.wav"), "name the same direction"),
        (lambda folder: rewrite(folder / "az-120.wav", lambda audio: audio.clip(-0.05, 0.05)), "clips"),
        (lambda folder: rewrite(folder / "az-120.wav", lambda audio: audio * (np.arange(9) != 4)), "channel 4"),
        (lambda folder: (folder / "head.sofa").write_text("mine"), "head.sofa exists"),
    ],
)
def test_a_bad_recording_is_named_and_nothing_is_written(sweeps, spoil, cause, capsys):
    spoil(sweeps)
    before = set(sweeps.iterdir())
    assert fit(sweeps) == 2
    assert cause in capsys.readouterr().err
    assert set(sweeps.iterdir()) == before
