"""The vertical-pattern rule (section 2.4.2): an onset lights a column of the spectrogram, and chance lights a dot."""

import numpy as np

from soundloc_ros.jit import kernel

# Columns of a pattern: where it is, and its range of bins.
BLOCK, FRAME, FIRST, STOP = range(4)
_LONGEST = 7  # bins, or 350 Hz: one rotation serves them all, and a wider band may hold two talkers


@kernel
def vertical_patterns(chosen: np.ndarray, shortest: int) -> np.ndarray:
    """(patterns, 4), in time order: the runs of at least `shortest` bins in (blocks, frames, bins), long ones split."""
    blocks, frames, bins = chosen.shape
    patterns, count = np.empty((np.count_nonzero(chosen), 4), np.int64), 0
    for block in range(blocks):
        for frame in range(frames):
            first = 0
            for stop in range(bins + 1):
                if stop < bins and chosen[block, frame, stop]:
                    continue
                length = stop - first
                parts = -(-length // _LONGEST) if length >= shortest else 0
                for part in range(parts):
                    patterns[count, BLOCK], patterns[count, FRAME] = block, frame
                    patterns[count, FIRST] = first + length * part // parts
                    patterns[count, STOP] = first + length * (part + 1) // parts
                    count += 1
                first = stop + 1
    return patterns[:count]


def single_points(chosen: np.ndarray) -> np.ndarray:
    """(points, 4): each chosen point as a pattern of its own."""
    places = np.argwhere(chosen)
    return np.ascontiguousarray(np.column_stack([places, places[:, FIRST] + 1]))


@kernel
def totals(patterns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(patterns,): the sum of (blocks, frames, bins) over each."""
    sums = np.zeros(len(patterns))
    for index, pattern in enumerate(patterns):
        for place in range(pattern[FIRST], pattern[STOP]):
            sums[index] += values[pattern[BLOCK], pattern[FRAME], place]
    return sums
