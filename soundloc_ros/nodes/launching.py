"""What the launch files share: their usual arguments, and the nodes after the audio's source."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch.action import Action
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from soundloc_ros.errors import InputError
from soundloc_ros.nodes.main import BAD_INPUT
from soundloc_ros.parameter_files import read_parameters
from soundloc_ros.settings.nodes import DEFAULT_ARRAY, DEFAULT_FRAME

Arguments = Mapping[str, str]

_USUAL = {
    "array": ("", f"A preset's name or an array file. Empty for that in params_file, or else {DEFAULT_ARRAY}."),
    "params_file": ("", "A ROS 2 parameter file. An argument that is not empty overrides it."),
    "method": ("", "How to localize. Empty for bayes."),
    "frame_id": ("", f"The array's TF frame. Empty for the audio's own, or else {DEFAULT_FRAME}."),
    "fixed_frame": ("", "Follow and report sources in the axes of this TF frame."),
    "namespace": ("", "Of every node and topic."),
    "use_sim_time": ("", "True to take the time from /clock."),
    "log_level": ("info", "debug, info, warn, error or fatal."),
    "one_process": ("false", "Run all the nodes in one process, which costs less."),
    "respawn": ("true", "Restart a node that dies."),
    "rviz": ("false", "Start RViz, and the markers node."),
    "markers": ("false", "Start the markers node, for an RViz elsewhere or for doa/poses."),
    "separator": ("false", "Start the node that publishes each source's own audio."),
}
_PARAMETERS = {"array": "array_file", "method": "method", "frame_id": "frame_id", "fixed_frame": "fixed_frame"}


def describe(actions: Callable[[Arguments], list[Action]], **own: tuple[str | None, str]) -> LaunchDescription:
    """`own` gives the default and description of each argument beyond the usual ones."""
    table = {**own, **{name: entry for name, entry in _USUAL.items() if name not in own}}
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in table.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=lambda context: actions(_given(context, table)))])


def is_on(arguments: Arguments, name: str) -> bool:
    if arguments[name].lower() not in ("true", "1", "false", "0", ""):
        raise InputError(f"{name} must be true or false, not {arguments[name]!r}")
    return arguments[name].lower() in ("true", "1")


def graph(arguments: Arguments, capture: Mapping[str, str] | None) -> list[Action]:
    """`capture` holds that node's parameters, of which empty ones are left out. None leaves out the node."""
    names = ["stft", "localizer", "counter"]
    names += ["capture"] * (capture is not None)
    names += ["markers"] * (is_on(arguments, "markers") or is_on(arguments, "rviz"))
    names += ["separator"] * is_on(arguments, "separator")
    values = {parameter: arguments[name] for name, parameter in _PARAMETERS.items()}
    values |= {f"capture.{name}": value for name, value in (capture or {}).items()}
    if values.get("capture.file"):
        values["capture.wait_for"] = "audio_stamped spectra doa/candidates" + " doa/sources" * ("separator" in names)
        values["capture.delay"] = "3.5"  # Fast DDS can take 3 s to find a recorder that was already running
    if is_on(arguments, "one_process"):
        processes = [_process(arguments, values, "pipeline", names)]
    else:
        processes = [_process(arguments, values, name, []) for name in names]
    return processes + ([_rviz(arguments)] if is_on(arguments, "rviz") else [])


def end_launch(event: Any, context: LaunchContext) -> list[Action]:
    """For `on_exit` of what plays a recording: the launch ends with it, and fails if it failed."""
    if context.is_shutdown:
        return []
    if event.returncode:
        raise InputError(f"{event.process_name} failed; its own message is above")
    return [TimerAction(period=1.0, actions=[Shutdown(reason="the recording has ended")])]


def _given(context: LaunchContext, names: Mapping[str, Any]) -> Arguments:
    return {name: context.launch_configurations[name] for name in names}


def _process(arguments: Arguments, values: Mapping[str, str], executable: str, names: list[str]) -> Node:
    plays = bool(values.get("capture.file")) and "capture" in (executable, *names)
    parameters = {name: ParameterValue(value, value_type=str) for name, value in values.items() if value}
    # Not in `parameters`, where launch would pass over a missing file with a warning.
    files = ["--params-file", str(Path(arguments["params_file"]).expanduser())] if arguments["params_file"] else []
    return Node(
        package="soundloc_ros",
        executable=executable,
        namespace=arguments["namespace"] or None,
        arguments=names,
        ros_arguments=["--log-level", arguments["log_level"], *files],
        parameters=[parameters | _clock(arguments)],
        output="screen",
        respawn=is_on(arguments, "respawn") and not plays,
        respawn_delay=0.2,
        on_exit=lambda event, context: end_launch(event, context) if plays or event.returncode == BAD_INPUT else [],
    )


def _clock(arguments: Arguments) -> dict[str, Any]:
    return {"use_sim_time": is_on(arguments, "use_sim_time")} if arguments["use_sim_time"] else {}


def _rviz(arguments: Arguments) -> Node:
    layout = Path(get_package_share_directory("soundloc_ros"), "config", "soundloc.rviz")
    filed: dict[str, Any] = {}
    with suppress(InputError):  # there is none, or the nodes will say what is wrong with it
        filed = read_parameters(Path(arguments["params_file"]).expanduser())
    frames = (given.get(name) for name in ("fixed_frame", "frame_id") for given in (arguments, filed))
    frame = next(filter(None, frames), DEFAULT_FRAME)
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=arguments["namespace"] or None,
        arguments=["--display-config", str(layout), "--fixed-frame", frame],
        parameters=[_clock(arguments)],
    )
