"""Between the core's classes and our messages. Reading checks what it reads, as anyone may publish."""

import array
from operator import attrgetter

import numpy as np
from builtin_interfaces.msg import Duration, Time
from std_msgs.msg import Header

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.doa import DOA, DoaBlock
from soundloc_ros.errors import InputError
from soundloc_ros.msg import Doa, DoaArray
from soundloc_ros.msg import Spectra as SpectraMessage
from soundloc_ros.stft import Spectra

MOST_DOAS = 4096  # in one message
_LONGEST_BLOCK = 60 * SECOND
_LOUDEST = 1e12
_FIELDS = tuple(DOA.names or ())
_fields_of = attrgetter(*_FIELDS)
_RANGES = {
    "azimuth": (-6.3, 6.3),
    "elevation": (-1.58, 1.58),
    "azimuth_std": (1e-5, 100),
    "elevation_std": (1e-5, 100),
    "confidence": (0, 1.001),
    "support": (0, 1e5),
    "level": (-np.inf, 250),
    "frequency": (0, 1e5),
}
_LEAST, _MOST = np.array([_RANGES[field] for field in _FIELDS[1:]]).T


def nanoseconds(time: Time | Duration) -> int:
    return time.sec * SECOND + time.nanosec


def header(stamp_ns: int, frame_id: str) -> Header:
    sec, nanosec = divmod(min(max(stamp_ns, 0), 2**31 * SECOND - 1), SECOND)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def sequence(typecode: str, values: np.ndarray) -> array.array:
    """The one form that a message takes without checking each element."""
    return array.array(typecode, values.tobytes())


def spectra_message(spectra: Spectra, stamp_ns: int, frame_id: str) -> SpectraMessage:
    _, mics, bins = spectra.values.shape
    return SpectraMessage(
        header=header(stamp_ns, frame_id),
        frame=spectra.frame,
        hop=spectra.hop,
        first_sample=spectra.first_sample,
        first_bin=spectra.first_bin,
        bins=bins,
        mics=mics,
        values=sequence("f", spectra.values),
    )


def read_spectra(message: SpectraMessage) -> Spectra:
    parts, frame_size = np.frombuffer(message.values, np.float32), 2 * message.mics * message.bins
    if not len(parts) or not frame_size or len(parts) % frame_size:
        raise InputError(f"{len(parts)} values are not whole frames of {message.mics} x {message.bins} bins")
    if not -_LOUDEST < parts.min() <= parts.max() < _LOUDEST:
        raise InputError("the spectra hold numbers that are huge or not finite")
    values = parts.view(np.complex64).reshape(-1, message.mics, message.bins)
    return Spectra(message.frame, message.hop, message.first_bin, message.first_sample, values)


def doa_message(block: DoaBlock, stamp_ns: int, frame_id: str) -> DoaArray:
    sec, nanosec = divmod(round(block.duration * SECOND), SECOND)
    return DoaArray(
        header=header(stamp_ns, frame_id),
        duration=Duration(sec=sec, nanosec=nanosec),
        doas=[Doa(**dict(zip(_FIELDS, row, strict=True))) for row in block.doas.tolist()],
    )


def times(message: DoaArray) -> tuple[int, int]:
    """Its stamp and its duration, in ns."""
    return nanoseconds(message.header.stamp), nanoseconds(message.duration)


def read_doas(message: DoaArray) -> np.ndarray:
    """(count,) of DOA."""
    if not 0 < nanoseconds(message.duration) <= _LONGEST_BLOCK:
        raise InputError("the duration of a DoaArray must be above 0 and at most 60 s")
    if len(message.doas) > MOST_DOAS:
        raise InputError(f"a DoaArray holds {len(message.doas)} directions; the limit is {MOST_DOAS}")
    doas = np.array([_fields_of(doa) for doa in message.doas], DOA)
    values = doas.view(np.float32).reshape(-1, len(_FIELDS))[:, 1:]
    in_range = ((values >= _LEAST) & (values <= _MOST)).all(axis=0)
    if not in_range.all():
        raise InputError(f"a Doa's {_FIELDS[1 + in_range.argmin()]} is out of range, or not a number")
    return doas
