"""The paper's two features of a time-frequency point, and its preselection by them (section 2.4.1)."""

import math
from dataclasses import dataclass

import numpy as np

from soundloc_ros.framing import Framing
from soundloc_ros.jit import kernel

_MEMORY_SECONDS = 2.0  # the length of the paper's sections
_HIGHEST_RATIO_DB = 60.0
_STEPS_PER_DB = 4


@dataclass(frozen=True, eq=False)
class Points:
    """Every time-frequency point of some blocks. Each array is (blocks, frames, bins)."""

    power: np.ndarray  # the mean over microphones
    ratio: np.ndarray  # of power to the previous frame's; 0 out of band and beside digital silence
    previous: np.ndarray  # the previous frame's power, over the bin's recent geometric mean: gain does not matter
    rising: np.ndarray  # whether the ratio is among the highest of the recent past

    def features(self, chosen: np.ndarray) -> np.ndarray:
        """(points, 2) in dB: the ratio and the previous power."""
        return 10 * np.log10(np.column_stack([self.ratio[chosen], self.previous[chosen]]))


class Onsets:
    """Where the paper looks over a whole section, this looks back: no block depends on a later one."""

    def __init__(self, framing: Framing, top_share: float) -> None:
        bins = len(framing.bins)
        self._top_share = top_share
        self._decay = math.exp(-framing.block_seconds / _MEMORY_SECONDS)
        self._last = np.zeros(bins)
        self._totals = np.zeros((2, bins))  # fading sums: of log power, and of the frames that had any
        self._histogram = np.zeros(int(_HIGHEST_RATIO_DB * _STEPS_PER_DB) + 1)  # of ratios; it fades too

    def process(self, blocks: np.ndarray, in_band: np.ndarray) -> Points:
        """From (blocks, frames, mics, bins)."""
        power, ratio, previous = _compare(blocks, in_band, self._last, self._totals, self._decay)
        lowest = _running_quantile(ratio, self._histogram, self._decay, self._top_share)
        return Points(power, ratio, previous, ratio >= lowest[:, None, None])

    def interrupt(self) -> None:
        """The next frame does not follow the last."""
        self._last[:] = 0


@kernel
def _compare(
    blocks: np.ndarray, in_band: np.ndarray, last: np.ndarray, totals: np.ndarray, decay: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, frames, mics, bins = blocks.shape
    shape = (count, frames, bins)
    power, ratio, previous = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for block in range(count):
        totals *= decay
        for frame in range(frames):
            now = power[block, frame]
            for mic in range(mics):
                for index in range(bins):
                    value = blocks[block, frame, mic, index]
                    now[index] += np.float64(value.real) ** 2 + np.float64(value.imag) ** 2
            for index in range(bins):
                now[index] /= mics
                if now[index] > 0:
                    totals[0, index] += math.log(now[index])
                    totals[1, index] += 1
        typical = np.exp(totals[0] / np.maximum(totals[1], 1e-9))
        for frame in range(frames):
            for index in range(bins):
                if in_band[index] and last[index] > 0:
                    ratio[block, frame, index] = power[block, frame, index] / last[index]
                    previous[block, frame, index] = last[index] / typical[index]
                last[index] = power[block, frame, index]
    return power, ratio, previous


@kernel
def _running_quantile(ratios: np.ndarray, histogram: np.ndarray, decay: float, top_share: float) -> np.ndarray:
    """(blocks,): the ratio, always above 1, that `top_share` of the recent points reach."""
    lowest = np.empty(len(ratios))
    for block in range(len(ratios)):
        histogram *= decay
        for ratio in ratios[block].ravel():
            if ratio > 0:
                decibels = min(10 / math.log(10) * math.log(ratio), _HIGHEST_RATIO_DB) if ratio > 1 else 0.0
                histogram[int(decibels * _STEPS_PER_DB)] += 1
        step, wanted = len(histogram), top_share * histogram.sum()
        while step > 1 and wanted > 0:
            step -= 1
            wanted -= histogram[step]
        lowest[block] = 10 ** (step / _STEPS_PER_DB / 10)
    return lowest
