"""Angles inside kernels."""

import numpy as np

from soundloc_ros.jit import kernel


@kernel
def turn(start: float, end: float) -> float:
    """The shorter way round from one angle to another."""
    difference = float(np.float64(end)) - start
    return difference - 2 * np.pi * np.floor(difference / (2 * np.pi) + 0.5)
