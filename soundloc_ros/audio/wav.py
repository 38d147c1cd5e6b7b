"""Where a WAV file's samples are.

libsndfile trusts the length in the header. A recorder that was killed, or that writes to a pipe, never corrects it,
and the audio beyond it would be dropped without a word.
"""

import io
import struct
from dataclasses import dataclass

_LONGEST_HEADER = 16 * 2**20
_EXTENSIBLE = 0xFFFE
_SAMPLE_FORMATS = {(1, 1): "U8", (1, 2): "S16LE", (1, 3): "S24LE", (1, 4): "S32LE", (3, 4): "F32LE", (3, 8): "F64LE"}


@dataclass(frozen=True)
class WavHeader:
    sample_format: str
    channels: int
    rate: int
    data_bytes: int  # as declared


def read_header(stream: io.BufferedReader, consumed: bytearray) -> WavHeader | None:
    """Read up to the first sample, keeping the bytes in `consumed`. None for anything but a WAV of plain PCM."""

    def take(size: int) -> bytes:
        data = stream.read(size) if len(consumed) + size <= _LONGEST_HEADER else b""
        consumed.extend(data)
        return data

    magic = take(12)
    if magic[:4] not in (b"RIFF", b"RF64", b"BW64") or magic[8:] != b"WAVE":
        return None
    chunks: dict[bytes, bytes] = {}
    try:
        while True:
            name, size = struct.unpack("<4sI", take(8))
            if name == b"data":
                break
            if not _is_name(name):
                return None
            chunks[name] = take(size + size % 2)
        coding, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", chunks[b"fmt "])
        if coding == _EXTENSIBLE:
            (coding,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
        if b"ds64" in chunks:
            (size,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
        return WavHeader(_SAMPLE_FORMATS[coding, frame_bytes / channels], channels, rate, size)
    except (struct.error, KeyError, ZeroDivisionError):
        return None


def stored_bytes(stream: io.BufferedReader, declared: int) -> int:
    """How many bytes of samples follow in a file: those declared if metadata comes next, and otherwise all."""
    start = stream.tell()
    left = stream.seek(0, io.SEEK_END) - start
    stream.seek(start + min(declared, left))
    following = stream.read(9)
    stream.seek(start)
    return declared if is_trailer(following, declared, left - declared) else left


def is_trailer(following: bytes, declared: int, left: int = _LONGEST_HEADER) -> bool:
    """Whether the nine bytes after the declared samples start metadata, of at most `left` bytes, or are padding."""
    if declared % 2 and following == b"\0":
        return True
    for chunk in (following, following[declared % 2 :]):
        fits = len(chunk) >= 8 and _is_name(chunk[:4]) and int.from_bytes(chunk[4:8], "little") <= left
        if fits or chunk[:4] in (b"ID3\3", b"ID3\4") or chunk.startswith(b"TAG"):  # taggers append these too
            return True
    return False


def _is_name(name: bytes) -> bool:
    return all(32 <= letter < 127 for letter in name)
