"""Listening to /tf and /tf_static."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from soundloc_ros.nodes.base import StageNode

if TYPE_CHECKING:
    from soundloc_ros.nodes.transform_tree import TransformTree


class NoTransformError(LookupError):
    pass


def listen_to_tf(node: StageNode, on_change: Callable[[], None] = lambda: None) -> "TransformTree":
    """A tree that stays up to date while the node is active."""
    from soundloc_ros.nodes.transform_tree import TransformTree  # only now: scipy.spatial is slow to load, and large

    tree = TransformTree()

    def add(message: TFMessage, static: bool = False) -> None:
        tree.add(message, static)
        on_change()

    node.listen(TFMessage, "/tf", add, depth=100)
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    subscription = node.create_subscription(TFMessage, "/tf_static", lambda message: add(message, True), latched)
    node.while_active.callback(node.destroy_subscription, subscription)
    return tree
