"""ROS parameters, generated from the settings tree."""

import difflib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from soundloc_ros.arrays.files import array_from, load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.errors import InputError
from soundloc_ros.settings.nodes import DEFAULT_ARRAY, NodeSettings
from soundloc_ros.settings.schema import Setting, Value, leaves, override

_LEAVES = {name: leaf for name, leaf, _ in leaves(NodeSettings())}
_BRANCHES = {name.partition(".")[0] for name in _LEAVES}
_RCLPYS_OWN = {"use_sim_time", "start_type_description_service", "qos_overrides"}


class Parameters:
    """Declares the branches that a node reads, and checks every value given, whichever node it is meant for."""

    def __init__(self, node: Node, branches: Collection[str]) -> None:
        self._node = node
        self._values: dict[str, Value] = {}
        self._array: dict[str, Any] = {}
        self._faults: dict[str, str] = {}  # of values given at start-up, until each is set again
        self.retune: Callable[[NodeSettings], None] | None = None  # set while the node is configured

        for name, parameter in node._parameter_overrides.items():
            self._take(name, parameter.value)
        for name, leaf in _LEAVES.items():
            if name.partition(".")[0] in branches:
                node.declare_parameter(name, descriptor=_descriptor(leaf), ignore_override=True)
                node.set_parameters([_parameter(name, self._values.get(name, leaf.default))])
        node.add_on_set_parameters_callback(self._on_set)

    @property
    def autostart(self) -> bool:
        return bool(self._values.get("autostart", True))

    def settings(self) -> NodeSettings:
        if self._faults:
            raise InputError("; ".join(self._faults.values()))
        return override(NodeSettings(), self._values)

    def array(self, settings: NodeSettings) -> MicArray:
        if self._array and settings.array_file:
            raise InputError("give the array in array_file or in array.*, not in both")
        return array_from(self._array, Path()) if self._array else load_array(settings.array_file or DEFAULT_ARRAY)

    def _take(self, name: str, value: Any) -> None:
        branch = name.partition(".")[0]
        if name.startswith("array."):
            self._array[name.removeprefix("array.")] = value
            descriptor = ParameterDescriptor(description="As in an array file.", read_only=True, dynamic_typing=True)
            self._node.declare_parameter(name, descriptor=descriptor)
        elif name == "array":
            self._faults["array_file"] = "there is no setting array; did you mean array_file?"
        elif branch in _BRANCHES or difflib.get_close_matches(name, _LEAVES, cutoff=0.8) or _is_misplaced(name):
            try:
                self._values[name] = _checked(name, value)
            except InputError as error:
                self._faults[name] = str(error)
        elif branch not in _RCLPYS_OWN:  # a robot's one parameter file may give every node those of other packages
            self._node.get_logger().warning(f"ignoring the parameter {name}, which is not one of soundloc_ros's")

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = {each.name: _checked(each.name, each.value) for each in parameters if each.name in _LEAVES}
            if self.retune:
                for name, value in changes.items():
                    if not _LEAVES[name].live and value != self._values.get(name, _LEAVES[name].default):
                        raise InputError(f"{name} can change only while the node is unconfigured")
                self.retune(override(NodeSettings(), self._values | changes))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        self._faults = {name: fault for name, fault in self._faults.items() if name not in changes}
        return SetParametersResult(successful=True)


def _is_misplaced(name: str) -> bool:
    """A leaf without its branch, such as `sensitivity`, or an array under a misspelt one."""
    return any(leaf.endswith(f".{name}") for leaf in _LEAVES) or bool(
        difflib.get_close_matches(name.partition(".")[0], ["array"], cutoff=0.8)
    )


def _checked(name: str, value: Any) -> Value:
    if name not in _LEAVES:
        override(NodeSettings(), {name: value})  # raises, with the nearest name
    leaf = _LEAVES[name]
    if value is None and isinstance(leaf.default, tuple):
        value = ()  # rcl gives [] no type
    elif type(value) is int and isinstance(leaf.default, str):
        value = str(value)  # as in `device:=2`
    return leaf.checked(name, value)


def _parameter(name: str, value: Value) -> Parameter:
    if isinstance(value, tuple):
        return Parameter(name, Parameter.Type.DOUBLE_ARRAY, list(value))
    return Parameter(name, value=value)


def _descriptor(leaf: Setting) -> ParameterDescriptor:
    """The type is dynamic so that 300 may stand for 300.0. `Setting.checked` holds values to their type."""
    constraints = [] if leaf.live else ["Set while unconfigured."]
    if leaf.choices:
        constraints.append(f"One of: {', '.join(leaf.choices)}.")
    descriptor = ParameterDescriptor(
        description=leaf.description, additional_constraints=" ".join(constraints), dynamic_typing=True
    )
    if leaf.limits and isinstance(leaf.default, int):
        descriptor.integer_range = [IntegerRange(from_value=int(leaf.limits[0]), to_value=int(leaf.limits[1]), step=1)]
    elif leaf.limits:
        low, high = map(float, leaf.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
