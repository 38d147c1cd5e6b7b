"""Parameter files as people type them, put into the form that rcl accepts."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from soundloc_ros.errors import InputError
from soundloc_ros.parameter_files import LARGEST_BYTES

_INTEGER = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def with_tidy_files(arguments: Sequence[str], folder: Path) -> list[str]:
    """The command line, with each --params-file replaced by a tidy copy in `folder`."""
    tidied = list(arguments)
    for index in range(1, len(arguments)):
        if arguments[index - 1] == "--params-file":
            copy = folder / f"{index}-{Path(arguments[index]).name}"
            copy.write_text(tidy(Path(arguments[index])), encoding="utf-8")
            tidied[index] = str(copy)
    return tidied


def tidy(path: Path) -> str:
    """Lists such as [0, 0.032] become all floats, and an array's `file` is found beside this one."""
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_BYTES + 1)
        if len(text) > LARGEST_BYTES:
            raise InputError(f"{path} is larger than the limit of {LARGEST_BYTES >> 10} KiB for a parameter file")
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise InputError(f"{path} uses a YAML alias, which ROS 2 parameter files cannot have")
        root = yaml.compose(text)
        if not isinstance(root, yaml.MappingNode) or b"ros__parameters" not in text.replace(b"\0", b""):
            raise InputError(f"{path} is not a ROS 2 parameter file: it needs `/**:`, and `ros__parameters:` below")
        _tidy(root, "", path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return yaml.serialize(root, allow_unicode=True)


def _tidy(node: yaml.Node, name: str, path: Path) -> None:
    # Nodes, not values, so that each scalar reaches rcl as it was written.
    if isinstance(node, yaml.MappingNode):
        keys = [str(key.value) for key, _ in node.value]
        for key, (_, value) in zip(keys, node.value, strict=True):
            if keys.count(key) > 1 and not isinstance(value, yaml.MappingNode):
                raise InputError(f"{path} gives {key} twice")
            _tidy(value, f"{name}.{key}", path)
    elif isinstance(node, yaml.SequenceNode):
        items = node.value
        if all(
            isinstance(item, yaml.ScalarNode) and not item.style and _NUMBER.fullmatch(item.value) for item in items
        ):
            integers = [item for item in items if _INTEGER.fullmatch(item.value)]
            for item in integers if len(integers) < len(items) else ():
                item.value, item.tag = f"{item.value}.0", "tag:yaml.org,2002:float"
    elif name.endswith(".ros__parameters.array.file"):
        node.value = str(path.absolute().parent / Path(node.value).expanduser())
