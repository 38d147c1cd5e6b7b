"""What a node has to say on /diagnostics."""

import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

WARN, ERROR = DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_SHOWINGS = 3  # reports that name a problem after it was last seen; counted, so that a stall hides nothing
_LOG_AGAIN_SECONDS = 30.0


class Health:
    """Recent problems by kind, totals of events, and readings."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.totals: Counter[str] = Counter()
        self.readings: dict[str, str] = {}
        self._problems: dict[str, tuple[bytes, str, int]] = {}
        self._logged: dict[str, float] = {}

    def problem(self, kind: str, text: str, level: bytes = WARN) -> None:
        """Something is wrong now. Say so again for as long as it lasts."""
        now = time.monotonic()
        self._problems[kind] = (level, text, _SHOWINGS)
        if kind not in self._logged or now - self._logged[kind] > _LOG_AGAIN_SECONDS:
            self._logged[kind] = now
            if level == ERROR:
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().warning(text)

    def event(self, kind: str, text: str, level: bytes = WARN) -> None:
        """A problem that is also counted."""
        self.totals[kind] += 1
        self.problem(kind, text, level)

    def solved(self, kind: str) -> None:
        self._problems.pop(kind, None)

    def status(self, name: str, hardware: str) -> DiagnosticStatus:
        """The next report."""
        self._problems = {kind: (level, text, left - 1) for kind, (level, text, left) in self._problems.items() if left}
        problems = sorted(((level, text) for level, text, _ in self._problems.values()), reverse=True)
        return DiagnosticStatus(
            level=problems[0][0] if problems else DiagnosticStatus.OK,
            name=name,
            hardware_id=hardware,
            message="; ".join(text for _, text in problems) or "OK",
            values=[KeyValue(key=key, value=str(value)) for key, value in {**self.readings, **self.totals}.items()],
        )
