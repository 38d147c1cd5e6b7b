"""Array files: ROS 2 parameter files with an `array` section."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from soundloc_ros.arrays.manifolds import FreeField, Manifold, RigidSphere
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.pcm import MOST_CHANNELS
from soundloc_ros.errors import InputError, suggestion
from soundloc_ros.output import text_file, whole
from soundloc_ros.parameter_files import read_parameters

PRESETS = Path(__file__).parent / "presets"
FORMAT_VERSION = 1
KEYS = ("model", "x", "y", "z", "channels", "file", "format_version")
MODELS = ("free_field", "rigid_sphere", "measured")
FEWEST_MICS, MOST_MICS = 2, 64
CLOSEST, WIDEST = 0.001, 2.0  # m between two microphones


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def array_path(source: str | Path) -> Path:
    """The file that a preset's name or a path stands for."""
    if isinstance(source, str) and source in (names := preset_names()):
        return PRESETS / f"{source}.yaml"
    path = _beside(Path(), source)
    if isinstance(source, str) and source == path.stem and not path.exists():
        hint = suggestion(source, names) or f"; the presets are {', '.join(names)}"
        raise InputError(f"{source} is neither an array preset nor a file{hint}")
    return path


def load_array(source: str | Path) -> MicArray:
    """From a preset's name or a file's path."""
    path = array_path(source)
    if path.suffix.lower() in (".zip", ".sofa") or path.is_dir():
        raise InputError(f"{path} is not an array file: write one with `model: measured`, and name this as its `file`")
    parameters = read_parameters(path)
    try:
        return array_from(_section(parameters), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def array_files(source: str | Path) -> list[Path]:
    """What `load_array` has read: the array file, and any responses that it names."""
    path = array_path(source)
    file = read_parameters(path).get("array.file")
    return [path, _beside(path.parent, file)] if file else [path]


def make_array(positions: ArrayLike, model: str = "free_field", channels: Sequence[int] | None = None) -> MicArray:
    """From (mics, 3) in metres, checked as a file's are."""
    positions = np.asarray(positions, object)  # so that rows of unequal length reach the check
    if positions.shape[1:] != (3,):
        raise InputError(f"positions must be (microphones, 3), a row of x, y and z for each, not {positions.shape}")
    return array_from(dict(zip("xyz", positions.T, strict=True)) | {"model": model, "channels": channels}, Path())


def array_from(description: Mapping[str, Any], folder: Path) -> MicArray:
    """From the keys of an `array` section. A relative `file` is looked for in `folder`."""
    model, positions, channels = _checked(description)
    if model == "measured":
        manifold = _measured(_beside(folder, description["file"]), positions, channels)
    else:
        manifold = RigidSphere(positions) if model == "rigid_sphere" else FreeField(positions)
    return MicArray(positions, manifold, channels)


def save_array(
    path: Path,
    positions: np.ndarray,
    model: str = "free_field",
    channels: Sequence[int] | None = None,
    file: str | Path | None = None,
    comment: str = "",
    overwrite: bool = False,
) -> None:
    """Write an array file that ROS reads too. `file` is stored as given, so a relative one starts from `path`."""
    description: dict[str, Any] = {"format_version": FORMAT_VERSION, "model": model}
    description |= {axis: (np.round(values, 6) + 0.0).tolist() for axis, values in zip("xyz", positions.T, strict=True)}
    if channels is not None:
        description["channels"] = [int(channel) for channel in channels]
    if file is not None:
        description["file"] = str(file)
    _checked(description)
    tree = {"/**": {"ros__parameters": {"array": description}}}
    text = yaml.safe_dump(tree, default_flow_style=None, sort_keys=False, allow_unicode=True, width=110)
    with whole(path, overwrite) as draft, text_file(draft) as out:
        out.write("".join(f"# {line}\n" for line in comment.splitlines()) + text)


def _beside(folder: Path, name: str | Path) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111 - pathlib's raises for a ~name that is no user's


def _section(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The `array` keys. The rest of the file may be for the nodes, but not an array's key gone astray."""
    for name in parameters:
        branch, dot, _ = name.partition(".")
        if not dot and (hint := suggestion(name, KEYS, 0.8)):
            raise InputError(f"`{name}` must be indented under `array:`{hint * (name not in KEYS)}")
        if dot and branch != "array" and suggestion(branch, ["array"], 0.8):
            raise InputError(f"there is no section `{branch}`; did you mean array?")
    section = {name.removeprefix("array."): value for name, value in parameters.items() if name.startswith("array.")}
    if not section:
        raise InputError("it has no `array:` section with the lists x, y and z")
    return section


def _checked(description: Mapping[str, Any]) -> tuple[str, np.ndarray, tuple[int, ...] | None]:
    if "format_version" in description and str(description["format_version"]) not in ("1", "1.0"):
        raise InputError(f"array.format_version is {description['format_version']}, but this soundloc_ros reads 1")
    for key in description:
        if key not in KEYS:
            raise InputError(
                f"there is no key array.{key}{suggestion(key, KEYS) or '; the keys are ' + ', '.join(KEYS)}"
            )
    file = description.get("file")
    model = str(description.get("model") or ("measured" if file else "free_field"))
    if model not in MODELS:
        raise InputError(f"array.model must be one of {', '.join(MODELS)}, not {model!r}")
    if model == "measured" and not (file and isinstance(file, str | Path) and "\0" not in str(file)):
        raise InputError("a measured array needs array.file: a HARK zip, a SOFA file or a folder of impulse responses")
    if model != "measured" and file:
        raise InputError(f"array.file is for `model: measured`, but the model is {model}")
    positions = _positions(description)
    if model == "rigid_sphere" and np.ptp(radii := np.linalg.norm(positions, axis=1)) > 0.2 * radii.max():
        raise InputError(
            "a rigid sphere's microphones must all be one distance from the origin, "
            f"but these are {radii.min():.3f} to {radii.max():.3f} m from it"
        )
    return model, positions, _channels(description, len(positions))


def _positions(description: Mapping[str, Any]) -> np.ndarray:
    x, y, z = (_numbers(description, axis) for axis in "xyz")
    if not len(x) == len(y) == len(z):
        raise InputError(
            f"x, y and z must each list every microphone, but have {len(x)}, {len(y)} and {len(z)} numbers"
        )
    if not FEWEST_MICS <= len(x) <= MOST_MICS:
        raise InputError(f"an array must have {FEWEST_MICS} to {MOST_MICS} microphones, not {len(x)}")
    positions = np.column_stack([x, y, z])
    with np.errstate(over="ignore"):
        distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    if distances.max() > WIDEST:
        raise InputError(
            f"the array is {distances.max():.3g} m wide, and the limit is {WIDEST:g} m: "
            "positions are in metres, not millimetres or centimetres, and with decimal points, not commas"
        )
    if abs(positions).max() > WIDEST:
        raise InputError(f"positions are from the array's own centre, and must be within {WIDEST:g} m of it")
    for first, second in np.argwhere(np.triu(distances < CLOSEST, 1))[:1]:
        raise InputError(
            f"microphones {first} and {second} (from 0) coincide: they are under {CLOSEST * 1e3:g} mm apart"
        )
    return positions


def _channels(description: Mapping[str, Any], mics: int) -> tuple[int, ...] | None:
    if description.get("channels") is None or not (channels := _numbers(description, "channels")):
        return None
    if len(channels) != mics:
        raise InputError(f"array.channels lists {len(channels)} channels for {mics} microphones")
    for channel in channels:
        if channel not in range(MOST_CHANNELS):
            raise InputError(f"array.channels must be whole numbers from 0 to {MOST_CHANNELS - 1}, not {channel:g}")
        if channels.count(channel) > 1:
            raise InputError(f"array.channels lists channel {channel:g} twice")
    return tuple(map(int, channels))


def _numbers(description: Mapping[str, Any], key: str) -> list[float]:
    values = description.get(key)
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
        found = "is missing" if values is None else f"is {str(values)[:40]!r}"
        raise InputError(f"array.{key} {found}: give a list in brackets, with a number for each microphone")
    numbers = []
    for value in values:
        try:
            numbers.append(float(str(value).replace("\N{MINUS SIGN}", "-")))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise InputError(f"array.{key} must hold plain numbers with commas between them, not {str(value)[:40]!r}")
    return numbers


def _measured(path: Path, positions: np.ndarray, channels: tuple[int, ...] | None) -> Manifold:
    from soundloc_ros.arrays import hark, impulse_responses, measured, sofa

    try:
        if path.is_dir():
            responses = impulse_responses.read_folder(path, channels)
        elif reader := {".zip": hark.read_hark, ".sofa": sofa.read_sofa}.get(path.suffix.lower()):
            responses = reader(path)
        else:
            raise InputError("it must be a HARK .zip, a .sofa file or a folder of impulse responses")
        return measured.MeasuredManifold.of(responses, positions)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
