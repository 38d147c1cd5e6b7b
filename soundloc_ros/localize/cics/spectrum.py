"""The circular integrated cross spectrum: one direction from a few time-frequency points (eqs. 3-6).

Each adjacent pair's normalized cross-spectrum is rotated to a reference pair for a trial direction, and the pairs are
summed. At the true direction they line up. The reference pair's own phase is common to all terms, and is left out.
"""

import math
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.manifolds import phasor
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.jit import inner_kernel, kernel
from soundloc_ros.localize.cics.misfit import misfits
from soundloc_ros.localize.cics.patterns import BLOCK, FIRST, FRAME, STOP
from soundloc_ros.localize.cics.ring import Ring

_ROW_STEP_DEG = 10.0
_ALIAS_APART = 0.4  # in the ring's plane, where a direction has length 1 at most


@dataclass(frozen=True, eq=False)
class Peaks:
    """One row for each pattern."""

    directions: np.ndarray  # (patterns, 3)
    widths: np.ndarray  # (patterns, 2, 3): along and across the grid's rows, the radius of the peak's curvature
    rivalry: np.ndarray  # (patterns,): the highest distant peak over the highest; near 1 where the ring aliases
    misfit: np.ndarray  # (patterns,): the share of the power that one wave from the direction does not explain


class CrossSpectrum:
    def __init__(self, array: MicArray, frequencies: np.ndarray) -> None:
        self.ring = ring = Ring.of(array.positions)
        self._grid = Grid.of(array, row_step_deg=_ROW_STEP_DEG)
        self._shadows = self._grid.directions @ ring.plane.T
        # Eq. 4, from the manifold, so that it also holds for a ring around a body. (bins, pairs, 2, directions)
        response = array.manifold.response(self._grid.directions, frequencies).swapaxes(1, 2)
        rotation = phasor(-np.angle(response[:, ring.order] * response[:, np.roll(ring.order, 1)].conj()))
        self._rotation = np.ascontiguousarray(np.stack([rotation.real, rotation.imag], axis=2))
        self._steering = np.ascontiguousarray(response[:, ring.order].transpose(2, 0, 1))  # (directions, bins, mics)

    def peaks(self, blocks: np.ndarray, patterns: np.ndarray) -> Peaks:
        """From (blocks, frames, mics, bins), at each of (patterns, 4)."""
        grid = self._grid
        crosses, centres = _cross_spectra(blocks, patterns, self.ring.order)
        best, shifts, curvatures, rivalry = _scan(crosses, centres, self._rotation, grid.neighbours, self._shadows)
        steps = grid.steps[best]
        directions = grid.directions[best] + (shifts[..., None] * steps).sum(axis=1)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        misfit = misfits(blocks, patterns, self.ring.order, self._steering, best, grid.neighbours[best], shifts)
        return Peaks(directions, steps / np.sqrt(curvatures)[..., None], rivalry, misfit)


@kernel
def _cross_spectra(blocks: np.ndarray, patterns: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(patterns, pairs) of eq. 5, and the bin at the centre of each pattern's power."""
    crosses = np.zeros((len(patterns), len(order)), np.complex64)
    centres = np.zeros(len(patterns), np.int64)
    for index, pattern in enumerate(patterns):
        spectra = blocks[pattern[BLOCK], pattern[FRAME]]
        power, moment = 1e-300, 0.0
        for pair in range(len(order)):
            cross = 0j
            for place in range(pattern[FIRST], pattern[STOP]):  # eq. 6: the expectation is over the pattern
                value = np.complex128(spectra[order[pair], place])
                cross += value * np.conj(spectra[order[pair - 1], place])
                power += value.real**2 + value.imag**2
                moment += (value.real**2 + value.imag**2) * place
            crosses[index, pair] = cross * (1 / max(abs(cross), 1e-300))
        centres[index] = int(moment / power + 0.5)
    return crosses, centres


@kernel
def _scan(
    crosses: np.ndarray, centres: np.ndarray, rotation: np.ndarray, neighbours: np.ndarray, shadows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each pattern's best grid point, the shift and curvature of a parabola there, and its rivalry."""
    count = len(crosses)
    best, rivalry = np.zeros(count, np.int64), np.zeros(count)
    shifts, curvatures = np.zeros((count, 2)), np.zeros((count, 2))
    scores, scratch = np.empty(len(shadows), np.float32), np.empty(len(shadows), np.float32)
    for index in np.argsort(centres):  # so that a bin's rotations stay in the cache
        _integrate(crosses[index], rotation[centres[index]], scores, scratch)
        best[index] = peak = int(scores.argmax())
        rivalry[index] = _highest_rival(scores, peak, neighbours, shadows) / max(scores[peak], 1e-9)
        for axis in range(2):
            back, forth = scores[neighbours[peak, axis, 0]], scores[neighbours[peak, axis, 1]]
            curvature = max(2 * scores[peak] - back - forth, 1e-7)
            shifts[index, axis], curvatures[index, axis] = (forth - back) / (2 * curvature), curvature
    return best, shifts, curvatures, rivalry


@inner_kernel
def _integrate(crosses: np.ndarray, rotation: np.ndarray, scores: np.ndarray, imaginary: np.ndarray) -> None:
    """Fill `scores` (directions,) with the magnitude of eq. 3, over the number of pairs."""
    scores[:] = 0
    imaginary[:] = 0
    for pair, cross in enumerate(crosses):
        x, y = np.float32(cross.real / len(crosses)), np.float32(cross.imag / len(crosses))
        for direction in range(len(scores)):
            cosine, sine = rotation[pair, 0, direction], rotation[pair, 1, direction]
            scores[direction] += x * cosine - y * sine
            imaginary[direction] += x * sine + y * cosine
    # Pairs that line up half a turn from the reference would give a ring of four an alias at a lower frequency.
    for direction in range(len(scores)):
        real, other = scores[direction], imaginary[direction]
        scores[direction] = math.sqrt(real * real + other * other) * np.float32(real > 0)


@inner_kernel
def _highest_rival(scores: np.ndarray, peak: int, neighbours: np.ndarray, shadows: np.ndarray) -> float:
    """The highest local maximum far from the peak. One below half the peak counts as half."""
    rival = scores[peak] / 2
    for direction, score in enumerate(scores):
        if score > rival:
            around = neighbours[direction]
            if score < scores[around[0, 0]] or score < scores[around[0, 1]]:
                continue
            if score < scores[around[1, 0]] or score < scores[around[1, 1]]:
                continue
            apart = math.hypot(shadows[direction, 0] - shadows[peak, 0], shadows[direction, 1] - shadows[peak, 1])
            if apart > _ALIAS_APART:
                rival = score
    return rival
