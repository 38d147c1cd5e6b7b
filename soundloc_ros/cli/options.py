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
_NOT_SETTINGS = ("array", "use_sim_time", "qos_overrides", "start_type_description_service")  # the rest are rclpy's
_METHOD_SECTIONS = {"bayes", "cics", "mcmc", "spectrum"}  # the last is for the methods that have none of their own


class _Default(str):
    """Tells the default array from the same name typed out."""


class _ParameterFile(argparse.Action):
    """Reads the file, and takes the array from it too, unless --array names one."""

    def __call__(self, _: Any, arguments: argparse.Namespace, path: Any, option: str | None = None) -> None:
        from soundloc_ros.parameter_files import read_parameters

        parameters = read_parameters(path)
        array = parameters.pop("array_file", None)
        if any(name.startswith("array.") for name in parameters):
            if array:
                raise InputError(f"{path}: give the array in array_file or in array.*, not in both")
            array = path
        if array and isinstance(arguments.array, _Default):
            arguments.array = _Default(array)
        arguments.parameters = arguments.parameters | _settings_among(parameters, path)
        arguments.parameter_files = [*arguments.parameter_files, path]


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
    parser.set_defaults(parameter_files=[])


def add_bag_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="which audio of a bag that has several")
    parser.add_argument(
        "--audio-info", type=_audio_info, metavar="HZ,CHANNELS,FORMAT", help="for a bag without it, as 16000,8,S16LE"
    )


def add_overwrite(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")


def settings_from(arguments: argparse.Namespace) -> Settings:
    """--set wins over --method, and that over --params-file."""
    _warn_of_settings_in(arguments.array, arguments.parameter_files)
    typed = {"method": arguments.method} if arguments.method else {}
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        typed[name.strip()] = value.strip()
    settings = override(Settings(), arguments.parameters | typed)
    own = settings.method if settings.method in _METHOD_SECTIONS else "spectrum"
    for name in typed:
        if name.partition(".")[0] in _METHOD_SECTIONS - {own}:
            raise InputError(f"the method {settings.method} does not use {name}: give --method too")
    return settings


def _audio_info(text: str) -> tuple[int, int, str]:
    if not (match := re.fullmatch(r"(\d{1,6}), *(\d{1,3})(?:, *(\w+))?", text)):
        raise argparse.ArgumentTypeError(f"give the rate, channels and format as in 16000,8,S16LE, not {text!r}")
    return int(match[1]), int(match[2]), match[3] or "S16LE"


def _settings_among(parameters: dict[str, Any], path: Path) -> dict[str, Any]:
    """The file may be the nodes' too. Their own parameters are checked, and then left out."""
    from soundloc_ros.settings.nodes import NodeSettings

    given = {name: value for name, value in parameters.items() if name.partition(".")[0] not in _NOT_SETTINGS}
    try:
        nodes = override(NodeSettings(), given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    ours = {name: given[name] for name, _, _ in leaves(Settings()) if name in given}
    if unused := [name for name, leaf, value in leaves(nodes) if name not in ours and value != leaf.default]:
        _log.warning(f"{path}: only the nodes use {', '.join(unused)}")
    return ours


def _warn_of_settings_in(array: str, parameter_files: list[Path]) -> None:
    from soundloc_ros.arrays.files import array_path
    from soundloc_ros.parameter_files import read_parameters

    path = array_path(array)
    unused = [name for name in read_parameters(path) if not name.startswith("array.")]
    if unused and path not in parameter_files:
        _log.warning(f"{array}: --array reads only the array; give it as --params-file to use {', '.join(unused)} too")
