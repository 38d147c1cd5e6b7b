"""Notice microphones that have died, or have come back."""

from collections.abc import Iterator

import numpy as np

from soundloc_ros.jit import kernel

# A microphone is dead this far below half of the others, below two, or below one. The first is more than any head's
# shadow, and the others are more than wind or a touch on one or two microphones.
_BELOW_HALF, _BELOW_TWO, _BELOW_ONE = (10 ** (-decibels / 10) for decibels in (25, 45, 90))
_TO_REVIVE = 10 ** (13 / 10)  # times as loud
_DYING_SECONDS, _REVIVING_SECONDS = 0.3, 2.0


class Liveness:
    """A dead microphone still hisses, so it is known by its power against the others', at any gain."""

    def __init__(self, mics: int, block_seconds: float) -> None:
        self._live = np.ones(mics, bool)
        self._doubted = np.full(mics, _DYING_SECONDS)  # one that is dead from the start is dropped at once
        self._block_seconds = block_seconds

    def runs(self, blocks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Split (blocks, frames, mics, bins) where the verdict changes: each run with its (mics,) live ones."""
        if len(blocks):
            verdicts = _judge(blocks, self._live, self._doubted, self._block_seconds)
            starts = [0, *np.flatnonzero((verdicts[1:] != verdicts[:-1]).any(axis=1)) + 1]
            for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
                yield verdicts[start], blocks[start:end]


@kernel
def _judge(blocks: np.ndarray, live: np.ndarray, doubted: np.ndarray, block_seconds: float) -> np.ndarray:
    mics = len(live)
    verdicts, power = np.empty((len(blocks), mics), np.bool_), np.empty(mics)
    for index, block in enumerate(blocks):
        loudest = 0.0
        for mic in range(mics):
            total = 0.0
            for value in block[-1, mic]:  # one frame of each block is enough
                total += value.real**2 + value.imag**2
            power[mic], loudest = total, max(total, loudest)
        for mic in range(mics):
            if loudest > 0:
                seems_live = _seems_live(power[mic] if live[mic] else power[mic] / _TO_REVIVE, power)
                doubted[mic] = 0 if seems_live == live[mic] else doubted[mic] + block_seconds
                if doubted[mic] >= (_DYING_SECONDS if live[mic] else _REVIVING_SECONDS):
                    live[mic], doubted[mic] = seems_live, 0
            verdicts[index, mic] = live[mic]
    return verdicts


@kernel
def _seems_live(own: float, powers: np.ndarray) -> bool:
    above, far_above, out_of_reach = 0, 0, 0
    for other in powers:
        above += own < other * _BELOW_HALF
        far_above += own < other * _BELOW_TWO
        out_of_reach += own < other * _BELOW_ONE
    return above < max(len(powers) // 2, 2) and far_above < 2 and out_of_reach < 1
