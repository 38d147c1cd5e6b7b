"""The default method from audio to sources: known answers, and what must not change them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rooms_for_tests import RATE, assert_azimuths, record, run, syllables, two_talkers
from scipy.signal import resample_poly
from scipy.spatial.transform import Rotation

from soundloc_ros.api import InputError, MicArray, Pipeline, Settings, load_array, override
from soundloc_ros.doa import UNRESOLVED, even_directions, unit_vectors, wrap
from soundloc_ros.lab import sounds
from soundloc_ros.lab.scenes import Source

quick = settings(max_examples=8, deadline=None, derandomize=True)


def as_bytes(blocks):
    return [(block.time, block.doas.tobytes()) for block in blocks]


def test_a_head_finds_azimuth_and_elevation():
    last = run(*two_talkers())[-1]
    assert_azimuths(last, [40, -110], within=2)
    elevations = np.degrees(np.sort(last.doas, order="azimuth")["elevation"])
    assert elevations == pytest.approx([0, 20], abs=3)


@pytest.mark.parametrize("preset", ["respeaker_usb_v2", "matrix_voice", "minidsp_uma16"])
def test_a_flat_array_reports_the_upper_side_and_admits_the_lower(preset):
    array = MicArray.free_field(load_array(preset).positions)
    (source,) = run(array, record(array, [Source(syllables(2, 1), 179, -30)], 2))[-1].doas
    assert abs(wrap(source["azimuth"] - np.radians(179))) < np.radians(3)
    assert np.degrees(source["elevation"]) == pytest.approx(30, abs=8)
    assert source["elevation"] - 1.645 * source["elevation_std"] < np.radians(-30)


@pytest.mark.parametrize("mics", [2, 8])
def test_a_line_reports_its_front_and_no_elevation(mics):
    array = MicArray.free_field(np.outer(np.linspace(-0.06, 0.06, mics), [0, 1, 0]))
    last = run(array, record(array, [Source(syllables(2, 1), 150, distance=1)], 2))[-1]
    assert_azimuths(last, [30])
    assert last.doas["elevation"] == pytest.approx(0, abs=1e-6)
    assert last.doas["elevation_std"] == pytest.approx(UNRESOLVED)


def test_a_body_that_the_array_file_leaves_out_does_not_hide_a_talker():
    positions = 0.04 * unit_vectors(np.arange(8) * np.pi / 4)
    audio = record(MicArray.rigid_sphere(positions), [Source(syllables(3, 1), -70, 20)], 3)
    blocks = run(MicArray.free_field(positions), audio)[10:]
    assert np.mean([any(abs(np.degrees(block.doas["azimuth"]) + 70) < 10) for block in blocks]) > 0.9


def test_thirty_two_microphones():
    array = MicArray.rigid_sphere(0.042 * even_directions(32))
    assert_azimuths(run(array, record(array, [Source(syllables(1.5, 1), -60, 45)], 1.5))[-1], [-60])


@quick
@given(st.lists(st.integers(0, 3 * RATE), max_size=30))
def test_chunking_changes_nothing(cuts):
    array, audio = two_talkers()
    pipeline = Pipeline(array, RATE)
    chunked = [block for chunk in np.split(audio, sorted(cuts)) for block in pipeline.process(chunk)]
    assert as_bytes(chunked) == as_bytes(run(array, audio))


@pytest.mark.parametrize("rate", [16000, 44100])
def test_no_block_depends_on_audio_after_its_time(rate):
    array, audio = two_talkers()
    audio = resample_poly(audio, rate, RATE, axis=0)
    whole = run(array, audio, rate=rate)
    for count in (7, 19):
        assert as_bytes(run(array, audio[: round(whole[count].time * rate)], rate=rate)) == as_bytes(whole[: count + 1])


@quick
@given(st.floats(-100, 120))
def test_gain_changes_only_the_level(gain_db):
    array, audio = two_talkers()
    for plain, scaled in zip(run(array, audio), run(array, audio * 10 ** (gain_db / 20)), strict=True):
        assert scaled.doas["id"].tolist() == plain.doas["id"].tolist()
        assert scaled.doas["azimuth"] == pytest.approx(plain.doas["azimuth"], abs=2e-3)
        assert scaled.doas["level"] == pytest.approx(plain.doas["level"] + gain_db, abs=0.5)


@quick
@given(st.floats(-180, 180))
def test_turning_the_array_turns_the_answer(degrees):
    array, audio = two_talkers()
    turned = MicArray.rigid_sphere(Rotation.from_euler("z", degrees, degrees=True).apply(array.positions))
    assert_azimuths(run(turned, audio)[-1], [40 + degrees, -110 + degrees], within=2)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 48000, 96000])
def test_any_sample_rate(rate):
    array, audio = two_talkers()
    assert_azimuths(run(array, resample_poly(audio, rate, RATE, axis=0), rate=rate)[-1], [40, -110])


@pytest.mark.parametrize("flaw", ["offset", "silent start", "not a number", "dead", "hissing", "6 dB low"])
def test_flawed_audio_gives_the_same_two_sources_and_no_other(flaw):
    array, audio = two_talkers()
    audio, hiss = audio.copy(), np.random.default_rng(0).standard_normal(len(audio))
    if flaw == "offset":
        audio += np.linspace(-0.3, 0.3, 8, dtype=np.float32)
    elif flaw == "silent start":
        audio = np.pad(audio, ((RATE + 77, 0), (0, 0)))
    elif flaw == "not a number":
        audio[[3000, 20000], [2, 5]] = np.nan, np.inf
    else:
        audio[:, 3] = {"dead": 0, "hissing": 1e-5 * hiss, "6 dB low": audio[:, 3] / 2}[flaw]
    pipeline = Pipeline(array, RATE)
    blocks = pipeline.process(audio)
    assert_azimuths(blocks[-1], [40, -110])
    assert max(block.doas["id"].max(initial=0) for block in blocks) == 2
    assert pipeline.localizer.dead_mics == ([3] if flaw in ("dead", "hissing") else [])


def test_a_few_live_microphones_carry_on_and_one_finds_nothing():
    array, audio = two_talkers()
    for live, azimuths in (([0, 3, 5], [40, -110]), ([2], [])):
        pipeline = Pipeline(array, RATE)
        blocks = pipeline.process(audio * np.isin(range(8), live))
        assert pipeline.localizer.dead_mics == [mic for mic in range(8) if mic not in live]
        assert_azimuths(blocks[-1], azimuths, within=5)


@pytest.mark.parametrize("channels", [[0] * 8, [0, 1] * 4])
def test_copied_channels_are_refused_until_they_differ(channels):
    array, audio = two_talkers()
    pipeline = Pipeline(array, RATE)
    pipeline.process(np.pad(audio[: RATE // 5, channels], ((RATE, 0), (0, 0))))
    with pytest.raises(InputError, match="same signal"):
        pipeline.process(audio[:, channels])
    assert_azimuths(pipeline.process(audio)[-1], [40, -110])


def test_a_noiseless_source_on_a_line_of_symmetry_is_no_copy():
    square = MicArray.free_field(2 * 343 / RATE * np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) / 2)
    signal = syllables(2, 1)
    audio = np.column_stack([signal[2:], signal[2:], signal[:-2], signal[:-2]])
    assert_azimuths(run(square, audio)[-1], [0])


def test_a_fan_is_no_source_and_hides_no_talker():
    array, rng = load_array("hrp2_head"), np.random.default_rng(3)
    fan = Source(0.4 * sounds.fan(5 * RATE, rng), 170, -20, 0.5)
    blocks = run(array, record(array, [fan, Source(syllables(5, 1, start=3.5), 10)], 5)[RATE:])
    assert not any(len(block.doas) for block in blocks[:25])
    assert_azimuths(blocks[-1], [10])


@pytest.mark.parametrize("make", [sounds.clap, sounds.bark])
def test_one_short_sound_is_found_and_then_let_go(make):
    array, signal = load_array("hrp2_head"), np.zeros(2 * RATE)
    sound = make(np.random.default_rng(0))
    signal[RATE // 2 :][: len(sound)] = sound
    blocks = run(array, record(array, [Source(signal, -135)], 2))
    assert_azimuths(blocks[6], [-135])
    assert len(blocks[4].doas) == len(blocks[-1].doas) == 0


def test_a_near_clipped_voice_from_the_first_sample():
    array = load_array("matrix_voice")
    audio = record(array, [Source(syllables(2, 4, start=0), 75, 15, 0.3)], 2)[RATE:]
    assert_azimuths(run(array, np.clip(audio / abs(audio).max() * 6, -1, 1))[-1], [75], within=5)


@pytest.mark.parametrize(
    ("values", "left"),
    [
        ({"localizer.masked_azimuths_deg": "170, -60"}, [40]),
        ({"localizer.masked_below_deg": 12}, [40]),
        ({"localizer.low_hz": 1000, "localizer.high_hz": 4000}, [40, -110]),
    ],
)
def test_masks_and_band(values, left):
    assert_azimuths(run(*two_talkers(), override(Settings(), values))[-1], left)


def test_candidates_keep_to_the_band():
    array, audio = two_talkers()
    banded = override(Settings(), {"localizer.low_hz": 2000, "localizer.high_hz": 3000})
    frequencies = np.concatenate([block.doas["frequency"] for block in Pipeline(array, RATE, banded).candidates(audio)])
    assert frequencies.min() >= 2000 and frequencies.max() <= 3000


def test_lost_audio_keeps_the_clock_and_the_ids():
    array, audio = two_talkers()
    pipeline = Pipeline(array, RATE)
    before = pipeline.process(audio[:24000])
    pipeline.stft.skip(4321)
    after = pipeline.process(audio[28321:])
    assert [block.time for block in after] == pytest.approx(np.arange(19, 31) / 10)
    assert set(after[-1].doas["id"]) == set(before[-1].doas["id"]) == {1, 2}
    assert pipeline.localizer.gaps == 1
