"""What the separator learns of the room, and the estimate of the sources that follows from it.

Asano's eqs. 8-9 give the sources' posterior mean. For one source, with the others counted into the noise K, it is a
filter that passes the source's transfer function a and nulls the rest, times a gain:

    μ = (aᴴK⁻¹z / aᴴK⁻¹a) · φ / (φ + 1 / aᴴK⁻¹a)

In a room a is not the manifold's, and the power φ, an entry of Φ0, changes with each frame. So a, K and φ are all
learnt, from a mixture that shares each time-frequency point out among the noise and the sources.
"""

import math
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE, Framing
from soundloc_ros.separate import hermitian

# Frames are long, to hold the early echoes. Offsets, rumble and mains hum lie below the band.
FRAMING = Framing(frame=2400, hop=800, block_frames=1, low_hz=70, high_hz=RATE / 2)
WINDOW = 16  # frames that are judged again at every step, before they are learnt for good

_FORGETTING = math.exp(-FRAMING.hop / RATE / 8.0)  # for each frame: a memory of 8 s
_FORGETTING_TURN = np.radians(20)  # a source that has moved this far from where it was learnt starts afresh
_RESTEER_TURN = np.radians(2)
_PRIOR_FRAMES = 20.0  # how many frames of evidence a source's direction is worth
_PRIOR_DIFFUSE = 0.45  # the share of a source's sound that is expected to come from all sides
_PRIOR_WHITE = 0.005  # and to differ from microphone to microphone
_NOISE_PRIOR_FRAMES = 12.0
_FIRST_PASSES = 3
_LOAD = 1e-4
_QUIETEST = 0.003  # of a bin's usual power: a source is never taken to be weaker
_LOWEST_GAIN = 0.2  # deeper cuts cost a recognizer more than they save
_TINY = 1e-30


@dataclass(eq=False)
class Talker:
    """What is known of one source. Matrices are packed, as `hermitian` describes."""

    direction: np.ndarray  # (3,), of `steering`
    learnt_at: np.ndarray  # (3,): the mean direction of the frames in `scatter`
    steering: np.ndarray  # (mics, bins), of unit mean power
    prior: np.ndarray  # of its spatial covariance
    covariance: np.ndarray
    filter: np.ndarray  # (mics, bins)
    scatter: np.ndarray  # of its points that have left the window
    noise_scatter: np.ndarray  # of everything that has left the window, weighted towards this source's pauses
    noise_frames: float = 0.0  # how many frames that stands for
    new: bool = True


class Soundfield:
    """A complex angular Gaussian mixture for each bin. Directions are its priors, and tie the bins together."""

    def __init__(self, array: MicArray) -> None:
        self._array = array
        self._frequencies = np.array(FRAMING.frequencies)
        self._speech = (self._frequencies > 150) & (self._frequencies < 5000)
        self._identity = np.eye(array.mics, dtype=np.float32)[..., None]
        self._diffuse = hermitian.pack(array.diffuse_covariance(self._frequencies).transpose(1, 2, 0))
        self._background = self._background_prior = self._diffuse + _PRIOR_WHITE * self._identity
        self._background_scatter = np.zeros_like(self._background)
        self._power_sum, self._frames_learnt = np.zeros(len(self._frequencies)), 0.0
        self._spectra = np.zeros((0, *self._diffuse.shape[1:]), np.complex64)  # the window: (frames, mics, bins)
        self._shapes = np.zeros((0, *self._diffuse.shape), np.float32)  # z zᴴ over its mean diagonal

    def new_talker(self, direction: np.ndarray) -> Talker:
        steering, prior = self._steer(direction)
        nothing = np.zeros_like(prior)
        return Talker(direction, direction, steering, prior, prior, steering / len(steering), nothing, nothing)

    def follow(self, talker: Talker, direction: np.ndarray) -> None:
        if _angle(direction, talker.direction) > _RESTEER_TURN:
            talker.direction, (talker.steering, talker.prior) = direction, self._steer(direction)
        kept = math.exp(-((_angle(direction, talker.learnt_at) / _FORGETTING_TURN) ** 2))
        talker.scatter = kept * talker.scatter
        talker.learnt_at = kept * talker.learnt_at + (1 - kept) * direction

    def interrupt(self) -> None:
        """Audio was lost, so the next frames do not continue the window."""
        self._spectra, self._shapes = self._spectra[:0], self._shapes[:0]

    def step(self, spectra: np.ndarray, talkers: list[Talker]) -> np.ndarray:
        """Take a few new (frames, mics, bins). Returns each talker's (frames, bins) over the whole window."""
        level = np.sqrt(_power(spectra) + _TINY).astype(np.float32)
        self._spectra = np.concatenate([self._spectra, spectra])
        self._shapes = np.concatenate([self._shapes, hermitian.outer(spectra / level[:, None])])
        power, leaving = _power(self._spectra), max(len(self._spectra) - WINDOW, 0)

        if any(talker.new for talker in talkers):
            # The background has been explaining the newcomer's sound, and would keep it. So it starts again, and
            # the window is shared out afresh. What the filters know of the noise stays.
            self._background_scatter = np.zeros_like(self._background)
            self._learn_covariances(np.zeros((1 + len(talkers), *power.shape)), 0, talkers)
            for _ in range(_FIRST_PASSES):
                self._pass(talkers, power, 0)
        signals = self._pass(talkers, power, leaving)

        self._power_sum = _FORGETTING**leaving * self._power_sum + power[:leaving].sum(axis=0)
        self._frames_learnt = _FORGETTING**leaving * self._frames_learnt + leaving
        self._spectra, self._shapes = self._spectra[leaving:], self._shapes[leaving:]
        return signals

    def _pass(self, talkers: list[Talker], power: np.ndarray, leaving: int) -> np.ndarray:
        """One round of expectation and maximization over the window, of which `leaving` frames are learnt for good."""
        inverses, log_determinants = hermitian.invert(self._covariances(talkers))
        spread = np.maximum(hermitian.traces(inverses, self._shapes) / self._array.mics, 1e-6)
        shares = self._shares(-log_determinants[:, None] - self._array.mics * np.log(spread))
        self._learn_covariances(shares / spread, leaving, talkers)
        if not talkers:
            return np.zeros((0, *power.shape), np.complex64)
        powers = shares * spread  # Φ0 and the noise's level, over each point's power
        previous = self._estimates(talkers, powers, 0.0)
        self._learn_filters(talkers, self._pause_weights(previous, power), inverses[0], leaving)
        return self._estimates(talkers, powers, _LOWEST_GAIN)

    def _covariances(self, talkers: list[Talker]) -> np.ndarray:
        return np.array([self._background, *(talker.covariance for talker in talkers)])

    def _steer(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steering = self._array.manifold.response(direction[None], self._frequencies)[:, 0].T.copy()
        steering /= np.sqrt(_power(steering) + _TINY)
        direct = (1 - _PRIOR_DIFFUSE) * hermitian.outer(steering)
        return steering, direct + _PRIOR_DIFFUSE * self._diffuse + _PRIOR_WHITE * self._identity

    def _shares(self, log_likelihoods: np.ndarray) -> np.ndarray:
        """(1 + talkers, frames, bins): whose each point is. A frame's bins share one set of mixture weights."""
        likelihoods = np.exp(np.maximum(log_likelihoods - log_likelihoods.max(axis=0), -30))
        shares = likelihoods / likelihoods.sum(axis=0)
        for _ in range(3):
            shares = likelihoods * (shares[..., self._speech].mean(axis=2, keepdims=True) + 0.01)
            shares /= shares.sum(axis=0)
        return shares

    def _accumulate(self, past: np.ndarray, weights: np.ndarray, leaving: int) -> tuple[np.ndarray, np.ndarray]:
        """Weighted scatters: up to the window's start, which are kept, and up to now."""
        kept = _FORGETTING**leaving * past + hermitian.weighted_sums(weights[:, :leaving], self._shapes[:leaving])
        return kept, kept + hermitian.weighted_sums(weights[:, leaving:], self._shapes[leaving:])

    def _learn_covariances(self, weights: np.ndarray, leaving: int, talkers: list[Talker]) -> None:
        past = np.array([self._background_scatter, *(talker.scatter for talker in talkers)])
        kept, scatters = self._accumulate(past, weights, leaving)
        scatters += _PRIOR_FRAMES * np.array([self._background_prior, *(talker.prior for talker in talkers)])
        covariances = self._loaded(scatters)
        self._background_scatter, self._background = kept[0], covariances[0]
        for talker, scatter, covariance in zip(talkers, kept[1:], covariances[1:], strict=True):
            talker.scatter, talker.covariance = scatter, covariance

    def _pause_weights(self, signals: np.ndarray, power: np.ndarray) -> np.ndarray:
        """(talkers, frames, bins): each point's power over the source's, which is the likelihood's weight for K."""
        usual = (self._power_sum + power.sum(axis=0)) / (self._frames_learnt + len(power)) + _TINY
        own = abs(signals) ** 2 / usual
        return power / usual / ((own + own[..., self._speech].mean(axis=2, keepdims=True)) / 2 + _QUIETEST)

    def _learn_filters(
        self, talkers: list[Talker], weights: np.ndarray, background_inverse: np.ndarray, leaving: int
    ) -> None:
        kept, scatters = self._accumulate(np.array([talker.noise_scatter for talker in talkers]), weights, leaving)
        frames = np.array([talker.noise_frames + len(self._spectra) for talker in talkers])[:, None, None, None]
        scatters += (_NOISE_PRIOR_FRAMES / frames * hermitian.mean_diagonal(scatters) + 1e-6) * self._diffuse
        noise_inverses, _ = hermitian.invert(self._loaded(scatters))
        for talker, scatter, noise_inverse in zip(talkers, kept, noise_inverses, strict=True):
            # How each microphone moves with a beam towards the source: its transfer function, echoes included.
            transfer = hermitian.times(talker.covariance, hermitian.times(background_inverse, talker.steering))
            whitened = hermitian.times(noise_inverse, transfer)
            scale = (transfer.conj() * talker.steering).mean(axis=0)  # to sound as it would at the array's centre
            talker.filter = whitened * scale / np.maximum((transfer.conj() * whitened).sum(axis=0).real, _TINY)
            talker.noise_scatter, talker.noise_frames = scatter, _FORGETTING**leaving * talker.noise_frames + leaving
            talker.new = False

    def _estimates(self, talkers: list[Talker], powers: np.ndarray, floor: float) -> np.ndarray:
        """(talkers, frames, bins): eqs. 8-9, in the form given above."""
        filters = np.array([talker.filter for talker in talkers])
        responses = hermitian.traces(hermitian.outer(filters), self._covariances(talkers))
        passed = np.maximum(responses, 0)[:, :, None] * powers
        own = np.arange(len(talkers))
        gains = np.maximum(passed[own, own + 1] / (passed.sum(axis=1) + _TINY), floor)
        return gains * np.einsum("smf,tmf->stf", filters.conj(), self._spectra)

    def _loaded(self, scatters: np.ndarray) -> np.ndarray:
        return scatters / hermitian.mean_diagonal(scatters) + _LOAD * self._identity


def _power(spectra: np.ndarray) -> np.ndarray:
    """(..., mics, bins) to the mean over the microphones."""
    return np.square(abs(spectra), dtype=float).mean(axis=-2)


def _angle(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))
