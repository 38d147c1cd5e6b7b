"""When a sound card's samples were captured."""

from collections import deque

_MEMORY = 10  # chunks
_SLEW_AHEAD, _SLEW_BACK = 0.01, 0.1  # of a chunk's duration; a crystal is off by a ten-thousandth
_LOST_ABOVE = 0.05  # s


class SampleClock:
    """Counting samples is smooth but drifts, and the host's clock is true but read late. This follows the first,
    steered by the least late of the recent readings of the second."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._next: float | None = None
        self._lateness: deque[float] = deque(maxlen=_MEMORY)

    def place(self, reading: float, samples: int, interrupted: bool = False) -> tuple[float, int]:
        """The time of a chunk's first sample, given the host's `reading` of it, and the samples lost before it."""
        duration, lost = samples / self._rate, 0
        start = reading if self._next is None else self._next
        self._lateness.append(reading - start)
        least = min(self._lateness)
        # A sound server may drop audio without a word. Then every reading is late, and none is catching up.
        unannounced = len(self._lateness) == _MEMORY and least > _LOST_ABOVE and self._steady()
        if interrupted or unannounced:
            step = max(self._lateness[-1] if interrupted else least, 0)
            lost = max(round(step * self._rate), 1)
            self._lateness.clear()
        else:
            step = min(max(least, -_SLEW_BACK * duration), _SLEW_AHEAD * duration)
            self._lateness = deque((late - step for late in self._lateness), _MEMORY)
        self._next = start + step + duration
        return start + step, lost

    def _steady(self) -> bool:
        older = list(self._lateness)[: _MEMORY // 2]
        return min(older) - min(self._lateness) < _LOST_ABOVE / 2
