"""Options that several subcommands share."""

import argparse

from soundloc_ros.errors import InputError
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings import Settings
from soundloc_ros.settings.schema import override


def add_array(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--array", default="hrp2_head", help="a preset's name or an array file (default: %(default)s)")


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, help=f"how to localize (default: {Settings().method})")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting")


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")


def settings_from(arguments: argparse.Namespace) -> Settings:
    values = {"method": arguments.method} if arguments.method else {}
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        values[name.strip()] = value.strip()
    return override(Settings(), values)
