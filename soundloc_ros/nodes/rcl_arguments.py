"""Parameter files as people type them, put into the form that rcl accepts."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from soundloc_ros.errors import InputError
from soundloc_ros.parameter_files import read_document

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
    root = read_document(path)
    if isinstance(root, yaml.MappingNode):
        _tidy(root, "", path, set())
        if "ros__parameters" in (text := yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True)):
            return text
    raise InputError(f"{path} is not a ROS 2 parameter file: it needs `/**:`, and `ros__parameters:` below")


def _tidy(node: yaml.Node, name: str, path: Path, seen: set[yaml.Node]) -> None:
    if node in seen:
        raise InputError(f"{path} uses a YAML alias, which ROS 2 parameter files cannot have")
    seen.add(node)
    # Nodes, not values, so that each scalar reaches rcl as it was written.
    if isinstance(node, yaml.MappingNode):
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise InputError(f"{path}, line {node.start_mark.line + 1}: a name must be plain text")
        keys = [key.value for key, _ in node.value]
        for key, (_, value) in zip(keys, node.value, strict=True):
            if keys.count(key) > 1 and not isinstance(value, yaml.MappingNode):
                raise InputError(f"{path} gives {key} twice")
            _tidy(value, f"{name}.{key}", path, seen)
    elif isinstance(node, yaml.SequenceNode):
        items = node.value
        for item in items:
            _tidy(item, f"{name}[]", path, seen)
        if all(
            isinstance(item, yaml.ScalarNode) and not item.style and _NUMBER.fullmatch(item.value) for item in items
        ):
            integers = [item for item in items if _INTEGER.fullmatch(item.value)]
            for item in integers if len(integers) < len(items) else ():
                item.value += ".0"
    elif name.endswith(".ros__parameters.array.file"):
        node.value = str(path.absolute().parent / Path(node.value).expanduser())
