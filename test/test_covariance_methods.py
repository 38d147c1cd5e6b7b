"""`mcmc` and the comparison estimators, as users run them."""

from functools import cache

import numpy as np
import pytest

from soundloc_ros.api import InputError, MicArray, Pipeline, Settings, load_array, locate, override
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.doa import angles, unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.localize.classic import spectra
from soundloc_ros.localize.covariance import adjoint, covariance_of, independent_frames, power_of
from soundloc_ros.localize.mcmc.inference import sample_posterior
from soundloc_ros.localize.mcmc.wishart import complex_normal
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.stft import Stft

NAMES = ["mcmc", "ml", "music", "gevd_music", "delay_and_sum", "minimum_variance", "isotropic", "srp_phat"]
HEAD = load_array("hrp2_head")


def settings(method, **values):
    return override(Settings(), {"method": method, **{key.replace("__", "."): value for key, value in values.items()}})


def heard(sources, array=HEAD):
    rng, room = np.random.default_rng(1), Room(array, (7, 6, 3), (3, 2.8, 1.3), 0.25)
    audio = sum(render(room, source, rng) for source in sources)
    return 0.05 * (audio + 0.01 * rng.standard_normal(audio.shape, np.float32))


def noise(seconds, start=0.0, seed=0):
    samples = np.random.default_rng(seed).standard_normal(int(seconds * RATE))
    return samples * (np.arange(len(samples)) >= start * RATE)


@cache
def one_source():
    return heard([Source(noise(1.2, 0.4), 50, distance=1)])


def azimuths(block):
    return np.sort(np.degrees(block.doas["azimuth"]))


@pytest.mark.parametrize("method", NAMES)
def test_finds_a_source_at_any_gain_and_in_any_chunks(method):
    whole = locate(one_source(), HEAD, rate=RATE, settings=settings(method))
    assert len(whole[1].doas) == 0
    assert azimuths(whole[-1]) == pytest.approx([50], abs=3)

    pipeline = Pipeline(HEAD, RATE, settings(method))
    pieces = [block for chunk in np.array_split(one_source(), 17) for block in pipeline.process(chunk)]
    quiet = locate(one_source() * np.float32(3e-4), HEAD, rate=RATE, settings=settings(method))
    for expected, chunked, scaled in zip(whole, pieces, quiet, strict=True):
        assert np.array_equal(chunked.doas, expected.doas)
        assert azimuths(scaled) == pytest.approx(azimuths(expected), abs=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", NAMES)
def test_silence_a_pure_tone_and_a_narrow_band_on_two_microphones(method):
    pair = MicArray.free_field(np.array([[0, 0.04, 0], [0, -0.04, 0]]))
    tone = np.sin(2 * np.pi * 1000 * np.arange(RATE // 2) / 8000)
    audio = np.concatenate([np.zeros(4000), 1e-3 * noise(0.25), tone, np.zeros(4000)])[:, None] * [1, 0.9]
    options = settings(method, spectrum__sources=4, mcmc__profile="steady", mcmc__moves=100)
    blocks = Pipeline(pair, 8000, options).candidates(audio)
    doas = np.concatenate([block.doas for block in blocks])
    assert len(blocks[0].doas) == len(blocks[-1].doas) == 0
    assert all(np.isfinite(doas[name]).all() for name in doas.dtype.names)
    assert np.degrees(doas["azimuth"][doas["level"].argmax()]) == pytest.approx(0, abs=5)


@pytest.mark.parametrize("method", ["mcmc", "ml", "music"])
def test_two_sources_at_the_same_frequencies(method):
    audio = heard([Source(noise(1.2, 0.4, seed), azimuth, distance=1) for seed, azimuth in enumerate([-20, 20])])
    blocks = locate(audio, HEAD, rate=RATE, settings=settings(method, spectrum__sources=2))
    assert azimuths(blocks[-1]) == pytest.approx([-20, 20], abs=3)


def test_a_machine_is_background_unless_the_profile_is_steady():
    audio = heard([Source(noise(12), -120)])
    band = {"localizer__low_hz": 2000, "localizer__high_hz": 2600, "mcmc__moves": 300}
    assert not any(len(block.doas) for block in locate(audio, HEAD, rate=RATE, settings=settings("mcmc", **band)))
    for block in locate(audio, HEAD, rate=RATE, settings=settings("mcmc", mcmc__profile="steady", **band))[2:]:
        assert azimuths(block) == pytest.approx([-120], abs=3)


def test_a_tone_is_not_learnt_away_under_the_steady_profile():
    tone = np.sin(2 * np.pi * 2510 * np.arange(12 * RATE) / RATE)
    options = settings("mcmc", mcmc__profile="steady", localizer__low_hz=2300, localizer__high_hz=2700)
    last = locate(heard([Source(tone, 40, distance=0.7)]), HEAD, rate=RATE, settings=options)[-1]
    assert azimuths(last) == pytest.approx([40], abs=6)
    assert last.doas["frequency"] == pytest.approx([2510], abs=30)


def test_each_frequency_keeps_its_own_count_and_directions():
    frequencies = np.fft.rfftfreq(RATE, 1 / RATE)
    low, high = (np.fft.irfft(np.fft.rfft(noise(1)) * (abs(frequencies - hz) < 200)) for hz in (1500, 3000))
    pipeline = Pipeline(HEAD, RATE, settings("mcmc", mcmc__profile="steady", mcmc__merge_hz=0))
    candidates = pipeline.candidates(heard([Source(low, 30, distance=0.8), Source(high, -100, distance=0.8)]))[-1].doas
    latest = pipeline.localizer.method.latest
    counts = dict(zip(latest.frequencies, latest.count_chances.argmax(axis=1), strict=True))
    assert np.array_equal(candidates, latest.sources)
    assert np.mean([count for hz, count in counts.items() if hz > 4000]) < 0.05
    for hz, azimuth in ((1500, 30), (3000, -100)):
        near = candidates[abs(candidates["frequency"] - hz) < 150]
        assert len(near) == sum(count for at, count in counts.items() if abs(at - hz) < 150) >= 9
        assert np.degrees(np.median(near["azimuth"])) == pytest.approx(azimuth, abs=3)


@pytest.mark.parametrize("method", ["mcmc", "gevd_music"])
def test_a_saved_background_lets_a_sound_be_heard_from_the_first_sample(method):
    cold, warm = (Pipeline(HEAD, RATE, settings(method)) for _ in range(2))
    cold.process(one_source()[:6400])
    warm.localizer.method.set_noise(cold.localizer.method.noise())
    assert azimuths(warm.process(one_source()[9600:])[-1]) == pytest.approx([50], abs=3)


def test_posterior_samples_and_convergence():
    posterior = sample_posterior(one_source(), HEAD, rate=RATE, band_hz=(2000, 2100))
    assert posterior.azimuths.shape == (4, 6, 4, 150, 3)
    assert (posterior.estimates.count[:, 1] == 0).all()
    assert np.degrees(np.nanmedian(posterior.azimuths[:, 3:])) == pytest.approx(50, abs=4)
    assert np.median(posterior.r_hat[:, 3:]) < 1.1
    assert np.median(posterior.effective_sample_size[:, 3:]) > 50
    assert 0.05 < posterior.acceptance.mean() < 0.7


@pytest.mark.parametrize(
    ("seconds", "options", "message"),
    [(0.1, {}, "at least 0.2 s"), (70, {}, "limit is 66.6 s"), (1, {"band_hz": (1010, 1020)}, "band_hz")],
)
def test_posterior_refusals(seconds, options, message):
    with pytest.raises(InputError, match=message):
        sample_posterior(np.zeros((int(seconds * RATE), 8), np.float32), HEAD, rate=RATE, **options)


def test_independent_frames_predicts_the_variance_of_a_blocks_power():
    framing = METHODS["mcmc"].framing
    frames = Stft(framing, RATE, 1).process(noise(8.2)[:, None]).values[25:]
    power = power_of(covariance_of(frames.reshape(40, 25, 1, -1).transpose(0, 3, 2, 1)))
    assert power.mean() ** 2 / power.var() == pytest.approx(independent_frames(framing), rel=0.07)


def test_spectra_against_the_papers_formulas():
    rng = np.random.default_rng(0)
    covariance, steering = covariance_of(complex_normal((4, 50), rng)), spectra.unit_norm(complex_normal((9, 4), rng))
    covariance /= power_of(covariance)

    def adaptive(shape):  # eq. 38
        weights = [np.linalg.solve(shape, a) / (a.conj() @ np.linalg.solve(shape, a)) for a in steering]
        return [(w.conj() @ covariance @ w).real for w in weights]

    def trace(points):  # eq. 36
        columns = steering[points].T
        return np.trace(columns @ np.linalg.solve(adjoint(columns) @ columns, adjoint(columns)) @ covariance).real

    field = steering.T @ steering.conj()
    isotropic = spectra.delay_and_sum(covariance, spectra.isotropic_weights(steering))
    assert isotropic == pytest.approx(adaptive(field / power_of(field) + 0.1 * np.eye(4)))
    assert spectra.delay_and_sum(covariance, steering) == pytest.approx(adaptive(np.eye(4)))
    assert spectra.minimum_variance(covariance, steering) == pytest.approx(adaptive(covariance), rel=0.01)
    noise_space = np.linalg.eigh(covariance)[1][:, :2]
    expected = 1 / (abs(steering.conj() @ noise_space) ** 2).sum(axis=1)  # eq. 37
    assert spectra.music(covariance, steering, 2, np.eye(4)) == pytest.approx(expected)
    gains = [0, 0, *(trace([0, 1, point]) - trace([0, 1]) for point in range(2, 9))]
    assert spectra.likelihood_gain(covariance, steering, steering[:2]) == pytest.approx(gains)


def test_gevd_sees_past_a_louder_known_noise():
    grid = Grid.of(HEAD)
    steering = spectra.unit_norm(HEAD.manifold.response(grid.directions, np.array([2000.0]))[0])
    source, fan = HEAD.manifold.response(unit_vectors(np.radians([40, -90])), np.array([2000.0]))[0].astype(complex)
    known = 10 * np.outer(fan, fan.conj()) + 0.1 * np.eye(8)
    for whitened, expected in ((known, 40), (np.eye(8), -90)):
        best = spectra.music(known + np.outer(source, source.conj()), steering, 1, whitened).argmax()
        assert np.degrees(angles(grid.directions[best])[0]) == pytest.approx(expected, abs=3)
