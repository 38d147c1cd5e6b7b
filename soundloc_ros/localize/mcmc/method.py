"""The streaming form: one block at a time, with K0 and nu0 carried from block to block."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.localize.covariance import (
    SILENT,
    Background,
    covariance_of,
    independent_frames,
    normalized,
    power_of,
    typical_room,
)
from soundloc_ros.localize.mcmc.candidates import merged, sources_by_frequency
from soundloc_ros.localize.mcmc.collapsed import CollapsedSampler, default_nu0, relearnt
from soundloc_ros.localize.mcmc.hierarchy import draw_nu0, nu0_grid
from soundloc_ros.localize.mcmc.posterior import Estimates
from soundloc_ros.localize.method import Method
from soundloc_ros.settings import Settings

_RATE = 1 / 20  # each block's weight in K0 and nu0: the paper's J
_REVERBERANT_SHARE = 0.3  # of the power above the background, a priori
_LEAST_NOVELTY = 0.2
_NEARBY_BINS, _TONAL_ABOVE = 8, 4.0


@dataclass(frozen=True, eq=False)
class Frequencies:
    """What one block held at each frequency."""

    frequencies: np.ndarray  # (bins,) Hz, of those that were sampled
    count_chances: np.ndarray  # (bins, most sources + 1): the posterior of the count, from 0
    sources: np.ndarray  # of DOA: as many for each frequency as its most likely count


class Mcmc(Method):
    """The noise's prior scale is the learnt reverberation, plus the background unless steady sounds are wanted."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        super().__init__(array, settings)
        bins, mics = len(self.frequencies), array.mics
        self._grid = search_grid(array)
        self._steering = array.manifold.response(self._grid.directions, self.frequencies)
        self._frames = independent_frames(self.framing)
        self._counts = (0, min(settings.mcmc.max_sources, mics - 1))
        self._room = typical_room(array, self.frequencies)
        self._reverberation = self._room.copy()
        self._background = Background(bins, mics)
        self._nu0 = np.full(bins, max(settings.mcmc.nu0, mics) if settings.mcmc.nu0 else default_nu0(mics), float)
        self._nu0_likelihood = np.zeros((bins, len(nu0_grid(mics)[0])))
        self._rng = np.random.default_rng(settings.mcmc.seed)
        self.latest: Frequencies | None = None  # of the last block

    def process(self, blocks: np.ndarray) -> list[np.ndarray]:
        return [self._candidates(covariance_of(block.T)) for block in blocks]

    def noise(self) -> np.ndarray:
        if self.settings.mcmc.profile == "steady":
            return self._reverberation * power_of(self._background.covariance)[:, None, None]
        return self._background.covariance

    def set_noise(self, covariance: np.ndarray) -> None:
        self._background.fill(covariance)

    def _candidates(self, covariance: np.ndarray) -> np.ndarray:
        self._background.update(covariance)
        power = power_of(covariance)
        if self.settings.mcmc.profile == "steady":
            # A tone's few bins must weigh as much as a hiss in all the others. Its echoes never change, so learning
            # from it would make it part of the room.
            tonality = _prominence(power) / _TONAL_ABOVE
            novelty, weights, rates = 1.0 * (power > SILENT), tonality.clip(1, 10) / 2, _RATE * (tonality < 1)
        else:
            novelty, weights = self._background.novelty(covariance), self._background.freshness
            rates = np.full(len(power), _RATE)
        bins = np.flatnonzero(self.in_band & (novelty > _LEAST_NOVELTY))
        sampler = CollapsedSampler(self._grid, self._steering[bins], self._frames, self._counts)
        estimates = self._sample(sampler, bins, covariance[bins, None], novelty[bins], rates[bins])
        sources = sources_by_frequency(estimates, sampler, covariance[bins], self.frequencies[bins], weights[bins])
        self.latest = Frequencies(self.frequencies[bins], estimates.count_chances, sources)
        return merged(sources, self.settings.mcmc.merge_hz) if self.settings.mcmc.merge_hz else sources

    def _sample(
        self,
        sampler: CollapsedSampler,
        bins: np.ndarray,
        covariance: np.ndarray,
        novelty: np.ndarray,
        rates: np.ndarray,
    ) -> Estimates:
        """Run these bins' chains, and learn from where they end."""
        share = (_REVERBERANT_SHARE * novelty / (_REVERBERANT_SHARE * novelty + 1 - novelty))[:, None, None]
        shared = share * self._reverberation[bins] + (1 - share) * normalized(self._background.covariance[bins])
        nu0, state = self._nu0[bins], sampler.start(covariance, shared, self._rng)
        points = sampler.advance(state, covariance, shared, nu0, self.settings.mcmc.moves, self._rng).settled[:, 0]

        surprise = share * sampler.surprise(state, covariance, shared, nu0)[:, 0]
        self._reverberation[bins] = relearnt(
            self._reverberation[bins], surprise, self._room[bins], rates[:, None, None]
        )
        if not self.settings.mcmc.nu0:
            remembered = self._nu0_likelihood[bins]  # a running mean, which stands for J blocks
            remembered += rates[:, None] * (sampler.nu0_likelihood(state, covariance, shared) - remembered)
            self._nu0_likelihood[bins] = remembered
            self._nu0[bins] = draw_nu0(remembered / _RATE, self.array.mics, self._rng)
        return Estimates.of(points, self._grid.directions)


def _prominence(power: np.ndarray) -> np.ndarray:
    """(bins,): each bin's power over the median of those around it."""
    nearby = np.median(sliding_window_view(np.pad(power, _NEARBY_BINS, "reflect"), 2 * _NEARBY_BINS + 1), axis=1)
    return power / np.maximum(nearby, SILENT)


def search_grid(array: MicArray) -> Grid:
    return Grid.of(array, column_step_deg=4.0, row_step_deg=10.0)
