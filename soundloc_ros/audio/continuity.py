"""audio_common's messages have no index, so repeats, gaps and jumps in time are inferred from their stamps."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.pcm import PcmDecoder
from soundloc_ros.errors import InputError

SECOND = 10**9  # ns
GAP_TOLERANCE = 0.03  # s by which a stamp may be late with no audio lost
_JUMP_PROVED_NS, _JUMP_PROVED_MESSAGES, _MOST_HELD = 150_000_000, 3, 1000

Report = Callable[[str, str], None]  # the kind of fault, and a line about it
_Message = TypeVar("_Message")


class Ordering(Generic[_Message]):
    """Drops repeated and overtaken messages. A run of old ones that keeps advancing means that time has jumped back."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._newest: int | None = None
        self._held: list[tuple[int, _Message]] = []

    def admit(self, stamp_ns: int, message: _Message) -> tuple[list[_Message], bool]:
        """The messages to use now, and whether time jumped back before the first of them."""
        if self._newest is None or stamp_ns > self._newest:
            self._drop_held()
            self._newest = stamp_ns
            return [message], False
        if self._held and (stamp_ns <= self._held[-1][0] or len(self._held) == _MOST_HELD):
            self._drop_held()
        self._held.append((stamp_ns, message))
        if len(self._held) < _JUMP_PROVED_MESSAGES or stamp_ns - self._held[0][0] < _JUMP_PROVED_NS:
            return [], False
        self._report("time jumps", f"time jumped back by {(self._newest - self._held[0][0]) / SECOND:.1f} s")
        run, self._held, self._newest = self._held, [], stamp_ns
        return [held for _, held in run], True

    def _drop_held(self) -> None:
        for _ in self._held:
            self._report("out of order", "dropped a repeated or overtaken message")
        self._held = []


class AudioStream:
    """The bytes of successive audio messages, to chunks that know their time and what was lost before them."""

    def __init__(self, decoder: PcmDecoder, rate: int, report: Report, tolerance: float = GAP_TOLERANCE) -> None:
        if rate <= 0:
            raise InputError("audio_info gives a sample rate of 0")
        self.rate, self.tolerance = rate, tolerance
        self._decoder, self._report = decoder, report
        self._ordering: Ordering[tuple[int, np.ndarray]] = Ordering(report)
        self._end_ns: int | None = None  # of the last chunk

    def take(self, data: bytes | np.ndarray, stamp_ns: int, arrival_ns: int) -> tuple[list[Chunk], bool]:
        """The chunks to use now, and whether time jumped back before them. A `stamp_ns` of 0 means unstamped."""
        if len(data) % self._decoder.frame_bytes:  # using it would turn the channels round from here on
            raise InputError(
                f"an audio message of {len(data)} bytes is not whole samples of {self._decoder.channels} channels "
                "in the format that audio_info gives"
            )
        audio = self._decoder.decode(data)
        if not len(audio):
            return [], False
        if not stamp_ns:
            return [self._unstamped(audio, arrival_ns)], False
        admitted, jumped = self._ordering.admit(stamp_ns, (stamp_ns, audio))
        if jumped:
            self._end_ns = None
        return [self._stamped(audio, stamp) for stamp, audio in admitted], jumped

    def _stamped(self, audio: np.ndarray, stamp_ns: int) -> Chunk:
        late = 0.0 if self._end_ns is None else (stamp_ns - self._end_ns) / SECOND
        lost = round(late * self.rate) if late > self.tolerance else 0
        if lost:
            self._report("gaps", f"{late:.2f} s of audio was lost")
        self._end_ns = stamp_ns + len(audio) * SECOND // self.rate
        return Chunk(audio, stamp_ns, lost)

    def _unstamped(self, audio: np.ndarray, arrival_ns: int) -> Chunk:
        """Taken as continuous. Its time follows the promptest arrivals, so a backlog does not pass for new sound."""
        duration = len(audio) * SECOND // self.rate
        stamp = arrival_ns - duration
        if self._end_ns is not None and stamp - self._end_ns < SECOND:  # or else the publisher had stopped
            stamp = min(max(stamp, self._end_ns - duration // 10), self._end_ns + duration // 100)
        self._end_ns = stamp + duration
        return Chunk(audio, stamp)
