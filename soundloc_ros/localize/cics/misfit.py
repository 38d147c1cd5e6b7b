"""A single-source test. Two waves in one pattern can give phases that agree, but then the magnitudes differ."""

import numpy as np

from soundloc_ros.jit import kernel
from soundloc_ros.localize.cics.patterns import BLOCK, FIRST, FRAME, STOP


@kernel
def misfits(
    blocks: np.ndarray,
    patterns: np.ndarray,
    order: np.ndarray,
    steering: np.ndarray,
    best: np.ndarray,
    neighbours: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """(patterns,): the share of each one's power that a beam on its peak leaves over.

    `steering` is (directions, bins, mics in `order`). A peak lies `shifts` (patterns, 2) steps from its `best` grid
    point, along the lines through that point's `neighbours` (patterns, 2, 2).
    """
    shares = np.empty(len(patterns))
    for index, pattern in enumerate(patterns):
        spectra, around = blocks[pattern[BLOCK], pattern[FRAME]], neighbours[index]
        power, explained = 1e-300, 0.0
        for place in range(pattern[FIRST], pattern[STOP]):
            beam, norm = 0j, 1e-300
            for mic, channel in enumerate(order):
                wave, value = np.complex128(steering[best[index], place, mic]), np.complex128(spectra[channel, place])
                for axis in range(2):
                    slope = steering[around[axis, 1], place, mic] - steering[around[axis, 0], place, mic]
                    wave += slope * (shifts[index, axis] / 2)
                beam += value * np.conj(wave)
                norm += wave.real**2 + wave.imag**2
                power += value.real**2 + value.imag**2
            explained += (beam.real**2 + beam.imag**2) / norm
        shares[index] = max(1 - explained / power, 0.0)
    return shares
