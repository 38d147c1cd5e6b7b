"""The histogram of a section's direction estimates, and the removal of rare ones (Guo, section 4.3)."""

import numpy as np

BIN_DEG = 5.0
BINS = round(360 / BIN_DEG)


def histogram(azimuths: np.ndarray) -> np.ndarray:
    """(BINS,) counts. Bin k is centred on k * BIN_DEG, counter-clockwise from the front."""
    return np.bincount(_bins(azimuths), minlength=BINS)


def common(azimuths: np.ndarray, fewest: int = 2) -> np.ndarray:
    """(estimates,): whether each lies in a bin that holds at least `fewest`."""
    return histogram(azimuths)[_bins(azimuths)] >= fewest


def _bins(azimuths: np.ndarray) -> np.ndarray:
    return np.rint(np.degrees(azimuths) / BIN_DEG).astype(int) % BINS
