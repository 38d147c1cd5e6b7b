"""Interleaved PCM, in the formats that GStreamer names and audio_common sends."""

import re

import numpy as np

from soundloc_ros.errors import InputError

MOST_CHANNELS = 255  # what `AudioInfo` can state
ENCODED_FORMATS = ("S16LE", "S24LE", "S32LE", "F32LE")
_NAME = re.compile(r"[SU]8|(?:[SU](?:16|18|20|24|24_32|32)|F32|F64)[LB]E")


class PcmDecoder:
    """Bytes to samples. A chunk may end anywhere, even inside a sample."""

    def __init__(self, sample_format: str, channels: int) -> None:
        if not _NAME.fullmatch(sample_format):
            raise InputError(f"{sample_format!r} is not a PCM format: set audio_capture's `sample_format` to S16LE")
        if not 1 <= channels <= MOST_CHANNELS:
            raise InputError(f"audio must have 1 to {MOST_CHANNELS} channels, not {channels}")
        self.channels = channels
        sizes = [int(number) for number in re.findall(r"\d+", sample_format)]
        self._kind, self._bits, self._width = sample_format[0], sizes[0], -(-sizes[-1] // 8)
        self._order = ">" if sample_format.endswith("BE") else "<"
        self.frame_bytes = self._width * channels  # of one sample of every channel
        self._partial = b""

    @classmethod
    def from_info(cls, coding_format: str, sample_format: str, channels: int) -> "PcmDecoder":
        """From the fields of an `AudioInfo`. The message names each setting of audio_capture that has to change."""
        faults = []
        if coding_format.lower() not in ("wave", "wav", "pcm", "raw"):
            faults.append((f"coded as {coding_format or 'nothing known'}", "`format` to wave"))
        if channels == 1:
            faults.append(("mono", "`channels` to the number that the device has"))
        if faults:
            found, wanted = zip(*faults, strict=True)
            raise InputError(f"the audio is {' and '.join(found)}: set audio_capture's {' and '.join(wanted)}")
        return cls(sample_format.upper(), channels)

    def decode(self, data: bytes | memoryview | np.ndarray) -> np.ndarray:
        """Any buffer of bytes to (samples, channels) float32 at full scale 1."""
        raw = np.frombuffer(self._partial + bytes(data) if self._partial else data, np.uint8)
        whole = len(raw) - len(raw) % self.frame_bytes
        self._partial = raw[whole:].tobytes()
        return self._floats(raw[:whole]).reshape(-1, self.channels)

    def _floats(self, raw: np.ndarray) -> np.ndarray:
        if self._kind == "F":
            with np.errstate(over="ignore", invalid="ignore"):
                return raw.view(f"{self._order}f{self._width}").astype(np.float32)
        if self._width == 3:
            padded = np.zeros((len(raw) // 3, 4), np.uint8)
            padded[:, slice(0, 3) if self._order == "<" else slice(1, 4)] = raw.reshape(-1, 3)
            words = padded.reshape(-1).view(f"{self._order}i4")
        else:
            words = raw.view(f"{self._order}i{self._width}")
        word_bits = 8 * words.itemsize
        if self._bits < word_bits:
            words = words << (word_bits - self._bits)
        if self._kind == "U":
            words = words ^ np.iinfo(words.dtype).min
        samples = words.astype(np.float32)
        samples *= np.float32(2.0 ** (1 - word_bits))
        return samples


def encode(audio: np.ndarray, sample_format: str) -> bytes:
    """(samples, channels) at full scale 1, as one of `ENCODED_FORMATS`. Integers are rounded and clipped."""
    if sample_format not in ENCODED_FORMATS:
        raise InputError(f"the sample format must be one of {', '.join(ENCODED_FORMATS)}, not {sample_format!r}")
    if sample_format == "F32LE":
        return audio.astype("<f4").tobytes()
    bits = int(sample_format[1:3])
    scale = 2.0 ** (bits - 1)
    words = np.rint(np.nan_to_num(audio).clip(-1, 1).astype(np.float64) * scale).clip(max=scale - 1)
    return words.astype("<i4", order="C").view(np.uint8).reshape(-1, 4)[:, : bits // 8].tobytes()
