"""From spectra to direction estimates: the paper's Fig. 2."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import UNRESOLVED, angles, unit_vectors
from soundloc_ros.framing import Framing
from soundloc_ros.localize.cics.onsets import Onsets, Points
from soundloc_ros.localize.cics.patterns import BLOCK, FIRST, FRAME, STOP, totals, vertical_patterns
from soundloc_ros.localize.cics.spectrum import CrossSpectrum, Peaks
from soundloc_ros.localize.cics.svm import SHIPPED, Svm
from soundloc_ros.settings.cics import CicsSettings

_ALIASED_ABOVE = 0.93  # rivalry
_LEAST_MISFIT = 5e-4  # what a real array's small errors leave
_VARIANCE_SCALE = 200.0  # fitted to the errors in simulated rooms
_UNTRAINED_TRUST = 0.25
_LIFT = np.radians(15)  # reverberation pulls a direction about this far towards the ring's axis


@dataclass(frozen=True, eq=False)
class Estimates:
    """One for each vertical pattern, in time order. Each array is (estimates,)."""

    block: np.ndarray
    frame: np.ndarray  # within its block
    azimuth: np.ndarray
    elevation: np.ndarray
    azimuth_std: np.ndarray  # the scale of an error whose tails are heavy
    elevation_std: np.ndarray
    chance: np.ndarray  # that it is within 7 degrees of a source
    points: np.ndarray
    power: np.ndarray
    bin: np.ndarray


def preselect(points: Points, settings: CicsSettings) -> np.ndarray:
    """(blocks, frames, bins): a sharp rise, from a frame that was not loud already."""
    rose = points.rising if settings.selector == "svm" else points.ratio >= 10 ** (settings.threshold_db / 10)
    return rose & (points.previous <= 10 ** (settings.previous_limit_db / 10))


class Estimator:
    """Causal, and the same however many blocks come at once."""

    def __init__(self, array: MicArray, framing: Framing, settings: CicsSettings, svm: Svm | None = None) -> None:
        """`svm` stands in for the one that the settings name."""
        self.spectrum = CrossSpectrum(array, np.array(framing.frequencies))
        self._framing, self._settings = framing, settings
        self._svm = None
        if settings.selector == "svm":
            self._svm = svm or Svm.load(Path(settings.model).expanduser() if settings.model else SHIPPED)
        self.restart()

    def restart(self) -> None:
        """Be ready for another recording."""
        self.onsets = Onsets(self._framing, self._settings.top_share)

    def process(self, blocks: np.ndarray, in_band: np.ndarray) -> Estimates:
        """From (blocks, frames, mics, bins), and (bins,) that may be used."""
        points = self.onsets.process(blocks, in_band)
        trust = self._select(points)
        patterns = vertical_patterns(trust > 0, self._settings.vertical_bins)
        peaks = self.spectrum.peaks(blocks, patterns)
        azimuth, elevation = angles(peaks.directions)
        lengths, rise = patterns[:, STOP] - patterns[:, FIRST], totals(patterns, points.ratio)
        azimuth_std, elevation_std = self._deviations(peaks, lengths, rise, azimuth, elevation)
        columns = (
            patterns[:, BLOCK],
            patterns[:, FRAME],
            azimuth,
            elevation,
            azimuth_std,
            elevation_std,
            _chance(totals(patterns, trust) / lengths, np.minimum(azimuth_std, elevation_std), peaks.rivalry),
            lengths,
            totals(patterns, points.power),
            patterns[:, FIRST] + lengths // 2,
        )
        return Estimates(*(column[peaks.rivalry < _ALIASED_ABOVE] for column in columns))

    def _select(self, points: Points) -> np.ndarray:
        """(blocks, frames, bins): the chance that a point alone would be right, or 0 if it is not kept."""
        chosen = preselect(points, self._settings)
        if not self._svm:
            return chosen * _UNTRAINED_TRUST
        decisions, trust = self._svm.decide(points.features(chosen)), np.zeros(chosen.shape)
        trust[chosen] = self._svm.chance(decisions) * (decisions > 0)
        return trust

    def _deviations(
        self, peaks: Peaks, lengths: np.ndarray, rise: np.ndarray, azimuth: np.ndarray, elevation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A peak's width, scaled by how much other sound disturbed the phases.

        There are two signs of that: the power that one wave leaves unexplained, and how loud the previous frame was.
        The disturbance averages over bins and microphones. The peak is as wide as one pair makes it, though the
        aperture is the whole ring's, which divides the error by the number of microphones once more.
        """
        disturbance = (peaks.misfit + _LEAST_MISFIT) / rise**0.4
        variance = _VARIANCE_SCALE * disturbance / (lengths * len(self.spectrum.ring.order) ** 3)
        errors = peaks.widths * np.sqrt(variance)[:, None, None]
        east, north = unit_vectors(azimuth + np.pi / 2), unit_vectors(azimuth, elevation + np.pi / 2)
        across, up = (np.linalg.norm((errors * axis[:, None]).sum(axis=2), axis=1) for axis in (east, north))
        return np.minimum(across / np.cos(elevation), UNRESOLVED), np.minimum(np.hypot(up, _LIFT), UNRESOLVED)


def _chance(trust: np.ndarray, std: np.ndarray, rivalry: np.ndarray) -> np.ndarray:
    """A logistic regression over simulated rooms and rings, on the selector's word and the shape of the peak."""
    for_it = trust**1.7 * np.exp(0.45 - 4.6 * rivalry)
    return for_it / (for_it + (1 - trust) ** 1.7 * std**1.4)
