"""Audio files and standard input, read a chunk at a time."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from soundloc_ros.audio import wav
from soundloc_ros.audio.pcm import MOST_CHANNELS, PcmDecoder
from soundloc_ros.errors import InputError

STANDARD_INPUT = "-"
_LARGEST_CHUNK = 2**22  # values, whatever rate and channels a header claims
_UNKNOWN_LENGTH = 2**62  # libsndfile reports more than this for a FLAC stream that was never finished


class AudioFile(ExitStack):
    """WAV, FLAC or anything else that libsndfile reads, once from start to end. Use it in a `with` block."""

    name: str
    rate: int  # Hz
    channels: int
    samples: int | None  # of each channel; None where only the end will tell

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        piped = path == STANDARD_INPUT
        self.name = "standard input" if piped else str(path)
        with ExitStack() as opened:
            try:
                self._stream = opened.enter_context(
                    open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)
                )
            except OSError as error:
                raise InputError(f"cannot read {self.name}: {error.strerror}") from error
            if self._stream.isatty():
                raise InputError(f"{self.name} is a terminal: pipe audio into it, or name a file")
            start = bytearray()
            self._header = wav.read_header(self._stream, start)
            if self._header:
                self.rate, self.channels = self._header.rate, self._header.channels
            else:
                self._open_with_libsndfile(bytes(start), opened)
            if self.channels > MOST_CHANNELS or not self.rate:
                raise InputError(
                    f"{self.name} has {self.channels} channels at {self.rate} Hz; the limit is {MOST_CHANNELS} channels"
                )
            if self._header:
                self._open_wav(self._header)
            self.push(opened.pop_all())

    def chunks(self, seconds: float = 1.0) -> Iterator[np.ndarray]:
        """(samples, channels) float32 at full scale 1, each at most this long. A pipe gives what it has at once."""
        samples = min(max(round(seconds * self.rate), 1), _LARGEST_CHUNK // self.channels)
        if self._header:
            return filter(len, map(self._decoder.decode, self._wav_bytes(samples * self._decoder.frame_bytes)))
        return self._decoded_by_libsndfile(samples)

    def _open_wav(self, header: wav.WavHeader) -> None:
        self._decoder = PcmDecoder(header.sample_format, header.channels)
        self._data_bytes, self.samples = header.data_bytes, None
        if self._stream.seekable():
            self._data_bytes = wav.stored_bytes(self._stream, header.data_bytes)
            self.samples = self._data_bytes // self._decoder.frame_bytes

    def _wav_bytes(self, size: int) -> Iterator[bytes]:
        read = self._stream.read if self._stream.seekable() else self._stream.read1
        left = self._data_bytes
        while data := read(min(size, left)):
            left -= len(data)
            yield data
        if self.samples is None and not wav.is_trailer(following := self._stream.read(9), self._data_bytes):
            yield following
            yield from iter(lambda: read(size), b"")

    def _open_with_libsndfile(self, start: bytes, opened: ExitStack) -> None:
        import soundfile

        class Forwards(soundfile.SoundFile):
            def seekable(self) -> bool:
                return False  # or each read ends in a seek, which is slow in FLAC and fails in an unfinished one

        if not start:
            raise InputError(f"{self.name} is empty")
        source: io.BufferedIOBase = self._stream
        if not source.seekable():
            if start[:4] not in (b"fLaC", b"RIFF"):
                raise InputError(f"{self.name} is not WAV or FLAC audio")
            source = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - libsndfile has to seek
            source.write(start)
            shutil.copyfileobj(self._stream, source)
            source.flush()
        unbuffered = opened.enter_context(io.FileIO(source.fileno(), closefd=False))
        unbuffered.seek(0)
        try:
            self._sound = opened.enter_context(Forwards(unbuffered))
        except soundfile.LibsndfileError as error:
            raise InputError(f"cannot read {self.name} as WAV or FLAC audio: {error.error_string}") from error
        self.rate, self.channels = self._sound.samplerate, self._sound.channels
        self.samples = self._sound.frames if self._sound.frames < _UNKNOWN_LENGTH else None

    def _decoded_by_libsndfile(self, samples: int) -> Iterator[np.ndarray]:
        import soundfile

        done, damaged = 0, False
        try:
            while len(chunk := self._sound.read(samples, "float32", always_2d=True)):
                done += len(chunk)
                yield chunk
        except soundfile.LibsndfileError:
            damaged = True
        if damaged or (self._sound.format == "FLAC" and done < (self.samples or 0)):
            raise InputError(f"{self.name} is damaged or cut short after {done / self.rate:.1f} s")


def read_audio(path: str | Path, longest: float = 600.0) -> tuple[np.ndarray, int]:
    """A whole short file, of at most `longest` seconds: (samples, channels) float32, and its rate."""
    with AudioFile(path) as file:
        chunks, samples = [np.empty((0, file.channels), np.float32)], 0
        for chunk in file.chunks():
            chunks.append(chunk)
            samples += len(chunk)
            if max(samples, file.samples or 0) > longest * file.rate:
                raise InputError(f"{file.name} is longer than the limit of {longest:g} s")
        return np.concatenate(chunks), file.rate
