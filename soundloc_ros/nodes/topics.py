"""A node's inputs and outputs. Between nodes of one process, messages are handed over without DDS."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

DEPTH = 30  # messages that a queue holds: 3 s of blocks
LARGEST_BYTES = 250_000  # of a message that we send; Fast DDS starts to lose them at twice this


def publisher(node: Node, kind: type, topic: str, qos: QoSProfile) -> Publisher:
    """Without rclpy's handlers of QoS events, which cost as much at each wake-up as all else that it waits on."""
    return node.create_publisher(kind, topic, qos, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False))


class Output:
    in_this_process: ClassVar[dict[str, "Output"]] = {}

    def __init__(self, node: Node, kind: type, topic: str, kept: int = 0) -> None:
        """It keeps its last `kept` messages for subscribers that come later."""
        self._node, self._kept = node, kept
        self._publisher = publisher(
            node, kind, topic, QoSProfile(depth=kept or DEPTH, durability=_durability(kept > 0))
        )
        self._name = node.resolve_topic_name(topic)
        self.neighbours: list[Callable[[Any], None]] = []
        self.in_this_process[self._name] = self

    @property
    def wanted(self) -> bool:
        return bool(self.neighbours or self._publisher.get_subscription_count())

    def publish(self, message: Any) -> None:
        if self._kept or self._publisher.get_subscription_count():
            self._publisher.publish(message)
        for receive in self.neighbours:
            receive(message)

    def close(self) -> None:
        del self.in_this_process[self._name]
        self._node.destroy_publisher(self._publisher)


def has_subscriber(node: Node, name: str) -> bool:
    output = Output.in_this_process.get(name)
    return output.wanted if output else bool(node.count_subscribers(name))


class Input:
    """A subscription that takes on its publishers' QoS, and can say why it hears nothing."""

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = DEPTH,
        latched: bool = False,
    ) -> None:
        """`latched` asks for a publisher's last message, where it keeps one."""
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._latched, self._qos = latched, QoSProfile(depth=depth, durability=_durability(latched))
        self.name = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._neighbour: Output | None = None
        self.heard_at = time.monotonic()

    @property
    def publishers(self) -> int:
        return self._node.count_publishers(self.name)

    def open(self) -> None:
        if self._subscription or self._neighbour:
            return
        self.heard_at = time.monotonic()
        self._neighbour = Output.in_this_process.get(self.name)
        if self._neighbour:
            self._neighbour.neighbours.append(self._receive)
        else:
            unwatched = SubscriptionEventCallbacks(use_default_callbacks=False)  # `match_qos` and `why_silent` watch
            self._subscription = self._node.create_subscription(
                self._kind, self._topic, self._receive, self._qos, event_callbacks=unwatched
            )

    def close(self) -> None:
        if self._neighbour:
            self._neighbour.neighbours.remove(self._receive)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._neighbour = self._subscription = None

    def match_qos(self) -> None:
        """Reliable if every publisher is, since a reliable subscriber hears nothing from one that is not."""
        if not self._subscription:
            return
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.name)]
        reliable = all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)
        kept = self._latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        qos = QoSProfile(
            depth=self._qos.depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=_durability(kept),
        )
        if qos != self._qos:
            if qos.reliability != self._qos.reliability:
                self._node.get_logger().info(f"subscribing to {self.name} again, as {qos.reliability.name}")
            self._qos = qos
            self.close()
            self.open()

    def why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.name)
        if not publishers:
            return f"nothing publishes {self.name}: start the node before this one, or remap the topic"
        first = publishers[0]
        if not first.topic_type.endswith(f"/{self._kind.__name__}"):
            return f"{self.name} carries {first.topic_type}, not {self._kind.__name__}"
        return f"{first.node_name} has sent nothing on {self.name} for {time.monotonic() - self.heard_at:.0f} s"

    def _receive(self, message: Any) -> None:
        self.heard_at = time.monotonic()
        self._callback(message)


def _durability(kept: bool) -> DurabilityPolicy:
    return DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE
