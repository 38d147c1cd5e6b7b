"""The separator stage."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import DOA, DoaBlock, unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.localize.liveness import Liveness
from soundloc_ros.playback import Playback
from soundloc_ros.separate.soundfield import FRAMING, Soundfield, Talker
from soundloc_ros.stft import Stft

MOST_MICS = 8  # with 16, the larger covariances cost three times as much and separate worse
MOST_SOURCES = 6  # the most confident ones, where there are more

_STEP = 2  # frames
_HANGOVER = 0.4  # s for which a source is still heard after its last report
_REMEMBERED = 20.0  # s for which a silent source keeps what was learnt of it
_SAME_PLACE = np.cos(np.radians(15))
_OVERLAP = FRAMING.frame - FRAMING.hop
_HANN = np.hanning(FRAMING.frame + 1)[:-1]
# Undoes the STFT's scale, and makes the overlapping windows add up to one.
_SYNTHESIS = (_HANN * FRAMING.hop * np.sqrt(FRAMING.frame / 2 / (_HANN**2).sum())).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Voice:
    """A stretch of one source's sound. Stretches of one id never overlap, and leave out its silences."""

    id: int
    first_sample: int  # at RATE, from the stream's start
    samples: np.ndarray  # (samples,) float32 at RATE and full scale 1


@dataclass(eq=False)
class _Track:
    talker: Talker
    direction: np.ndarray  # (3,), in the frame that the sources are reported in
    reported: float  # s
    next_frame: int = 0
    tail: np.ndarray = field(default_factory=lambda: np.zeros(_OVERLAP, np.float32))

    def synthesize(self, spectra: np.ndarray, end_frame: int) -> tuple[int, np.ndarray]:
        """Overlap and add those of (frames, bins) that are new. Returns the first sample and the finished samples."""
        first = max(self.next_frame, end_frame - len(spectra))
        frames = fft.irfft(np.pad(spectra[first - end_frame :], ((0, 0), (FRAMING.bins.start, 0)))) * _SYNTHESIS
        sound = np.zeros(len(frames) * FRAMING.hop + _OVERLAP, np.float32)
        sound[:_OVERLAP] = self.tail * (first == self.next_frame)
        for index, frame in enumerate(frames):
            sound[index * FRAMING.hop :][: FRAMING.frame] += frame
        self.next_frame, self.tail = end_frame, sound[-_OVERLAP:]
        start = first * FRAMING.hop - _OVERLAP
        return max(start, 0), sound[max(-start, 0) : -_OVERLAP]


class Separator:
    """Audio and the counter's sources in, each source's sound out, 0.1 s behind the sources' time.

    A new source starts with the 0.9 s before its first report, so that its first word is whole. The result does not
    depend on how the audio is cut into chunks, nor on how far it runs ahead of the sources.
    """

    def __init__(self, array: MicArray, rate: int, backlog: float | None = None) -> None:
        """Audio that has waited more than `backlog` seconds for its sources is dropped."""
        self.array = array
        self._stft = Stft(FRAMING, rate, array.mics)
        self._samples = 0
        most_frames = None if backlog is None else round(backlog / FRAMING.block_seconds)
        self._waiting: deque[tuple[int, np.ndarray]] = deque(maxlen=most_frames)
        self._next_frame = 0
        self._liveness = Liveness(array.mics, FRAMING.block_seconds)
        self._live = np.ones(array.mics, bool)
        self._used = _spread_out(array.positions, self._live)
        self._soundfield = Soundfield(array.subset(self._used))
        self._tracks: dict[int, _Track] = {}

    @property
    def heard(self) -> float:
        """Seconds of the stream so far. Give `process` a block once this has reached the block's time."""
        return self._samples / self._stft.rate

    def hear(self, audio: np.ndarray) -> None:
        """Take (samples, channels) at full scale 1."""
        spectra = self._stft.process(self.array.select(audio))
        self._samples += len(audio)
        self._waiting.extend(enumerate(spectra.values, spectra.first_sample // FRAMING.hop))

    def skip(self, samples: int) -> None:
        """That much audio was lost."""
        self._stft.skip(samples)
        self._samples += samples

    def process(self, sources: DoaBlock, rotation: np.ndarray | None = None) -> list[Voice]:
        """The sound up to this block. `rotation` is the counter's, where it reports in a fixed frame."""
        self._take(sources, np.eye(3) if rotation is None else rotation)
        return self._advance(round(sources.time * RATE) // FRAMING.hop, sources.time)

    def finish(self) -> list[Voice]:
        """The stream has ended: the rest of each source that was still sounding."""
        end, time = round(self.heard * RATE), self._next_frame * FRAMING.hop / RATE
        silence = self._stft.process(np.zeros((FRAMING.frame * self._stft.rate // RATE + 1, self.array.mics)))
        self._waiting.extend(enumerate(silence.values, silence.first_sample // FRAMING.hop))
        voices = self._advance(self._waiting[-1][0] + 1, time)
        return [Voice(v.id, v.first_sample, v.samples[: end - v.first_sample]) for v in voices if v.first_sample < end]

    def _take(self, sources: DoaBlock, rotation: np.ndarray) -> None:
        doas = sources.doas[np.isfinite(sources.doas["azimuth"] + sources.doas["elevation"])]
        doas = doas[np.argsort(-doas["confidence"], kind="stable")[:MOST_SOURCES]]
        ids = doas["id"].tolist()
        for source, direction in zip(ids, unit_vectors(doas["azimuth"], doas["elevation"]), strict=True):
            if source not in self._tracks:
                self._tracks[source] = _Track(self._talker_at(direction, rotation, ids), direction, sources.time)
            self._tracks[source].direction, self._tracks[source].reported = direction, sources.time
        latest = sorted(self._tracks.items(), key=lambda item: -item[1].reported)[:MOST_SOURCES]
        self._tracks = {source: track for source, track in latest if sources.time - track.reported < _REMEMBERED}
        for track in self._tracks.values():
            self._soundfield.follow(track.talker, track.direction @ rotation)

    def _talker_at(self, direction: np.ndarray, rotation: np.ndarray, reported: list[int]) -> Talker:
        """A new id takes over from a silent one in the same place: two models would split the sound between them."""
        for source, track in self._tracks.items():
            if source not in reported and track.direction @ direction > _SAME_PLACE:
                return self._tracks.pop(source).talker
        return self._soundfield.new_talker(direction @ rotation)

    def _advance(self, end_frame: int, time: float) -> list[Voice]:
        voices = []
        while self._waiting and self._waiting[0][0] < end_frame:
            spectra = self._next_frames(end_frame)
            signals = self._soundfield.step(spectra, [track.talker for track in self._tracks.values()])
            for (source, track), signal in zip(self._tracks.items(), signals, strict=True):
                if time - track.reported < _HANGOVER + 1e-6:
                    voices.append(Voice(source, *track.synthesize(signal, self._next_frame)))
        return [voice for voice in voices if len(voice.samples)]

    def _next_frames(self, end_frame: int) -> np.ndarray:
        """(frames, used mics, bins): one step's worth, with no gap among them."""
        if self._waiting[0][0] != self._next_frame:
            self._soundfield.interrupt()
            self._next_frame = self._waiting[0][0]
        frames: list[np.ndarray] = []
        while len(frames) < _STEP and self._waiting and self._waiting[0][0] == self._next_frame < end_frame:
            frames.append(self._waiting.popleft()[1])
            self._next_frame += 1
        spectra = np.array(frames)
        *_, (live, _) = self._liveness.runs(spectra[:, None])
        if (live != self._live).any():  # a filter would lean on a dead microphone, as the one that hears least noise
            self._live, self._used = live, _spread_out(self.array.positions, live)
            self._soundfield = Soundfield(self.array.subset(self._used))
            for track in self._tracks.values():
                track.talker = self._soundfield.new_talker(track.talker.direction)
        return spectra[:, self._used]


def _spread_out(positions: np.ndarray, live: np.ndarray) -> np.ndarray:
    """The indices of at most `MOST_MICS` live microphones, each next one the farthest from those before."""
    room, chosen = np.where(live, np.inf, -1), []
    for _ in range(min(MOST_MICS, int(live.sum()))):
        chosen.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(positions - positions[chosen[-1]], axis=1))
    return np.sort(chosen)


def separate(playback: Playback) -> Iterator[tuple[DoaBlock, list[Voice]]]:
    """Each block of a recording's sources, with their sound. An empty last block brings what was left."""
    separator = Separator(playback.pipeline.array, playback.recording.rate)
    for step in playback:
        if step.chunk.lost:
            separator.skip(step.chunk.lost)
        separator.hear(step.chunk.audio)
        for sources in step.sources:
            yield sources, separator.process(sources)
    yield DoaBlock(separator.heard, 0.0, np.zeros(0, DOA)), separator.finish()
