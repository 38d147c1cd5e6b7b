"""Notice microphones that have died, or have come back."""

from collections.abc import Iterator

import numpy as np

from soundloc_ros.jit import kernel

_DEAD_BELOW = 10 ** (-25 / 10)  # of the median microphone's power: more than any head's shadow
_ALIVE_ABOVE = 10 ** (-12 / 10)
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
        for mic in range(mics):
            total = 0.0
            for value in block[-1, mic]:  # one frame of each block is enough
                total += value.real**2 + value.imag**2
            power[mic] = total
        for mic in range(mics):
            far_louder, heard = 0, 0
            for other in power:
                far_louder += power[mic] < other * (_DEAD_BELOW if live[mic] else _ALIVE_ABOVE)
                heard += int(other > 0)
            if heard:
                seems_live = far_louder < max(mics // 2, 2)  # so two microphones always remain
                doubted[mic] = 0 if seems_live == live[mic] else doubted[mic] + block_seconds
                if doubted[mic] >= (_DYING_SECONDS if live[mic] else _REVIVING_SECONDS):
                    live[mic], doubted[mic] = seems_live, 0
            verdicts[index, mic] = live[mic]
    return verdicts
