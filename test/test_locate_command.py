import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from two_voices import SOUNDLOC, assert_found, interruptible, run_capped, scene

from soundloc_ros.api import DOA, DoaBlock, InputError, locate
from soundloc_ros.arrays.files import PRESETS
from soundloc_ros.cli.main import main
from soundloc_ros.playback import Step
from soundloc_ros.results.plot import Timeline
from soundloc_ros.results.text import Table


@pytest.fixture
def wav(tmp_path):
    def write(audio=None, name="two voices é.wav", rate=16000):
        soundfile.write(tmp_path / name, scene() if audio is None else audio, rate, "FLOAT")
        return tmp_path / name

    return write


@pytest.fixture
def soundloc(capsys):
    def run(*words, status=0):
        assert main(["locate", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def azimuths(jsonl):
    return [source["azimuth_deg"] for line in jsonl.splitlines() for source in json.loads(line)["sources"]]


def test_the_formats_and_the_api_agree(wav, soundloc):
    jsonl = soundloc(wav(), "--format", "jsonl")
    assert_found(azimuths(jsonl))
    assert [json.loads(line)["time"] for line in jsonl.splitlines()] == [tenths / 10 for tenths in range(1, 31)]
    rows = list(csv.DictReader(io.StringIO(soundloc(wav(), "--format", "csv"))))
    assert [float(row["azimuth_deg"]) for row in rows if row["count"] != "0"] == azimuths(jsonl)
    blocks = locate((scene() * 32768).astype(np.int16), rate=16000)
    np.testing.assert_allclose(
        [np.degrees(doa["azimuth"]) for b in blocks for doa in b.doas], azimuths(jsonl), atol=0.01
    )
    _, *table, summary = soundloc(wav()).splitlines()
    assert_found(float(row.split()[3]) for row in table)
    assert summary == "2 sources in 3.0 s."


def test_cutting_the_file_short_changes_no_earlier_line(wav, soundloc):
    cut = soundloc(wav(scene()[:36801]), "--format", "jsonl")
    assert cut.count("\n") == 23 and soundloc(wav(), "--format", "jsonl").startswith(cut)


def with_nan():
    audio = scene().copy()
    audio[[100, 9000], [0, 3]] = np.nan, np.inf
    return audio


@pytest.mark.parametrize(
    ("make", "rate"),
    [
        (lambda: scene() * 1e-4, 16000),
        (lambda: scene() * 32768, 16000),
        (lambda: scene() + np.linspace(-0.3, 0.3, 8), 16000),
        (lambda: np.pad(scene(), ((16000, 0), (0, 0))), 16000),
        (with_nan, 16000),
        *[(lambda rate=rate: scene(rate), rate) for rate in (8000, 44100, 96000)],
    ],
    ids=["quiet", "loud", "offset", "silent start", "nan", "8 kHz", "44.1 kHz", "96 kHz"],
)
def test_ordinary_audio_gives_the_clean_result(wav, soundloc, make, rate):
    assert_found(azimuths(soundloc(wav(make(), rate=rate), "--format", "jsonl")))


def test_a_dead_microphone_is_named_once(wav, soundloc, caplog):
    assert_found(azimuths(soundloc(wav(scene() * (np.arange(8) != 5)), "--format", "jsonl")))
    assert caplog.text.count("is dead") == 1 and "channel 5 (from 0) is dead" in caplog.text


@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_a_muted_input_is_named_once(wav, soundloc, caplog, value):
    soundloc(wav(np.full_like(scene(), value)))
    assert caplog.text.count("muted?") == 1


def test_a_dash_is_standard_output(wav, soundloc):
    assert soundloc(wav(), "-o", "-") == soundloc(wav())


def test_bad_input_gets_one_line(wav, soundloc, tmp_path):
    (tmp_path / "folder").mkdir()
    for words, cause in [
        ([tmp_path / "none.wav"], "none.wav: No such file"),
        ([wav(scene()[:, :2], "stereo.wav")], "stereo.wav: the audio has 2 channel(s), but the array has 8"),
        ([wav(scene()[:, [0, 1] * 4], "spread.wav")], "spread.wav: microphones have the same signal"),
        ([wav(name="slow.wav", rate=4000)], "between 8000 and 192000 Hz"),
        ([wav(), "--array", wav()], "limit of 128 KiB"),
        ([wav(), "--set", "counter.sensitivty=0.3"], "did you mean counter.sensitivity"),
        ([wav(), "--set", "mcmc.profile=steady"], "bayes does not use mcmc.profile"),
        ([wav(), "--method", "mcmc", "--set", "spectrum.sources=2"], "mcmc does not use spectrum.sources"),
        ([wav(), "--method", "muzic"], "invalid choice"),
        ([wav(), wav(), "-o", tmp_path / "{name}.csv"], "name one file"),
        ([wav(), "-o", f"{tmp_path}/results/"], "name one file"),
        ([tmp_path / "folder"], "name files in it"),
        ([wav(), "-o", wav(), "--format", "csv", "--overwrite"], "is an input"),
        ([wav(), "-o", tmp_path / "stereo.wav", "--format", "csv"], "exists"),
        ([wav(), "-o", tmp_path / "out.json"], "no format ends in .json"),
        ([wav(), "-o", tmp_path / "folder", "--overwrite"], f"cannot write {tmp_path / 'folder'}"),
        ([wav(), "--plot", tmp_path / "a.bmp"], "must end in .png"),
        ([wav(), wav(), "--plot", tmp_path / "a.png"], "put {name} in"),
        ([wav(), wav(), "--plot", tmp_path / "{name}.png"], "written twice"),
    ]:
        error = soundloc(*words, status=2)
        assert cause in error and error.count("\n") == 1


def test_no_file_that_is_read_is_overwritten(wav, soundloc, tmp_path):
    (file := tmp_path / "robot.yaml").write_text("method: bayes")
    for words in (["--params-file", file], ["--set", f"bayes.model={file}"]):
        assert "is an input" in soundloc(wav(), *words, "-o", file, "--format", "csv", "--overwrite", status=2)
    assert file.read_text() == "method: bayes"


def test_a_private_file_stays_private_when_overwritten(wav, soundloc, tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    soundloc(wav(), "-o", tmp_path / "out.csv", "--overwrite")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_the_api_refuses_samples_that_it_cannot_read():
    with pytest.raises(InputError, match="needs its `rate`"):
        locate(scene())
    with pytest.raises(InputError, match=r"must be \(samples, channels\)"):
        locate(scene().T, rate=16000)
    with pytest.raises(InputError, match="int16 or int32"):
        locate((scene() * 32768).astype(np.int64), rate=16000)
    with pytest.raises(InputError, match="cannot read"):
        locate("long" * 100)


def test_a_parameter_file_gives_settings_and_the_array(wav, soundloc, tmp_path):
    audio, file = wav(scene(array="matrix_creator")), tmp_path / "robot.yaml"
    text = "/**:\n  ros__parameters:\n    array_file: matrix_creator\n    use_sim_time: true\n    localizer:\n"
    file.write_text(text + "      masked_azimuths_deg: [0, 9e1]\n")
    masked = azimuths(soundloc(audio, "--params-file", file, "--format", "jsonl"))
    assert abs(np.median(masked) + 110) < 3 and not any(0 < azimuth < 90 for azimuth in masked)
    assert_found(
        azimuths(soundloc(audio, "--params-file", file, "--set", "localizer.masked_azimuths_deg=", "--format", "jsonl"))
    )
    assert "4 microphones" in soundloc(audio, "--array", "pepper", "--params-file", file, status=2)
    file.write_text(text + "      lowhz: 300\n")
    assert "did you mean localizer.low_hz" in soundloc(audio, "--params-file", file, status=2)
    file.write_text((PRESETS / "hrp2_head.yaml").read_text() + "    array_file: matrix_creator\n")
    assert "not in both" in soundloc(audio, "--params-file", file, status=2)


def test_only_changed_parameters_of_the_nodes_are_warned_of(wav, soundloc, tmp_path, caplog):
    (tmp_path / "robot.yaml").write_text('noise_file: ""\nfixed_frame: odom\nmcmc.profile: steady')
    soundloc(wav(), "--params-file", tmp_path / "robot.yaml", "--method", "music", "--set", "spectrum.sources=2")
    assert "only the nodes use fixed_frame\n" in caplog.text


def test_settings_in_an_array_file_are_not_dropped_silently(wav, soundloc, tmp_path, caplog):
    (tmp_path / "robot.yaml").write_text((PRESETS / "hrp2_head.yaml").read_text() + "    counter.sensitivity: 0.9\n")
    soundloc(wav(), "--array", tmp_path / "robot.yaml")
    assert "--params-file to use counter.sensitivity" in caplog.text


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_does_not_stop_the_rest(wav, tmp_path, jobs):
    pytest.importorskip("matplotlib")
    inputs = [wav(name="a.wav"), tmp_path / "none.wav", wav(name='$b$, "c".wav')]
    words = [*inputs, "--jobs", str(jobs), "-o", tmp_path / "out.csv", "--plot", tmp_path / "{name}.png"]
    result = subprocess.run([*SOUNDLOC, "locate", *words], capture_output=True, text=True)
    assert result.returncode == 2 and "none.wav: No such file" in result.stderr and "1 of 3" in result.stderr
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    for path in inputs[::2]:
        assert_found(float(row["azimuth_deg"]) for row in rows if row["file"] == str(path) and row["id"])
        assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_a_name_like_a_formula_stays_text(wav, soundloc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = wav(name="=1+1.wav").name
    assert soundloc(name, name, "--format", "csv").splitlines()[1].startswith('"./=1+1.wav"')


def listening(wav, *words):
    """The command, with the scene on its standard input and the pipe still open."""
    locate(scene(), rate=16000)  # so that nothing is left to compile
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([*SOUNDLOC, "locate", "-", *words], **pipes, preexec_fn=interruptible)
    process.stdin.write(wav().read_bytes())
    process.stdin.flush()
    return process


def test_standard_input_is_answered_as_it_comes(wav, soundloc):
    process = listening(wav, "--format", "jsonl")
    live = b"".join(process.stdout.readline() for _ in range(30)).decode()
    # Kernels fresh from the compiler differ in their last bit from cached ones, and so may the last printed digit.
    np.testing.assert_allclose(azimuths(live), azimuths(soundloc(wav(), "--format", "jsonl")), atol=0.015)
    process.stdout.close()  # as `head` does
    process.stdin.write(bytes(64000))
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_old_file(wav, tmp_path, stop):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old.csv").write_text("old")
    process = listening(wav, "-o", tmp_path / "out/old.csv", "--overwrite")
    while not any(draft.stat().st_size for draft in tmp_path.glob("out/.*/old.csv")):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(stop)
    assert (process.stderr.read(), process.wait()) == (b"", 128 + stop)
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [("old.csv", "old")]


@pytest.mark.parametrize("killed", [False, True], ids=["Ctrl-C", "a worker is killed"])
def test_jobs_that_are_stopped_end_at_once(tmp_path, killed):
    os.mkfifo(endless := tmp_path / "endless.wav")
    words = [*SOUNDLOC, "locate", *[endless] * 9, "--jobs", "2", "-o", tmp_path / "out.csv"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible)
    with endless.open("wb"):  # which waits for a worker to open it
        worker = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[-1]
        os.kill(*((int(worker), signal.SIGKILL) if killed else (process.pid, signal.SIGINT)))
        error = process.communicate(timeout=30)[1]
    assert (process.returncode, error.count("\n")) == ((2, 1) if killed else (128 + signal.SIGINT, 0))
    assert list(tmp_path.iterdir()) == [endless]


def test_a_full_disk_leaves_nothing(wav, tmp_path):
    locate(audio := wav())
    result = run_capped("locate", audio, "-o", tmp_path / "out.jsonl", file_bytes=1024)
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "cannot write" in result.stderr
    assert list(tmp_path.iterdir()) == [audio]


def test_memory_does_not_grow_with_the_file(wav, soundloc, tmp_path):
    peaks = []
    for repeats in (1, 3, 15):
        path = wav(np.tile(scene(), (repeats, 1)))
        tracemalloc.start()
        soundloc(path, "-o", tmp_path / f"{repeats}.jsonl")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2**20


def test_help_imports_nothing_heavy():
    code = "import sys, soundloc_ros.cli.main, soundloc_ros.cli.locate, soundloc_ros.cli.listen; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def block(tenths, *sources):
    doas = np.zeros(len(sources), DOA)
    for doa, (number, azimuth_deg) in zip(doas, sources, strict=True):
        doa["id"], doa["azimuth"], doa["support"] = number, np.radians(azimuth_deg), 1
    return DoaBlock(tenths / 10, 0.1, doas)


def test_the_table_has_a_row_for_each_stretch_in_order():
    blocks = [
        block(tenths, (1, 179 * (-1) ** tenths), *[(2, 20 + 30 * (tenths > 25))] * (5 < tenths <= 10 or tenths > 20))
        for tenths in range(1, 31)
    ]
    table = Table(None)
    rows = [
        [abs(float(cell)) for cell in row.split()[:4]]
        for row in (table.lines(blocks) + table.ending()).splitlines()[1:-1]
    ]
    assert rows == [[0, 3, 1, 180], [0.5, 1, 2, 20], [2, 2.5, 2, 20], [2.5, 3, 2, 50]]


def test_a_long_plot_keeps_a_short_sound_in_bounded_memory():
    timeline, blocks = Timeline(), [block(tenths, (1, 10), *[(2, -90)] * (tenths == 77)) for tenths in range(1, 5001)]
    timeline.add(Step(None, 0, 500, blocks, blocks))
    assert len(timeline.points) < 1200 and timeline.support.sum() == 5001 and timeline.counts.max() == 2
    np.testing.assert_allclose(timeline.tracks()[2][:, :2], [[7.65, -90]], atol=1e-3)
