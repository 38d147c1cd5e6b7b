"""What every experiment works with: the stage, how many trials to run, and each estimator as the paper runs it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from soundloc_ros.doa import angles
from soundloc_ros.lab.asano.scores import Scores
from soundloc_ros.lab.asano.stage import AZIMUTHS_DEG, DRR_DB, NOISE_FRAMING, SPACING_DEG, Stage, Trials, source_sets
from soundloc_ros.localize.classic import spectra
from soundloc_ros.localize.covariance import covariance_of, independent_frames, typical_room
from soundloc_ros.localize.mcmc.collapsed import CollapsedSampler, default_nu0
from soundloc_ros.localize.mcmc.gibbs import GibbsSampler
from soundloc_ros.localize.mcmc.posterior import ABSENT, Draws, Estimates

CONVENTIONAL = ("ML", "MU", "ISO", "MV", "DS")
# Φ0 for the paper's sampler, whose data have unit power.
FLAT, PROPER = "Gibbs, flat prior", "Gibbs, proper prior"
SOURCE_POWERS = {FLAT: 1e4, PROPER: 0.4}
COLLAPSED = "Collapsed"
ITERATIONS = 1000  # Table II
MOVES = 2000  # of the collapsed sampler
_START_JITTER_DEG = 3.0


@dataclass(frozen=True, eq=False)
class Bench:
    """Azimuths come back as (groups, blocks, slots) degrees, NaN for none."""

    stage: Stage
    trials: int
    rng: np.random.Generator

    @property
    def few_trials(self) -> int:
        """For what is slow: the paper's sampler, and speech's 30 bins."""
        return math.ceil(self.trials / 6)

    def noise(self, sources: int, spacing_deg: int = SPACING_DEG, drr_db: float = DRR_DB, frames: int = 25) -> Trials:
        points = source_sets(self.trials, sources, spacing_deg, self.rng)
        return self.stage.noise_trials(points, drr_db, self.rng, frames)

    def conventional(self, name: str, trials: Trials, count: int) -> np.ndarray:
        """One of appendix C's estimators."""
        if name == "ML":
            return AZIMUTHS_DEG[_most_likely(trials, count)].astype(float)
        covariance, steering = covariance_of(trials.frames), spectra.unit_norm(trials.steering)[:, None]
        spectrum = {
            "MU": lambda: spectra.music(covariance, steering, count, np.eye(steering.shape[-1])),
            "ISO": lambda: spectra.delay_and_sum(covariance, spectra.isotropic_weights(steering)),
            "MV": lambda: spectra.minimum_variance(covariance, steering),
            "DS": lambda: spectra.delay_and_sum(covariance, steering),
        }[name]()
        return self.peaks(spectrum, count)

    def peaks(self, spectrum: np.ndarray, count: int) -> np.ndarray:
        points, found = spectra.highest_peaks(spectrum, self.stage.grid.neighbours, count)
        return np.where(found, AZIMUTHS_DEG[points], np.nan)

    def gibbs(self, prior: str, trials: Trials, counts: tuple[int, int], **options: Any) -> Draws:
        """From the ML estimate, shaken, as in the paper: of the count given, or else of one source."""
        start = np.full((*trials.azimuths_deg.shape[:2], counts[1]), ABSENT)
        likely = _most_likely(trials, max(counts[0], 1))
        shaken = np.rint(self.rng.normal(likely, _START_JITTER_DEG)).clip(0, len(AZIMUTHS_DEG) - 1)
        start[..., : likely.shape[-1]] = shaken
        sampler = GibbsSampler(trials.steering, counts, source_power=SOURCE_POWERS[prior], **options)
        return sampler.run(trials.frames, start, ITERATIONS, self.rng)

    def collapsed(
        self, trials: Trials, counts: tuple[int, int], nu0: float | None = None, learn: bool = True, moves: int = MOVES
    ) -> Draws:
        """Unless it is to `learn` from all the blocks, K0 stays that of a typical room, and nu0 at its first value."""
        covariance, room = covariance_of(trials.frames), typical_room(self.stage.array, trials.frequencies)
        frames = independent_frames(NOISE_FRAMING) * trials.frames.shape[-1] / NOISE_FRAMING.block_frames
        sampler = CollapsedSampler(self.stage.grid, trials.steering, frames, counts)
        if learn:
            return sampler.run(covariance, room, nu0, moves, self.rng)
        first_nu0 = np.full(len(room), default_nu0(self.stage.array.mics))
        return sampler.advance(sampler.start(covariance, room, self.rng), covariance, room, first_nu0, moves, self.rng)

    def azimuths(self, draws: Draws) -> np.ndarray:
        return np.degrees(angles(Estimates.of(draws.settled, self.stage.grid.directions).directions)[0])

    def score(self, trials: Trials, draws: Draws) -> Scores:
        return Scores.of(trials.azimuths_deg, self.azimuths(draws))


def _most_likely(trials: Trials, count: int) -> np.ndarray:
    """(groups, blocks, count) points: eq. 36 for one or two sources, by trying every pair."""
    covariances, points = covariance_of(trials.frames), np.empty((*trials.azimuths_deg.shape[:2], count), int)
    for covariance, steering, best in zip(covariances, spectra.unit_norm(trials.steering), points, strict=True):
        for block, matrix in enumerate(covariance):
            trace = spectra.delay_and_sum(matrix, steering)
            if count == 2:
                trace = trace[:, None] + spectra.likelihood_gain(matrix, steering, steering[:, None])
            best[block] = np.unravel_index(trace.argmax(), trace.shape)
    return points
