"""Options that several subcommands share."""

import argparse
import logging
import re
from pathlib import Path
from typing import Any

from soundloc_ros.errors import InputError
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings import Settings
from soundloc_ros.settings.schema import leaves, override

_log = logging.getLogger(__name__)


class _Default(str):
    """Tells the default array from the same name typed out."""


class _ParameterFile(argparse.Action):
    """Reads the file, and takes the array from it too, unless --array names one."""

    def __call__(self, _: Any, arguments: argparse.Namespace, path: Any, option: str | None = None) -> None:
        from soundloc_ros.parameter_files import read_parameters

        parameters = read_parameters(path)
        array = parameters.pop("array_file", None)
        if any(name.startswith("array.") for name in parameters):
            array = path
        if array and isinstance(getattr(arguments, "array", None), _Default):
            arguments.array = _Default(array)
        arguments.parameters = arguments.parameters | _settings_among(parameters, path)


def add_array(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--array", default=_Default("hrp2_head"), help="a preset's name or an array file (default: %(default)s)"
    )


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, help=f"how to localize (default: {Settings().method})")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting")
    parser.add_argument(
        "--params-file",
        action=_ParameterFile,
        type=Path,
        default={},
        dest="parameters",
        metavar="FILE",
        help="take settings, and the array, from a ROS 2 parameter file",
    )


def add_bag_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="which audio of a bag that has several")
    parser.add_argument(
        "--audio-info", type=_audio_info, metavar="HZ,CHANNELS,FORMAT", help="for a bag without it, as 16000,8,S16LE"
    )


def add_overwrite(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")


def settings_from(arguments: argparse.Namespace) -> Settings:
    """--set wins over --method, and that over --params-file."""
    values = arguments.parameters | ({"method": arguments.method} if arguments.method else {})
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        values[name.strip()] = value.strip()
    return override(Settings(), values)


def _audio_info(text: str) -> tuple[int, int, str]:
    if not (match := re.fullmatch(r"(\d{1,6}), *(\d{1,3})(?:, *(\w+))?", text)):
        raise argparse.ArgumentTypeError(f"give the rate, channels and format as in 16000,8,S16LE, not {text!r}")
    return int(match[1]), int(match[2]), match[3] or "S16LE"


def _settings_among(parameters: dict[str, Any], path: Path) -> dict[str, Any]:
    """The file may also be the nodes', so a name that resembles no setting is reported, and not refused."""
    from soundloc_ros.parameter_files import suggestion

    known = {name: leaf for name, leaf, _ in leaves(Settings())}
    short = {name.rpartition(".")[2]: name for name in known}
    branches = {name.partition(".")[0] for name in known}
    others = [name for name in parameters if name not in known and not name.startswith("array.")]
    for name in others:
        if name in short:
            raise InputError(f"{path}: there is no setting {name}; did you mean {short[name]}?")
        if suggestion(name.partition(".")[0], branches, 0.8):
            raise InputError(f"{path}: there is no setting {name}{suggestion(name, known)}")
    if others:
        _log.warning(f"{path}: not used here, as only the nodes can take them: {', '.join(others)}")
    return {name: known[name].checked(f"{path}: {name}", parameters[name]) for name in parameters if name in known}
