"""SOFA (AES69) files of impulse responses. The listener is the array, and its receivers are the microphones."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from soundloc_ros.arrays.impulse_responses import direct_part
from soundloc_ros.arrays.measured import Responses, check_size
from soundloc_ros.doa import angles, unit_vectors
from soundloc_ros.errors import InputError
from soundloc_ros.extras import needs
from soundloc_ros.output import whole

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable.{:10d}"  # netCDF-4's own words


def read_sofa(path: Path) -> Responses:
    """Any convention of data type FIR. Unless the room is a free field, only the direct sound is kept."""
    with needs("sofa"):
        import h5py
    with path.open("rb") as stream:
        try:
            with h5py.File(stream) as file, np.errstate(all="ignore"):
                return _read(file)
        except InputError:
            raise
        except (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError) as error:
            raise InputError(f"it is not a SOFA file of impulse responses, or is damaged ({error})") from error


def write_sofa(path: Path, responses: Responses, positions: np.ndarray, overwrite: bool = False) -> None:
    """In the GeneralFIR convention. `positions` (mics, 3) are the microphones'."""
    with needs("sofa"):
        import h5py
    cartesian = {"Type": "cartesian", "Units": "metre"}
    sources = np.column_stack([*np.degrees(angles(responses.directions)), np.linalg.norm(responses.directions, axis=1)])
    variables = {
        "ListenerPosition": ("IC", np.zeros((1, 3)), cartesian),
        "ReceiverPosition": ("RC", positions, cartesian),
        "SourcePosition": ("MC", sources, {"Type": "spherical", "Units": "degree, degree, metre"}),
        "EmitterPosition": ("ECI", np.zeros((1, 3, 1)), cartesian),
        "Data.IR": ("MRN", responses.impulse_responses, {}),
        "Data.SamplingRate": ("I", np.array([responses.rate]), {"Units": "hertz"}),
        "Data.Delay": ("IR", np.zeros((1, len(positions))), {}),
    }
    now = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M:%S")
    about = {
        "Conventions": "SOFA",
        "Version": "2.1",
        "SOFAConventions": "GeneralFIR",
        "SOFAConventionsVersion": "1.0",
        "DataType": "FIR",
        "RoomType": "free field",
        "Title": "The direct sound at a microphone array",
        "APIName": "soundloc_ros",
        "APIVersion": "1",
        "License": "No license provided, ask the author for permission",
        "DateCreated": now,
        "DateModified": now,
    } | dict.fromkeys(("AuthorContact", "Organization", "Comment"), "")
    with whole(path, overwrite) as draft, draft.open("w+b") as stream, h5py.File(stream, "w", track_order=True) as file:
        file.attrs.update({name: np.bytes_(text) for name, text in about.items()})
        for dimension, size in zip("MRNICE", (*responses.impulse_responses.shape, 1, 3, 1), strict=True):
            file.create_dataset(dimension, (size,), "f4").make_scale(_BARE_DIMENSION.format(size))
        for name, (dimensions, values, attributes) in variables.items():
            variable = file.create_dataset(name, data=values, dtype="f8")
            variable.attrs.update({key: np.bytes_(text) for key, text in attributes.items()})
            for axis, dimension in zip(variable.dims, dimensions, strict=True):
                axis.attach_scale(file[dimension])


def _read(file: Any) -> Responses:
    if not (kind := _text(file, "DataType")).startswith("FIR"):
        raise InputError(f"its data type is {kind or 'not stated'}, and only impulse responses (FIR) can be read")
    count, mics, taps, *emitters = file["Data.IR"].shape
    if emitters not in ([], [1]):
        raise InputError("it has several emitters for each source; save one as FIR")
    rates, delays = _numbers(file["Data.SamplingRate"]), _numbers(file["Data.Delay"])
    if np.ptp(rates):
        raise InputError("its responses differ in their sample rate")
    delays = np.broadcast_to(delays.reshape(-1, mics), (count, mics))
    spread = int(np.ceil(np.ptp(delays, axis=1).max()))
    check_size(count, 4 * count * mics * (taps + spread))
    responses, rate = _numbers(file["Data.IR"], np.float32).reshape(count, mics, taps), float(rates.flat[0])
    directions = _directions(file, count)
    if spread:
        responses = np.array([_delayed(*pair, taps + spread) for pair in zip(responses, delays, strict=True)])
    whole_responses = Responses(directions, responses, rate)
    if _text(file, "RoomType").lower() == "free field":
        return whole_responses
    return Responses(directions, np.array([direct_part(response, rate) for response in responses]), rate)


def _directions(file: Any, count: int) -> np.ndarray:
    """(count, 3), in the listener's own axes: it is often the listener that was turned, and not the source."""
    source = _vectors(file, "SourcePosition", count, None) - _vectors(file, "ListenerPosition", count, (0, 0, 0))
    forward = _vectors(file, "ListenerView", count, (1, 0, 0))
    left = np.cross(_vectors(file, "ListenerUp", count, (0, 0, 1), typed_as="ListenerView"), forward)
    axes = np.stack([forward, left, np.cross(forward, left)], axis=1)
    return np.einsum("mij,mj->mi", axes / np.linalg.norm(axes, axis=2, keepdims=True), source)


def _vectors(file: Any, name: str, count: int, default: tuple[int, ...] | None, typed_as: str = "") -> np.ndarray:
    if default and name not in file:
        return np.broadcast_to(default, (count, 3))
    values = np.broadcast_to(_numbers(file[name]).reshape(-1, 3), (count, 3))
    if (_text(file[name], "Type") or _text(file.get(typed_as or name, file[name]), "Type")).lower() == "spherical":
        return unit_vectors(*np.radians(values[:, :2].T)) * values[:, 2:]
    return values


def _numbers(variable: Any, dtype: type = np.float64) -> np.ndarray:
    if variable.external or variable.is_virtual:
        raise InputError("it keeps its data in other files")
    check_size(0, np.dtype(dtype).itemsize * max(variable.size, np.prod(variable.chunks or 0, dtype=float)))
    return variable.astype(dtype)[()]


def _text(owner: Any, name: str) -> str:
    value = owner.attrs.get(name, "")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def _delayed(response: np.ndarray, delays: np.ndarray, taps: int) -> np.ndarray:
    """Each microphone's response, later by its share of `Data.Delay`, which may be a fraction of a sample."""
    turns = np.outer(delays - delays.min(), np.fft.rfftfreq(taps))
    return np.fft.irfft(np.fft.rfft(response, taps) * np.exp(-2j * np.pi * turns), taps).astype(np.float32)
