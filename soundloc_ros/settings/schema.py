"""Declare, list and override the leaves of a tree of frozen dataclasses."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from soundloc_ros.errors import InputError, suggestion

Value = bool | int | float | str | tuple[float, ...]
_Tree = TypeVar("_Tree")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", tuple: "a list of numbers"}


@dataclass(frozen=True)
class Setting:
    """One leaf. Its type is its default's."""

    default: Value
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while audio runs

    def checked(self, name: str, given: object) -> Value:
        """`given` as this setting's type. Text is parsed, as it comes from a command line."""
        try:
            value = _convert(type(self.default), given)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{name} must be {_KINDS[type(self.default)]}, not {given!r}") from None
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {given!r}")
        if self.limits:
            low, high = self.limits
            if not all(low <= number <= high for number in (value if isinstance(value, tuple) else (value,))):
                raise InputError(f"{name} must be between {low:g} and {high:g}, not {given}")
        return value


def setting(
    default: Value,
    description: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    """A dataclass field that is a leaf of the tree."""
    leaf = Setting(default, description, limits, choices, live)
    return dataclasses.field(default=default, metadata={"setting": leaf})


def leaves(tree: Any, prefix: str = "") -> Iterator[tuple[str, Setting, Value]]:
    """Each leaf's dotted name, declaration and current value."""
    for field in dataclasses.fields(tree):
        value = getattr(tree, field.name)
        if dataclasses.is_dataclass(value):
            yield from leaves(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.metadata["setting"], value


def override(tree: _Tree, values: Mapping[str, object]) -> _Tree:
    """A copy of `tree` with the dotted names in `values` checked and replaced."""
    known = {name: leaf for name, leaf, _ in leaves(tree)}
    for name in values:
        if name not in known:
            raise InputError(f"there is no setting {name}{suggestion(name, known)}")
    return _replaced(tree, {name: known[name].checked(name, value) for name, value in values.items()}, "")


def _replaced(tree: Any, values: Mapping[str, Value], prefix: str) -> Any:
    changes = {}
    for field in dataclasses.fields(tree):
        name, value = prefix + field.name, getattr(tree, field.name)
        is_branch = dataclasses.is_dataclass(value)
        changes[field.name] = _replaced(value, values, f"{name}.") if is_branch else values.get(name, value)
    return dataclasses.replace(tree, **changes)


def _convert(kind: type, given: Any) -> Any:
    if kind is tuple:
        items = given.strip("[] ").replace(",", " ").split() if isinstance(given, str) else given
        return tuple(_convert(float, item) for item in items)
    if kind is bool:
        return {"true": True, "false": False}[str(given).lower()]
    if kind is str:
        return os.fspath(given)
    number = float(given)
    if isinstance(given, bool) or not math.isfinite(number) or kind(number) != number:
        raise ValueError
    return kind(number)
