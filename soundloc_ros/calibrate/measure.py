"""From a folder of recordings at known directions to the array's responses."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.impulse_responses import audio_files, named_direction
from soundloc_ros.arrays.manifolds import phasor
from soundloc_ros.arrays.measured import MeasuredManifold, Responses
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.files import read_audio
from soundloc_ros.calibrate.speech import speech_response
from soundloc_ros.calibrate.sweep import sweep_response
from soundloc_ros.check import channels
from soundloc_ros.doa import angles, wrap
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE

LONGEST = 120.0  # s in one recording

_COMPARED_HZ = np.arange(300.0, 2500, 50)  # low enough for a rough model to be about right
_ASTRAY = np.radians(30)
_MOST_CLIPPED = 1e-3  # of the samples


def measure(
    folder: Path, array: MicArray, sweep: Path | None, advance: Callable[[float], None] = lambda share: None
) -> Responses:
    """The recordings are of `sweep`, or else of speech. `array` gives their channels and a rough geometry."""
    try:
        paths = [path for path in audio_files(folder) if not (sweep and path.samefile(sweep))]
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error
    directions = np.array([named_direction(path) for path in paths]).reshape(-1, 3)
    for first, second in np.argwhere(np.triu(directions @ directions.T > np.cos(np.radians(0.5)), 1))[:1]:
        raise InputError(f"{paths[first].name} and {paths[second].name} name the same direction: keep one")
    if len(paths) < 3:
        raise InputError(f"{folder} has recordings at {len(paths)} direction(s), and a manifold needs at least 3")
    played = _read_sweep(sweep) if sweep else None

    measured = []
    for path in paths:
        audio, rate = read_audio(path, LONGEST)
        try:
            audio = _sound(np.nan_to_num(array.select(audio), nan=0, posinf=0, neginf=0), rate, array)
            measured.append(sweep_response(audio, rate, *played) if played else speech_response(audio, rate))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        advance(len(measured) / len(paths))
    responses = Responses(directions, np.array(measured), RATE)
    _check_names(responses, array, [path.name for path in paths])
    return responses


def calibrated(array: MicArray, responses: Responses) -> MicArray:
    return MicArray(array.positions, MeasuredManifold.of(responses, array.positions), array.channels)


def model_errors(responses: Responses, array: MicArray) -> np.ndarray:
    """(measurements,), rad: how far from its true azimuth the array's model puts each response."""
    grid = Grid.of(array, 2.0, 15.0).directions
    model = array.manifold.response(grid, _COMPARED_HZ)
    taps = np.arange(responses.impulse_responses.shape[2]) / responses.rate
    spectra = responses.impulse_responses @ phasor(-2 * np.pi * np.outer(taps, _COMPARED_HZ))
    scores = sum(
        abs(_unit(spectra[..., index]).conj() @ _unit(model[index]).T) ** 2 for index in range(len(_COMPARED_HZ))
    )
    true_azimuth, true_elevation = angles(array.fold.apply(responses.directions))
    return abs(wrap(angles(grid[np.argmax(scores, axis=1)])[0] - true_azimuth)) * np.cos(true_elevation)


def _read_sweep(path: Path) -> tuple[np.ndarray, int]:
    audio, rate = read_audio(path, LONGEST)
    if not (np.isfinite(audio).all() and audio.any()):
        raise InputError(f"{path} is not a sweep: it is silent or damaged")
    return audio[:, audio.std(axis=0).argmax()], rate


def _sound(audio: np.ndarray, rate: int, array: MicArray) -> np.ndarray:
    """A fault would be stored in the manifold for good."""
    names = array.channels or range(array.mics)
    if len(audio) < rate:
        raise InputError("it lasts under a second")
    for mic in np.flatnonzero(channels.silent(audio))[:1]:
        raise InputError(f"channel {names[mic]} (from 0) is silent; `soundloc check` tells more")
    for mic in np.flatnonzero(channels.clipped_shares(audio) > _MOST_CLIPPED)[:1]:
        raise InputError(f"channel {names[mic]} (from 0) clips: record it again more quietly")
    return audio


def _check_names(responses: Responses, array: MicArray, names: Sequence[str]) -> None:
    errors = model_errors(responses, array)
    if np.median(errors) > _ASTRAY:
        raise InputError(
            "most recordings come from far off the directions in their names, by the array file's positions: the names "
            "must run counter-clockwise from its +x, and `soundloc check --known-azimuth` tests its channel order"
        )
    if astray := np.flatnonzero(errors > max(_ASTRAY, 4 * np.median(errors))).tolist():
        listed, angle = ", ".join(names[index] for index in astray), np.degrees(errors[astray].min())
        raise InputError(
            f"{listed}: the sound comes from {angle:.0f} deg or more off the direction in the name, "
            "unlike the others'. Rename, record again or remove"
        )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)
