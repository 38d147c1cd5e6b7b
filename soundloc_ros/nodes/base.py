"""What every node has in common: a lifecycle, parameters and diagnostics."""

import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import QoSProfile

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.errors import InputError
from soundloc_ros.nodes.health import ERROR, Health
from soundloc_ros.nodes.messages import header
from soundloc_ros.nodes.parameters import Parameters
from soundloc_ros.nodes.topics import Input, publisher
from soundloc_ros.settings.nodes import NodeSettings

_SILENT_SECONDS = 2.0
_LATE_SECONDS = 0.5
_OTHER_CLOCK_SECONDS = 60.0
_OVERLOADED = 0.9
_REPORT_SECONDS, _STALLED_SECONDS = 1.0, 0.5


class StageNode(LifecycleNode):
    """A subclass makes its outputs in `__init__`, builds its stage in `configure`, and subscribes in `activate`."""

    branches: ClassVar[tuple[str, ...]]  # of the settings tree, which become this node's parameters
    settings: NodeSettings
    array: MicArray

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.parameters = Parameters(self, ("autostart", "array_file", *self.branches))
        self.health = Health(self)
        self.while_active = ExitStack()
        self.exit_status: int | None = None  # set when the node has no more to do, which ends the process
        self._idle_reason = "unconfigured"
        self._inputs: list[Input] = []
        self._busy_seconds, self._reported_at = 0.0, time.monotonic()
        self._latency: float | None = None
        self._diagnostics = publisher(self, DiagnosticArray, "/diagnostics", QoSProfile(depth=10))
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)  # diagnostics go on while simulated time stands still
        self.report_timer = self.create_timer(_REPORT_SECONDS, self._report, clock=self._steady)

    def configure(self) -> None:
        """Build the stage from `settings` and `array`, and compile its kernels. May raise `InputError`."""

    def activate(self) -> None:
        """Start the work. `while_active` undoes it."""

    def retune(self) -> None:
        """Live values in `settings` have changed."""

    def inspect(self) -> None:
        """Once a second while active: tell `health` what is wrong."""

    @property
    def configured(self) -> bool:
        return self.parameters.retune is not None

    @property
    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    @property
    def stalled(self) -> bool:
        """The process has only just run again, so the messages that it takes now may have waited long."""
        return self._report_overdue > _STALLED_SECONDS

    @property
    def _report_overdue(self) -> float:
        return time.monotonic() - self._reported_at - _REPORT_SECONDS

    def listen(self, kind: type, topic: str, callback: Callable[[Any], None], **options: Any) -> Input:
        """Subscribe while active."""
        source = Input(self, kind, topic, self._guarded(callback), **options)
        source.open()
        self._inputs.append(source)
        self.while_active.callback(self._inputs.remove, source)
        self.while_active.callback(source.close)
        return source

    def every(self, seconds: float, callback: Callable[[], object]) -> None:
        """Call back while active, on a clock that never jumps."""
        timer = self.create_timer(seconds, self._guarded(callback), clock=self._steady)
        self.while_active.callback(self.destroy_timer, timer)

    def expect(self, source: Input, *alternatives: Input) -> None:
        """Report it if none of these has been heard lately."""
        if self.stalled:
            return  # it is this node that was not listening
        if all(time.monotonic() - each.heard_at > _SILENT_SECONDS for each in (source, *alternatives)):
            self.health.problem(source.name, source.why_silent())
        else:
            self.health.solved(source.name)

    def published(self, captured_ns: int) -> None:
        """Count a result, whose newest audio was captured then."""
        self.health.totals["published"] += 1
        self._latency = max((self.now_ns - captured_ns) / SECOND, self._latency or 0.0, key=abs)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        def configure() -> None:
            self.settings = self.parameters.settings()
            self.array = self.parameters.array(self.settings)
            self.configure()
            self.parameters.retune = self._retune

        return self._transition("configure", configure, "inactive")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._busy_seconds, self._reported_at = 0.0, time.monotonic()
        return self._transition("activate", self.activate, "")

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition("deactivate", self.while_active.close, "inactive")

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.parameters.retune = None
        return self._transition("clean up", self.while_active.close, "unconfigured")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.exit_status = 0
        return self.on_cleanup(state)

    def _transition(self, verb: str, action: Callable[[], None], idle_reason: str) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would swallow it without a word
            self.while_active.close()
            self._idle_reason = f"cannot {verb}: {error}"
            self.get_logger().error(self._idle_reason if isinstance(error, InputError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        self._idle_reason = idle_reason
        return TransitionCallbackReturn.SUCCESS

    def _retune(self, settings: NodeSettings) -> None:
        self.settings = settings
        self.retune()

    def _guarded(self, callback: Callable[..., object]) -> Callable[..., None]:
        def guarded(*arguments: Any) -> None:
            started = time.monotonic()
            try:
                callback(*arguments)
            except InputError as error:
                self.health.event("refused", str(error), ERROR)
            self._busy_seconds += time.monotonic() - started

        return guarded

    def _report(self) -> None:
        if not self._idle_reason:
            for source in self._inputs:
                source.match_qos()
            self.inspect()
            self._inspect_pace()
        status = self.health.status(f"{self.get_namespace()}/{self.get_name()}".lstrip("/"), self.get_namespace())
        if self._idle_reason:
            status.message = self._idle_reason
            status.level = ERROR if self._idle_reason.startswith("cannot") else status.WARN
        self._diagnostics.publish(DiagnosticArray(header=header(self.now_ns, ""), status=[status]))

    def _inspect_pace(self) -> None:
        now, latency, overdue = time.monotonic(), self._latency, self._report_overdue
        load = self._busy_seconds / max(now - self._reported_at, _REPORT_SECONDS)
        if overdue > _STALLED_SECONDS:
            self.health.event("stalls", f"this node was held up for at least {overdue:.1f} s: is the CPU overloaded?")
        self._busy_seconds, self._reported_at, self._latency = 0.0, now, None
        self.health.readings |= {"load": f"{load:.3f}", "latency (s)": "" if latency is None else f"{latency:.3f}"}
        if load > _OVERLOADED:
            self.health.problem("overload", f"overloaded: busy {load:.0%} of the time")
        if latency is not None and abs(latency) > _OTHER_CLOCK_SECONDS:
            hint = "set use_sim_time for a bag, or synchronize the machines' clocks"
            self.health.problem("clock", f"the stamps are {abs(latency):.0f} s from this node's clock: {hint}")
        elif latency is not None and latency > _LATE_SECONDS:
            self.health.problem("latency", f"results are {latency:.1f} s behind the sound")
