"""HARK's transfer functions: a zip of source positions, and a matrix of microphones by bins for each."""

import lzma
import struct
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from soundloc_ros.arrays.impulse_responses import direct_part
from soundloc_ros.arrays.measured import Responses, check_size
from soundloc_ros.errors import InputError

_ROOT = "transferFunction/"
_MATRIX_HEADER = struct.Struct("<32s32s3i")  # version, type, dimensions, microphones, bins
_LARGEST_XML = 8 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ElementTree.ParseError, struct.error)


def read_hark(path: Path) -> Responses:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive)
    except InputError:
        raise
    except (*_DAMAGE, LookupError, ValueError) as error:
        raise InputError(f"it is not a HARK transfer function, or is damaged ({error})") from error


def _read(archive: zipfile.ZipFile) -> Responses:
    check_size(0, sum(member.file_size for member in archive.infolist()))
    if archive.getinfo(_ROOT + "source.xml").file_size > _LARGEST_XML:
        raise InputError(f"its source.xml unpacks to more than the limit of {_LARGEST_XML >> 20} MiB")
    sources = ElementTree.fromstring(_unpacked(archive, _ROOT + "source.xml"))
    if any(group.get("coordinate", "cartesian") != "cartesian" for group in sources.iter("positions")):
        raise InputError("its source positions are not cartesian: convert them with HARKTOOL")
    places = {int(at.attrib["id"]): [float(at.attrib[axis]) for axis in "xyz"] for at in sources.iter("position")}
    check_size(len(places), 0)
    rate = float(sources.findtext("config/samplingRate") or 16000)

    direct = any(name.startswith(_ROOT + "localization/tf") for name in archive.namelist())
    folder = "localization" if direct else "separation"
    spectra = np.stack([_matrix(_unpacked(archive, f"{_ROOT}{folder}/tf{number:05d}.mat")) for number in places])
    # The matrices for separation are conjugated, and hold the early reflections too.
    with np.errstate(all="ignore"):
        responses = [_centred(np.fft.irfft(spectrum if direct else spectrum.conj())) for spectrum in spectra]
        responses = responses if direct else [direct_part(response, rate) for response in responses]
    return Responses(np.array(list(places.values())), np.array(responses), rate)


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive states, whatever the member inflates to."""
    member = archive.getinfo(name)
    with archive.open(member) as file:
        return file.read(member.file_size)


def _matrix(data: bytes) -> np.ndarray:
    _, kind, _, mics, bins = _MATRIX_HEADER.unpack_from(data)
    if not kind.startswith(b"complex") or mics < 1 or bins < 2:
        raise ValueError("a matrix is not of complex microphones by bins")
    return np.frombuffer(data, "<c8", offset=_MATRIX_HEADER.size).reshape(mics, bins)


def _centred(response: np.ndarray) -> np.ndarray:
    """An inverse FFT is circular: bring what wrapped round back beside the peak."""
    return np.roll(response, response.shape[1] // 2 - abs(response).max(axis=0).argmax(), axis=1)
