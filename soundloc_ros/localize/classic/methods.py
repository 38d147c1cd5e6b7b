"""The estimators as streaming methods. Each band gives its best directions, and the counter decides the count."""

from abc import abstractmethod

import numpy as np

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import DOA, UNRESOLVED, angles
from soundloc_ros.localize.classic import spectra
from soundloc_ros.localize.covariance import SILENT, Background, covariance_of, normalized, power_of
from soundloc_ros.localize.method import Method
from soundloc_ros.settings import Settings

_BAND_BINS = 16
_BIN_SUPPORT = 0.18  # of a bin that is all above the background
_CONFIDENCE = 0.5  # a spectrum's peak says nothing of its own chances
_STD = np.radians([3.0, 15.0])  # in azimuth and elevation, above the frequency below
_SHARP_ABOVE_HZ = 2000
_ALTERNATIONS = 3


class _Scan(Method):
    """Bins count by how far they stand above the background, so that a steady noise is no source, at any gain."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        super().__init__(array, settings)
        self.grid = Grid.of(array)
        self.steering = spectra.unit_norm(array.manifold.response(self.grid.directions, self.frequencies))
        self.background = Background(len(self.frequencies), array.mics)

    def process(self, blocks: np.ndarray) -> list[np.ndarray]:
        return [self._candidates(block.T) for block in blocks]

    def noise(self) -> np.ndarray:
        return self.background.covariance

    def set_noise(self, covariance: np.ndarray) -> None:
        self.background.fill(covariance)

    @property
    def count(self) -> int:
        return min(self.settings.spectrum.sources, self.array.mics - 1)

    @abstractmethod
    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """(bins, points), from these bins' (bins, mics, frames) and their covariances of unit power."""

    def peaks(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(at most `count`, 3): one band's directions."""
        spectrum = self.spectrum(frames, covariance, bins)
        pooled = weights / np.maximum(spectrum.max(axis=1), SILENT) @ spectrum
        points, found = spectra.highest_peaks(pooled, self.grid.neighbours, self.count)
        return np.array([self._refined(pooled, point) for point in points[found]])

    def _refined(self, spectrum: np.ndarray, point: int) -> np.ndarray:
        """The top of a parabola through the peak and its neighbours, along each axis of the grid."""
        back, forth = spectrum[self.grid.neighbours[point]].T
        offsets = (forth - back) / np.maximum(2 * (2 * spectrum[point] - back - forth), SILENT)
        return self.grid.directions[point] + offsets.clip(-0.5, 0.5) @ self.grid.steps[point]

    def _candidates(self, frames: np.ndarray) -> np.ndarray:
        covariance = covariance_of(frames)
        self.background.update(covariance)
        novelty, power = self.background.novelty(covariance) * self.in_band, power_of(covariance)
        heard, candidates = np.flatnonzero(novelty), [np.zeros(0, DOA)]
        for band in np.unique(heard // _BAND_BINS):
            bins = heard[heard // _BAND_BINS == band]
            directions = self.peaks(frames[bins], normalized(covariance[bins]), bins, novelty[bins])
            frequency = np.average(self.frequencies[bins], weights=power[bins])
            blur = max(_SHARP_ABOVE_HZ / frequency, 1)
            doas = np.zeros(len(directions), DOA)
            doas["azimuth"], doas["elevation"] = angles(directions)
            doas["azimuth_std"] = blur * _STD[0]
            doas["elevation_std"] = blur * _STD[1] if self.grid.steps[:, 1].any() else UNRESOLVED
            doas["confidence"] = _CONFIDENCE / blur
            doas["support"] = (
                _BIN_SUPPORT * novelty[bins] @ self.background.freshness[bins] / blur / np.arange(1, len(doas) + 1)
            )
            doas["level"], doas["frequency"] = 10 * np.log10(power[bins].sum() / len(doas)), frequency
            candidates.append(doas)
        return np.concatenate(candidates)


class DelayAndSum(_Scan):
    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        return spectra.delay_and_sum(covariance, self.steering[bins])


class SrpPhat(_Scan):
    """Delay-and-sum on the phases alone."""

    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        phases = frames / np.maximum(abs(frames), SILENT)
        return spectra.delay_and_sum(covariance_of(phases), self.steering[bins])


class MinimumVariance(_Scan):
    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        return spectra.minimum_variance(covariance, self.steering[bins])


class Isotropic(_Scan):
    def __init__(self, array: MicArray, settings: Settings) -> None:
        super().__init__(array, settings)
        self.steering = spectra.isotropic_weights(self.steering)

    spectrum = DelayAndSum.spectrum


class Music(_Scan):
    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        return spectra.music(covariance, self.steering[bins], self.count, np.eye(self.array.mics))


class GevdMusic(_Scan):
    """MUSIC after the background has been whitened."""

    def spectrum(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray) -> np.ndarray:
        return spectra.music(covariance, self.steering[bins], self.count, self.background.covariance[bins])


class MaximumLikelihood(DelayAndSum):
    """Eq. 36, summed over a band and maximized one source at a time. For one source it is delay-and-sum."""

    def peaks(self, frames: np.ndarray, covariance: np.ndarray, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.count == 1:
            return super().peaks(frames, covariance, bins, weights)
        steering, directions = self.steering[bins], np.empty((self.count, 3))
        points: dict[int, int] = {}
        for source in list(range(self.count)) * _ALTERNATIONS:
            others = [point for other, point in points.items() if other != source]
            gain = weights @ spectra.likelihood_gain(covariance, steering, steering[:, others])
            points[source] = int(gain.argmax())
            directions[source] = self._refined(gain, points[source])
        return directions
