import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundloc_ros.audio.pcm import ENCODED_FORMATS, PcmDecoder, encode
from soundloc_ros.errors import InputError

# GStreamer's name, without its sign and byte order: bits used, and bytes stored.
SIZES = {"8": (8, 1), "16": (16, 2), "18": (18, 3), "20": (20, 3), "24": (24, 3), "24_32": (24, 4), "32": (32, 4)}
FORMATS = [
    f"{kind}{size}{order}"
    for kind, sizes in (("S", SIZES), ("U", SIZES), ("F", ("32", "64")))
    for size in sizes
    for order in (("",) if size == "8" else ("LE", "BE"))
]


def packed(value, name):
    big = name.endswith("BE")
    if name[0] == "F":
        return struct.pack("<>"[big] + "fd"["64" in name], value)
    bits, width = SIZES[name[1:].rstrip("LBE")]
    number = round((value + (name[0] == "U")) * 2 ** (bits - 1))
    return number.to_bytes(width, "big" if big else "little", signed=name[0] == "S")


@settings(derandomize=True, deadline=None, max_examples=8)
@pytest.mark.parametrize("name", FORMATS)
@given(cuts=st.lists(st.integers(0, 48), max_size=6))
def test_each_format_decodes_however_the_bytes_are_cut(name, cuts):
    audio = np.array([[-1, 0.5], [0, -3 / 128], [127 / 128, 1 / 128]])
    data = b"".join(packed(value, name) for value in audio.flat)
    decoder, cuts = PcmDecoder(name, 2), sorted(cuts)
    chunks = [decoder.decode(data[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert all(chunk.dtype == np.float32 for chunk in chunks)
    np.testing.assert_array_equal(np.concatenate(chunks), audio)


@pytest.mark.parametrize("name", ENCODED_FORMATS)
def test_encoding_inverts_decoding(name):
    audio = np.array([[-1, 0.25, 0], [-0.5, 2**-15, 0.75]], np.float32).T
    assert encode(audio, name) == b"".join(packed(value, name) for value in audio.flatten().tolist())


def test_encoding_clips():
    assert encode(np.array([[1.0, -7.0, np.nan]]), "S16LE") == struct.pack("<3h", 32767, -32768, 0)


@pytest.mark.parametrize(
    ("info", "advice"),
    [
        (("mp3", "S16LE", 1), "`format` to wave and `channels`"),
        (("flac", "S16LE", 8), "`format` to wave$"),
        (("wave", "S16LE", 1), "mono.*`channels`"),
        (("wave", "", 4), "`sample_format`"),
        (("wave", "S16LE", 0), "1 to 255 channels"),
    ],
)
def test_unusable_audio_names_the_setting_to_change(info, advice):
    with pytest.raises(InputError, match=advice):
        PcmDecoder.from_info(*info)
