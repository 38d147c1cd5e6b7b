"""Impulse responses that were measured in a room: a folder of them, and their direct sound."""

import re
from pathlib import Path

import numpy as np

from soundloc_ros.arrays.measured import Responses, check_size
from soundloc_ros.audio.files import AudioFile
from soundloc_ros.doa import unit_vectors
from soundloc_ros.errors import InputError

_NUMBER = r"[_ ]?([-+]?\d+(?:\.\d+)?)"
_NAME = re.compile(rf"(?:.*[-_ ])?az{_NUMBER}(?:[-_ ]?el{_NUMBER})?", re.IGNORECASE)
_RISE, _EARLY, _LATE, _FALL = 1e-3, 1e-3, 2e-3, 1e-3  # s: the window is flat from _EARLY before an onset to _LATE after
_LATEST = 3e-3  # s from the first microphone's onset to the last one's: sound crosses a metre
_ONSET = 0.3  # of a response's peak, which may be an echo


def direct_part(response: np.ndarray, rate: float) -> np.ndarray:
    """(mics, taps) to the few milliseconds of direct sound, with the delays between the microphones kept."""
    size = abs(response - np.median(response, axis=1, keepdims=True))
    first = (size.max(axis=0) >= _ONSET * size.max()).argmax()
    before, after = round((_RISE + _EARLY) * rate), round((_LATEST + _LATE + _FALL) * rate)
    cut, size = (
        np.pad(whole, ((0, 0), (before, after)))[:, first : first + before + after] for whole in (response, size)
    )
    arrival = size[:, : before + round(_LATEST * rate)]
    onsets = (arrival >= _ONSET * arrival.max(axis=1, keepdims=True)).argmax(axis=1)
    since = (np.arange(before + after) - onsets[:, None]) / rate
    ramp = np.interp(since, [-_RISE - _EARLY, -_EARLY, _LATE, _LATE + _FALL], [0, 1, 1, 0])
    return cut * np.sin(ramp * np.pi / 2) ** 2


def read_folder(folder: Path, channels: tuple[int, ...] | None = None) -> Responses:
    """One file for each direction, named in degrees as az-30.wav or az120_el15.flac.

    A file has a channel for each microphone, or else the device's own, of which `channels` are the microphones.
    """
    paths = audio_files(folder)
    check_size(len(paths), 0)
    directions = np.array([named_direction(path) for path in paths])
    parts, layouts, unpacked = [], {}, 0
    for path in paths:
        with AudioFile(path) as file:
            layouts[f"{file.channels} channels at {file.rate} Hz"] = path.name
            if len(layouts) > 1:
                raise InputError(", but ".join(f"{name} has {layout}" for layout, name in layouts.items()))
            chunks = []
            check_size(0, unpacked + 4 * file.channels * (file.samples or 0))
            for chunk in file.chunks():
                check_size(0, unpacked := unpacked + chunk.nbytes)
                chunks.append(chunk)
        if not any(chunk.any() for chunk in chunks):
            raise InputError(f"{path.name} is silent")
        response = np.concatenate(chunks).T
        if channels and len(response) > max(len(channels), *channels):
            response = response[list(channels)]
        parts.append(direct_part(response, file.rate))
    return Responses(directions, np.array(parts), file.rate)


def audio_files(folder: Path) -> list[Path]:
    paths = sorted(
        path for path in folder.iterdir() if path.suffix.lower() in (".wav", ".flac") and path.name[0] != "."
    )
    if not paths:
        raise InputError("it holds no WAV or FLAC files")
    return paths


def named_direction(path: Path) -> np.ndarray:
    """(3,), from a name such as az120_el15.wav."""
    named = _NAME.fullmatch(path.stem)
    if not named or abs(float(named[2] or 0)) > 90:
        raise InputError(f"{path.name} does not name its direction in degrees, as az-30.wav and az120_el15.wav do")
    return unit_vectors(*np.radians([float(named[1]), float(named[2] or 0)]))
