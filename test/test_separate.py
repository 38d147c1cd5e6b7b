"""The separator, on talkers whose own sound is known."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, resample_poly, sosfilt

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.cli.main import main
from soundloc_ros.doa import DOA, DoaBlock, unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.separate import hermitian
from soundloc_ros.separate.files import SourceFiles
from soundloc_ros.separate.separator import MOST_SOURCES, Separator, Voice

ARRAY = load_array("hrp2_head")
AZIMUTHS = {1: 30.0, 2: -50.0}
SECONDS = 4


def syllables(rng, start=0.0):
    """Noise in bursts of 0.1 s, each of its own loudness."""
    envelope = np.repeat(rng.uniform(0, 1, SECONDS * 10) ** 4, RATE // 10) * (np.arange(SECONDS * RATE) >= start * RATE)
    return 0.1 * sosfilt(
        butter(4, 200, "highpass", fs=RATE, output="sos"), envelope * rng.standard_normal(len(envelope))
    )


@pytest.fixture(scope="module")
def talkers():
    """The dry signals, (2, samples), and their mixture in a room. The second starts at 1.5 s."""
    rng = np.random.default_rng(0)
    room, dry = Room(ARRAY, (6, 5, 3), (3, 2.4, 1.3), 0.3), np.array([syllables(rng), syllables(rng, 1.5)])
    audio = sum(
        render(room, Source(one, azimuth, 0, 1), rng) for one, azimuth in zip(dry, AZIMUTHS.values(), strict=True)
    )
    return dry, audio + 1e-4 * rng.standard_normal(audio.shape)


def block(time, azimuths):
    doas = np.zeros(len(azimuths), DOA)
    doas["id"], doas["azimuth"] = list(azimuths), np.radians(list(azimuths.values()))
    return DoaBlock(time, 0.1, doas)


def reports(time):
    """The second talker is noticed 0.6 s late."""
    return block(time, AZIMUTHS if time > 2.05 else {1: AZIMUTHS[1]})


def separated(audio, rate=RATE, chunk=None, sources=reports, array=ARRAY, rotation=None):
    separator, voices, blocks, chunk = Separator(array, rate), [], 0, chunk or len(audio)
    for start in range(0, len(audio), chunk):
        separator.hear(audio[start : start + chunk])
        while (blocks + 1) / 10 <= separator.heard:
            blocks += 1
            voices += separator.process(sources(blocks / 10), rotation)
    outputs = np.zeros((2, len(audio) * RATE // rate))
    for voice in voices + separator.finish():
        outputs[voice.id - 1, voice.first_sample :][: len(voice.samples)] += voice.samples
    return outputs


@pytest.fixture(scope="module")
def outputs(talkers):
    return separated(talkers[1])


def direct_sir_db(output, wanted, other):
    return 20 * np.log10(abs(output @ wanted) / (wanted @ wanted) / abs(output @ other) * (other @ other))


def test_each_output_is_its_own_talker(talkers, outputs):
    dry, both = talkers[0][:, 2 * RATE :], outputs[:, 2 * RATE :]
    for own in (0, 1):
        assert direct_sir_db(both[own], dry[own], dry[1 - own]) > 20
        assert np.corrcoef(both[own], dry[own])[0, 1] > 0.75


def test_a_source_that_is_reported_late_keeps_its_start(talkers, outputs):
    unreported = slice(int(1.5 * RATE), 2 * RATE)
    dry, output = talkers[0][1, unreported], outputs[1, unreported]
    assert np.corrcoef(output, dry)[0, 1] > 0.85
    assert output @ dry / (dry @ dry) > 0.8


def test_a_source_that_was_learnt_as_background_is_won_back(talkers):
    output = separated(talkers[1], sources=lambda time: block(time, AZIMUTHS if time > 3.05 else {1: AZIMUTHS[1]}))[1]
    output, dry = output[3 * RATE :], talkers[0][1, 3 * RATE :]
    assert output @ dry / (dry @ dry) > 0.8


def test_a_lone_plane_wave_comes_out_unchanged_to_its_last_sample():
    array, signal = (
        MicArray.free_field(np.array([[0, y, 0] for y in (-0.06, 0, 0.04)])),
        syllables(np.random.default_rng(1)),
    )
    output = separated(np.tile(signal[:-333, None], 3), sources=lambda time: block(time, {1: 0}), array=array)[0]
    assert np.std(output - signal[:-333]) < 0.1 * signal.std()
    assert np.std(output[-2000:] - signal[:-333][-2000:]) < 0.1 * signal[:-333][-2000:].std()


def test_chunks_do_not_matter_and_later_audio_is_not_used(talkers, outputs):
    early = separated(talkers[1][: int(2.5 * RATE)], chunk=777)
    assert np.array_equal(early[:, : int(2.4 * RATE)], outputs[:, : int(2.4 * RATE)])


@pytest.mark.parametrize("gain", [1e-4, 3e4])
def test_gain_only_scales_the_output(talkers, outputs, gain):
    assert np.std(separated(talkers[1] * gain) / gain - outputs) < 0.01 * outputs.std()


def test_another_rate_gives_the_same_sound(talkers, outputs):
    fast = separated(resample_poly(talkers[1], 441, 160), 44100)
    assert np.corrcoef(fast.ravel(), outputs.ravel())[0, 1] > 0.95
    assert fast.std() == pytest.approx(outputs.std(), rel=0.1)


def test_sources_in_a_fixed_frame_are_turned_into_the_arrays(talkers, outputs):
    def turned(time):
        sources = reports(time)
        sources.doas["azimuth"] += np.pi / 2
        return sources

    rotation = np.column_stack([unit_vectors(np.pi / 2), unit_vectors(np.pi), [0, 0, 1]])
    assert np.std(separated(talkers[1], sources=turned, rotation=rotation) - outputs) < 0.01 * outputs.std()


def test_an_offset_a_dead_microphone_silence_and_a_nan_do_no_harm(talkers):
    dry, audio = talkers[0], talkers[1] + 0.05
    audio[:, 3], audio[: RATE // 2], audio[RATE, 0] = 0, 0, np.nan
    for output, own in zip(separated(audio)[:, 2 * RATE :], dry[:, 2 * RATE :], strict=True):
        assert np.corrcoef(output, own)[0, 1] > 0.7


def test_audio_after_a_gap_keeps_its_time(talkers):
    (dry, audio), separator = talkers, Separator(ARRAY, RATE)
    separator.hear(audio[:RATE])
    separator.skip(RATE // 2)
    separator.hear(audio[3 * RATE // 2 :])
    voices = [voice for tenth in (*range(1, 11), *range(16, 41)) for voice in separator.process(reports(tenth / 10))]
    output = np.zeros(len(audio))
    for voice in (voice for voice in voices if voice.id == 1):
        assert not output[voice.first_sample :].any()
        output[voice.first_sample :][: len(voice.samples)] = voice.samples
    assert np.corrcoef(output[2 * RATE :], dry[0, 2 * RATE :])[0, 1] > 0.7


def test_work_is_bounded_whatever_is_reported(talkers):
    separator = Separator(ARRAY, RATE, backlog=0.5)
    separator.hear(talkers[1])
    voices = separator.process(block(SECONDS, {source: source * 3.6 for source in range(1, 101)} | {200: np.nan}))
    assert len({voice.id for voice in voices}) == MOST_SOURCES
    assert min(voice.first_sample for voice in voices) >= (SECONDS - 0.6) * RATE - 1


@settings(max_examples=20, deadline=None, derandomize=True)
@given(mics=st.integers(2, 9), bins=st.integers(1, 150), seed=st.integers(0, 99))
def test_packed_matrices_follow_plain_algebra(mics, bins, seed):
    rng = np.random.default_rng(seed)
    vectors = (rng.standard_normal((3 * mics, mics, bins, 2)) @ [1, 1j]).astype(np.complex64)
    weights = rng.uniform(0.5, 1, (1, 3 * mics, bins))
    matrices = np.einsum("tf,tif,tjf->fij", weights[0], vectors, vectors.conj())
    packed = hermitian.weighted_sums(weights, hermitian.outer(vectors))
    inverses, log_determinants = hermitian.invert(packed)
    solved = np.linalg.solve(matrices, vectors[0].T[..., None])[..., 0].T
    assert np.allclose(log_determinants[0], np.linalg.slogdet(matrices)[1], atol=1e-4)
    assert np.allclose(hermitian.times(inverses[0], vectors[0]), solved, atol=1e-5)
    form = hermitian.traces(inverses, hermitian.outer(vectors[:1]))[0, 0]
    assert np.allclose(form, (vectors[0].conj() * solved).sum(axis=0).real, atol=1e-4)


def test_a_file_keeps_short_pauses_and_ends_at_a_long_one(tmp_path):
    files = SourceFiles(tmp_path)
    for start in (800, 2400, 100 * RATE):
        files.write(Voice(7, start, np.full(800, 0.5, np.float32)))
    files.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["source_7_from_0.05s.wav", "source_7_from_100.00s.wav"]
    assert np.array_equal(soundfile.read(tmp_path / "source_7_from_0.05s.wav")[0], np.repeat([0.5, 0, 0.5], 800))


def test_the_command_writes_each_talker_and_spares_other_files(talkers, tmp_path, capsys):
    dry, audio = talkers
    soundfile.write(tmp_path / "in.wav", audio, RATE, "FLOAT")
    command = ["separate", str(tmp_path / "in.wav"), "--output"]
    assert main([*command, str(tmp_path / "out")]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [float(row[3]) for row in rows] == pytest.approx(list(AZIMUTHS.values()), abs=4)
    for own, (_, start, _, _, path) in zip(dry, rows, strict=True):
        output, rate = soundfile.read(path)
        assert rate == RATE
        assert np.corrcoef(output, own[round(float(start) * RATE) :][: len(output)])[0, 1] > 0.7
    assert main([*command, str(tmp_path / "out")]) == 2
    assert main([*command, str(tmp_path), "--overwrite"]) == 2
    assert (tmp_path / "in.wav").exists()
    assert main([*command, str(tmp_path / "out"), "--overwrite"]) == 0
    (edited := tmp_path / "out/source_1_from_0.00s_without_pauses.wav").touch()
    assert main([*command, str(tmp_path / "out"), "--overwrite"]) == 2
    assert edited.exists()


def test_the_current_folder_is_not_replaced(talkers, tmp_path, monkeypatch, capsys):
    soundfile.write(tmp_path / "in.wav", talkers[1], RATE)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for name in (".", "../here"):
        assert main(["separate", "../in.wav", "--output", name]) == 2
        assert "current folder" in capsys.readouterr().err


def test_a_large_array_separates_too(talkers):
    array, rng = MicArray.free_field(0.1 * unit_vectors(np.arange(24) * np.pi / 12)), np.random.default_rng(0)
    room, dry = Room(array, (6, 5, 3), (3, 2.4, 1.3), 0.3), talkers[0]
    audio = sum(render(room, Source(one, at, 0, 1), rng) for one, at in zip(dry, AZIMUTHS.values(), strict=True))
    for output, own in zip(separated(audio, array=array)[:, 2 * RATE :], dry[:, 2 * RATE :], strict=True):
        assert np.corrcoef(output, own)[0, 1] > 0.7
