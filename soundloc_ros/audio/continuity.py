"""audio_common's messages have no index, so repeats, gaps and jumps in time are inferred from their stamps."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.pcm import PcmDecoder
from soundloc_ros.errors import InputError

SECOND = 10**9  # ns
GAP_TOLERANCE = 0.03  # s by which a stamp may be late with no audio lost
_FAR_NS, _JUMP_PROVED_NS, _MOST_HELD = SECOND, 150_000_000, 1000

Report = Callable[[str, str], None]  # the kind of fault, and a line about it
_Message = TypeVar("_Message")


class Ordering(Generic[_Message]):
    """Drops repeated, overtaken and stray messages. A stamp far from the last is believed once others follow it."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._newest: int | None = None
        self._newest_span = 0
        self._held: list[tuple[int, _Message]] = []

    def admit(self, stamp_ns: int, span_ns: int, message: _Message) -> tuple[list[_Message], bool]:
        """The messages to use now, and whether time jumped back before them. `span_ns` is how long this one lasts."""
        step = 1 if self._newest is None else stamp_ns - self._newest
        in_step = 0 < step <= _FAR_NS + max(span_ns, self._newest_span)
        if in_step or not self._continues_held(stamp_ns, step):
            self._drop_held()
        self._held.append((stamp_ns, message))
        if -_FAR_NS < self._leap <= 0 and not in_step:
            self._drop_held()  # waiting for time to catch up costs less than forgetting the sources
        if not (in_step or self._leap_is_proved()):
            return [], False
        if step <= 0:
            self._report("time jumps", f"time jumped back by {-self._leap / SECOND:.1f} s")
        run, self._held, self._newest, self._newest_span = self._held, [], stamp_ns, span_ns
        return [held for _, held in run], step <= 0

    def _continues_held(self, stamp_ns: int, step: int) -> bool:
        return 0 < len(self._held) < _MOST_HELD and stamp_ns > self._held[-1][0] and (step > 0) == (self._leap > 0)

    def _leap_is_proved(self) -> bool:
        """Ahead, by a second message. Back needs more, as old messages may be only late."""
        if len(self._held) < 2:
            return False
        return self._leap > 0 or (len(self._held) > 2 and self._held[-1][0] - self._held[0][0] >= _JUMP_PROVED_NS)

    @property
    def _leap(self) -> int:
        """From the newest message used to the first one held."""
        return self._held[0][0] - (self._newest or 0)

    def _drop_held(self) -> None:
        for _ in self._held:
            if self._leap > 0:
                self._report("stray stamps", f"dropped a message stamped {self._leap / SECOND:.1f} s ahead of the rest")
            else:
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

    def take(
        self, data: bytes | np.ndarray, stamp_ns: int, arrival_ns: int, waited: bool = False
    ) -> tuple[list[Chunk], bool]:
        """The chunks to use now, and whether time jumped back before them.

        A `stamp_ns` of 0 means unstamped. `waited` says that the message may have come long before `arrival_ns`.
        """
        if len(data) % self._decoder.frame_bytes:  # using it would turn the channels round from here on
            raise InputError(
                f"an audio message of {len(data)} bytes is not whole samples of {self._decoder.channels} channels "
                "in the format that audio_info gives"
            )
        audio = self._decoder.decode(data)
        if not len(audio):
            return [], False
        if not stamp_ns:
            return [self._unstamped(audio, arrival_ns, waited)], False
        admitted, jumped = self._ordering.admit(stamp_ns, len(audio) * SECOND // self.rate, (stamp_ns, audio))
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

    def _unstamped(self, audio: np.ndarray, arrival_ns: int, waited: bool) -> Chunk:
        """Taken as continuous. Its time follows the promptest arrivals, so a backlog does not pass for new sound."""
        duration = len(audio) * SECOND // self.rate
        stamp = arrival_ns - duration
        if self._end_ns is not None and (waited or stamp - self._end_ns < SECOND):  # or else the publisher had stopped
            stamp = min(max(stamp, self._end_ns - duration // 10), self._end_ns + duration // 100)
        self._end_ns = stamp + duration
        return Chunk(audio, stamp)
