import io
import os
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from soundloc_ros.audio.files import AudioFile, read_audio
from soundloc_ros.errors import InputError

AUDIO = (np.random.default_rng(0).integers(-128, 128, (2001, 3)) / 128).astype(np.float32)
KINDS = [
    *[(container, f"PCM_{bits}") for container in ("WAV", "WAVEX", "RF64") for bits in ("U8", 16, 24, 32)],
    *[(container, subtype) for container in ("WAV", "WAVEX", "RF64") for subtype in ("FLOAT", "DOUBLE")],
    ("FLAC", "PCM_16"),
    ("FLAC", "PCM_24"),
]
METADATA = b"LIST" + struct.pack("<I", 14) + b"INFOINAM\2\0\0\0a\0"


def encoded(container="WAV", subtype="PCM_16", audio=AUDIO):
    file = io.BytesIO()
    soundfile.write(file, audio, 16000, subtype, format=container)
    return file.getvalue()


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path):
    """Reads bytes back from a file or a pipe with an awkward name."""
    path = tmp_path / "l'été -à Zürich 2.WAV"

    def write(data):
        with suppress(BrokenPipeError):
            path.write_bytes(data)

    def through(data):
        if request.param == "file":
            write(data)
        else:
            os.mkfifo(path)
            threading.Thread(target=write, args=(data,), daemon=True).start()
        return read_audio(path)[0]

    return through


@pytest.mark.parametrize(("container", "subtype"), KINDS)
def test_each_kind_gives_the_same_samples(read, container, subtype):
    np.testing.assert_array_equal(read(encoded(container, subtype)), AUDIO)


@pytest.mark.parametrize("declared", [0, 600, 0x7FFFFFFF, 0xFFFFFFFF])
def test_an_unfinished_header_loses_nothing(read, declared):
    data = bytearray(encoded())
    data[4:8], data[40:44] = struct.pack("<I", min(declared + 36, 0xFFFFFFFF)), struct.pack("<I", declared)
    np.testing.assert_array_equal(read(data + b"\1\2\3"), AUDIO)  # and it was killed inside a sample


def test_an_unfinished_flac_loses_nothing(read):
    data = bytearray(encoded("FLAC"))
    data[22:42] = bytes(20)  # the length and the checksum
    np.testing.assert_array_equal(read(data), AUDIO)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_U8"])
@pytest.mark.parametrize("trailer", [METADATA, b"ID3\3" + bytes(50), b"TAG" + b"a title".ljust(125)])
def test_metadata_is_not_taken_for_sound(read, subtype, trailer):
    data = encoded("WAV", subtype)
    np.testing.assert_array_equal(read(data[:12] + b"odd \1\0\0\0x\0" + data[12:] + trailer), AUDIO)


def test_other_codings_are_decoded(read):
    np.testing.assert_allclose(read(encoded("WAV", "ULAW", AUDIO / 2)), AUDIO / 2, atol=0.02)


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "is empty"), (b"x: [1, 2]\n" * 9, "audio"), (encoded()[:30], "audio")]
)
def test_what_is_not_audio_is_named(read, data, cause):
    with pytest.raises(InputError, match=f"Zürich.* {cause}"):
        read(data)


def test_a_damaged_flac_says_so(read):
    data = encoded("FLAC", audio=np.tile(AUDIO, (20, 1)))
    with pytest.raises(InputError, match="damaged or cut short"):
        read(data[: len(data) // 2])


def test_the_length_is_known_before_reading(tmp_path):
    (tmp_path / "a.wav").write_bytes(encoded())
    with AudioFile(tmp_path / "a.wav") as file:
        assert (file.rate, file.channels, file.samples) == (16000, 3, 2001)
        assert [len(chunk) for chunk in file.chunks(0.05)] == [800, 800, 401]
    with pytest.raises(InputError, match=r"limit of 0\.1 s"):
        read_audio(tmp_path / "a.wav", longest=0.1)


def test_too_many_channels_are_refused(read):
    with pytest.raises(InputError, match="limit is 255 channels"):
        read(encoded(audio=np.zeros((2, 256))))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(KINDS), st.dictionaries(st.integers(0, 110), st.integers(0, 255), max_size=4), st.integers(0, 900)
)
def test_a_damaged_header_gives_samples_or_one_line(tmp_path_factory, kind, damage, length):
    data = bytearray(encoded(*kind, AUDIO[:100]))
    for place, value in damage.items():
        data[place] = value
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data[:length])
    try:
        audio, rate = read_audio(path)
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
    else:
        assert rate > 0 and audio.ndim == 2 and audio.dtype == np.float32
