"""ROS 2 parameter files, read as people type them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from soundloc_ros.errors import InputError

LARGEST_BYTES = 2**17
_MOST_PARAMETERS, _DEEPEST = 2000, 12  # a few aliases can stand for millions
_SECTION = "ros__parameters"


def read_parameters(path: Path) -> dict[str, Any]:
    """Every node's parameters together, by dotted name. A file may also hold them bare, with no node's section.

    Values are text, or lists of text, for their users to convert: YAML 1.1 would read 1e-2 as text and 010 as eight.
    """
    document = read_document(path)
    try:
        return _merged(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_document(path: Path) -> yaml.Node | None:
    """The file as YAML nodes, each scalar as it was written."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{path}: it is over the limit of {LARGEST_BYTES >> 10} KiB for a parameter file")
    try:
        return yaml.compose(data, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line, problem = error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
        if "'\\t'" in problem:
            problem = "YAML takes spaces here, not tabs"
        elif (place := data.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            problem += f"; line {len(data[: place + 1].splitlines())} has a no-break space, as pasted from a web page"
        raise InputError(f"{path}, line {line}: {problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is not YAML text in UTF-8") from error


def _merged(document: yaml.Node | None) -> dict[str, Any]:
    if not isinstance(document, yaml.MappingNode):
        raise InputError("it holds no parameters, which are lines of `name: value`")
    found = []
    for keys, value, line in _leaves(document, ()):
        found.append((tuple(key for key in keys if key != "<<") or keys, value, line))  # YAML's merge adds no name
        if len(found) > _MOST_PARAMETERS:
            raise InputError(f"it has more than the limit of {_MOST_PARAMETERS} parameters")
    sectioned = any(_SECTION in keys or keys[0].startswith("/") for keys, _, _ in found)
    parameters: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for keys, value, line in found:
        if keys[-1] == _SECTION and value == "":
            continue
        if sectioned and _SECTION not in keys[:-1]:
            raise InputError(f"line {line}: {'.'.join(keys)} is not under `{_SECTION}`; check spelling and indentation")
        name = ".".join(keys[keys.index(_SECTION) + 1 :] if sectioned else keys)
        if parameters.setdefault(name, value) != value:
            raise InputError(f"{name} has different values on lines {lines[name]} and {line}")
        lines[name] = line
    return parameters


def _leaves(node: yaml.Node, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, int]]:
    line = node.start_mark.line + 1
    if len(keys) > _DEEPEST:
        raise InputError(f"line {line}: parameters are nested too deeply")
    if isinstance(node, yaml.MappingNode) and node.value:
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"line {line}: a name must be plain text")
            yield from _leaves(value, (*keys, key.value))
    elif isinstance(node, yaml.SequenceNode):
        if len(node.value) > _MOST_PARAMETERS or not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            raise InputError(f"line {line}: {'.'.join(keys)} must be a short, flat list, such as [0.0, 0.032]")
        yield keys, [item.value for item in node.value], line
    elif keys:
        yield keys, node.value or "", line
