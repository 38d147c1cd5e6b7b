"""Label files, labelled recordings and `soundloc train`."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from soundloc_ros.arrays.files import load_array
from soundloc_ros.cli.main import main
from soundloc_ros.doa import angles
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.lab.labels import read_labels
from soundloc_ros.lab.recordings import Recordings
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.pipeline import Pipeline
from soundloc_ros.settings import Settings
from soundloc_ros.settings.cics import CicsSettings
from soundloc_ros.settings.schema import override

PRESET = "respeaker_6mic_hat"
ARRAY = load_array(PRESET)
HEADER = "start_s,end_s,azimuth_deg\n"


def labels_in(folder, data):
    (folder / "take.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_labels(folder / "take.csv")


def quiet_take(folder, labels, channels=ARRAY.mics, rate=RATE):
    soundfile.write(folder / "take.wav", np.zeros((2 * rate, channels)), rate)
    (folder / "take.csv").write_text(labels)


def bursts(seconds, rng):
    return rng.standard_normal(seconds * RATE) * (np.arange(seconds * RATE) % 4000 > 3000)


def talker(azimuth, seconds, rng):
    audio = render(Room(ARRAY, (6, 5, 3), (2.7, 2.2, 1.3), 0.4), Source(bursts(seconds, rng), azimuth), rng)
    return 0.05 * (audio + rng.normal(0, 0.01, audio.shape))


@pytest.mark.parametrize(
    "data",
    [
        HEADER + "0.5,2,-30",
        "\ufeffStart_s, End_s, Azimuth_deg\r\n\r\n# a note\r\n5e-1, 2.0, \N{MINUS SIGN}30\r\n,,\r\n",
        "sep=;\r\nazimuth_deg;start_s;end_s;elevation_deg;\n-30;0,5;2;;\n",
        "start_s\tend_s\tazimuth_deg\r\n0.5\t2\t-30\r\n".encode("utf-16"),
        '"start_s","end_s","azimuth_deg","source","format_version"\r"0.5","2","-30","Zoë, left",1'.encode("cp1252"),
    ],
)
def test_labels_as_people_save_them(tmp_path, data):
    (label,) = labels_in(tmp_path, data)
    assert (label.start, label.end, label.azimuth_deg, label.elevation_deg) == (0.5, 2, -30, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("0,1,30\n", "first line names the columns"),
        ("start_s,end_s,azimuth\n", "did you mean azimuth_deg"),
        ("start_s,end_s\n", "azimuth_deg is missing"),
        ("start_s,end_s,azimuth_deg,end_s\n", "twice"),
        (HEADER + "0,5,2,30", "line 2: it has 4 values"),
        (HEADER + "0,1", "azimuth_deg must be a number"),
        (HEADER + "#VALUE!,1,30", "start_s must be a number"),
        (HEADER + "0,nan,30", "end_s must be 0 or more"),
        (HEADER + "2,1,30", "after start_s"),
        (HEADER + "0,1,400", "between -360 and 360"),
        ("start_s,end_s,azimuth_deg,format_version\n0,1,2,2", "newer"),
        ("#" * 2**23, "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_labels_name_their_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        labels_in(tmp_path, text)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(data=st.binary(max_size=40) | st.text('0123,;.-e"\n\0 ', max_size=30).map(lambda text: HEADER + text))
def test_any_bytes_give_sound_labels_or_one_line(tmp_path_factory, data):
    try:
        labels = labels_in(tmp_path_factory.getbasetemp(), data)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(0 <= label.start < label.end < np.inf for label in labels)


def test_labels_that_run_clockwise_are_refused(tmp_path):
    soundfile.write(tmp_path / "take.wav", talker(60, 4, np.random.default_rng(0)), RATE)
    (tmp_path / "take.csv").write_text(HEADER + "0,4,-60")
    with pytest.raises(InputError, match="counter-clockwise"):
        list(Recordings(tmp_path, ARRAY))


def test_a_recording_becomes_an_example_at_the_working_rate(tmp_path):
    quiet_take(tmp_path, "start_s,end_s,azimuth_deg,source\n1.5,2,40,a\n0.2,1,30,a\n0.8,1.2,-90,b\n", rate=44100)
    (example,) = Recordings(tmp_path, ARRAY)
    assert example.audio.shape == (2 * RATE, ARRAY.mics)
    steps = [0, 45, 65, 80]
    assert example.sounding[steps].tolist() == [[False, False], [True, True], [False, False], [True, False]]
    assert np.degrees(angles(example.directions[steps])[0]).round().tolist() == [[30, -90]] * 3 + [[40, -90]]


@pytest.mark.parametrize(
    ("labels", "channels", "cause"),
    [
        (HEADER + "0,1500,30", 6, "lasts 2.0 s"),
        (HEADER + "0,1,30\n0.5,2,30", 6, "lines 2 and 3"),
        (HEADER, 2, "take.wav: the audio has 2 channel"),
    ],
)
def test_labels_and_array_must_fit_the_recording(tmp_path, labels, channels, cause):
    quiet_take(tmp_path, labels, channels)
    with pytest.raises(InputError, match=cause):
        Recordings(tmp_path, ARRAY)


@pytest.mark.parametrize(("stray", "cause"), [("other.flac", "has no labels"), ("other.csv", "no WAV or FLAC")])
def test_a_file_without_its_partner_is_refused(tmp_path, stray, cause):
    quiet_take(tmp_path, HEADER)
    (tmp_path / stray).touch()
    with pytest.raises(InputError, match=cause):
        Recordings(tmp_path, ARRAY)


@pytest.mark.parametrize("method", ["cics", "bayes"])
def test_a_model_trained_on_recordings_finds_a_talker_elsewhere(tmp_path, method):
    pytest.importorskip("sklearn")
    rng, model = np.random.default_rng(0), tmp_path / "model.npz"
    for azimuth in (-100, 20, 140):
        audio = np.vstack([talker(azimuth, 3, rng), rng.normal(0, 5e-4, (2 * RATE, ARRAY.mics))])
        soundfile.write(tmp_path / f"at {azimuth}.flac", resample_poly(audio, 3, 2), 24000)
        (tmp_path / f"at {azimuth}.csv").write_text(f"{HEADER}0.2,3,{azimuth}")
    words = ["train", method, "--recordings", str(tmp_path), "--array", PRESET, "--output", str(model)]
    assert main(words) == 0
    written = model.read_bytes()
    assert main(words) == 2
    assert model.read_bytes() == written

    chosen = override(Settings(), {"method": method, f"{method}.model": str(model)})
    found = Pipeline(ARRAY, RATE, chosen).process(talker(75, 2, rng))[-1].doas
    assert np.degrees(found["azimuth"][found["support"].argmax()]) == pytest.approx(75, abs=4)


def test_training_from_speech_selects_better_than_chance(tmp_path):
    pytest.importorskip("sklearn")
    from soundloc_ros.lab.cics_training import labelled_points, ring_examples
    from soundloc_ros.localize.cics.svm import Svm

    voice = bursts(5, np.random.default_rng(0))
    soundfile.write(tmp_path / "voice.wav", voice / 8, RATE)
    assert main(["train", "cics", "--speech", str(tmp_path), "--scenes", "9", "--output", str(tmp_path / "m.npz")]) == 0
    features, right = labelled_points(ring_examples([voice / voice.std()], 6, seed=1), CicsSettings())
    assert right[Svm.load(tmp_path / "m.npz").decide(features) > 0].mean() > 1.1 * right.mean()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["cics"], "--speech, --recordings or both"),
        (["cics", "--recordings", "."], "needs --array"),
        (["cics", "--speech", ".", "--scenes", "0"], "--scenes must"),
        (["cics", "--speech", ".", "--output", "take.csv", "--overwrite"], "must end in .npz"),
        (["cics", "--speech", "nowhere"], "nowhere"),
        (["cics", "--recordings", ".", "--array", PRESET], "too little to train on"),
        (["bayes", "--recordings", ".", "--array", PRESET], "too few"),
    ],
)
def test_train_refuses_in_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, words, cause):
    pytest.importorskip("sklearn")
    monkeypatch.chdir(tmp_path)
    quiet_take(tmp_path, HEADER)
    assert main(["train", *words]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*.npz"))
