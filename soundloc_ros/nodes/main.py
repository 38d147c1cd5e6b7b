"""Run one node, or several in one process."""

import gc
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from soundloc_ros.errors import InputError
from soundloc_ros.nodes.fastdds import our_profiles
from soundloc_ros.nodes.rcl_arguments import with_tidy_files

NODES = ("capture", "stft", "localizer", "counter", "markers", "separator")
BAD_INPUT = 2  # exit status
_RARELY = 50_000  # objects between collections: at the usual 700, a tenth of start-up goes on finding no garbage
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def main(*names: str) -> int:
    """With no names, the command line lists the nodes, and by default they are the first four."""
    stop = _StopRequest()
    gc.set_threshold(_RARELY)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import rclpy  # only now, so that each thread that it or NumPy starts leaves the signals to `stop`

    try:
        listed = _initialize()
        if listed and (names or not set(listed) <= set(NODES)):
            hint = "parameters follow --ros-args" if names else f"the nodes are {', '.join(NODES)}"
            raise InputError(f"cannot make sense of {' '.join(listed)}: {hint}")
        chosen = names or listed or NODES[:4]
        kinds = [_node_class(name) for name in NODES if name in chosen]
        with our_profiles():
            nodes = [kind() for kind in kinds]
        return _run(nodes, stop)
    except InputError as error:
        print(f"soundloc_ros: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.try_shutdown()


def _initialize() -> list[str]:
    """Start rclpy, and return the arguments that are not its own."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions
    from rclpy.utilities import remove_ros_args

    with tempfile.TemporaryDirectory() as folder:
        arguments = with_tidy_files(sys.argv, Path(folder))
        try:
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise InputError(" ".join(str(error).replace(f"{folder}/", "").split())) from error
        return remove_ros_args(arguments)[1:]


def _node_class(name: str) -> Any:
    try:
        return resolve_name(f"soundloc_ros.nodes.{name}:{name.title()}Node")
    except ImportError as error:
        if not (error.name or "").startswith("audio_common_msgs"):
            raise
        raise InputError(
            "this needs audio_common_msgs from ros-drivers/audio_common; it is missing, or the package of that name "
            "from mgonzs13/audio_common, whose messages differ, is installed in its place"
        ) from error


def _run(nodes: Sequence[Any], stop: "_StopRequest") -> int:
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn

    executor = SingleThreadedExecutor()
    try:
        # Everything is compiled before any sound is captured, and each node listens before the one that feeds it.
        starting = [node for node in nodes if node.parameters.autostart]
        transitions = [node.trigger_configure for node in starting] + [node.trigger_activate for node in starting[::-1]]
        if any(transition() != TransitionCallbackReturn.SUCCESS for transition in transitions):
            return BAD_INPUT
        for node in nodes:
            executor.add_node(node)
        for node in nodes:
            node.report_timer.reset()  # in step, so that one wake-up serves them all
        gc.freeze()  # what start-up made stays, so neither a collection nor the exit need go through it
        stop.executor = executor
        while not stop.asked and all(node.exit_status is None for node in nodes):
            executor.spin_once()
        return max(node.exit_status or 0 for node in nodes)
    finally:
        for node in nodes:
            node.while_active.close()
            node.destroy_node()


class _StopRequest:
    """Takes Ctrl-C on a thread of its own, so that it never breaks into a callback or the compiler."""

    def __init__(self) -> None:
        self.asked = False
        self.executor: Any = None
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        signal.sigwait(_STOP_SIGNALS)
        if not self.executor:
            os._exit(0)  # still starting, with nothing to finish
        self.asked = True
        self.executor.wake()
