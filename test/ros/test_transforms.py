"""A turning head."""

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from harness import Microphones, azimuths_deg, lasting
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from soundloc_ros.arrays.files import load_array
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.messages import header
from soundloc_ros.nodes.transform_tree import TransformTree
from soundloc_ros.nodes.transforms import NoTransformError


def link(parent, child, stamp_ns, rotation, origin=(0.0, 0.0, 0.0)):
    transform = Transform(
        rotation=Quaternion(**dict(zip("xyzw", rotation.as_quat().tolist(), strict=True))),
        translation=Vector3(**dict(zip("xyz", map(float, origin), strict=True))),
    )
    stamped = TransformStamped(header=header(stamp_ns, parent), child_frame_id=child, transform=transform)
    return TFMessage(transforms=[stamped])


def yaw(degrees):
    return Rotation.from_euler("z", degrees, degrees=True)


def test_poses_are_chained_and_interpolated_but_never_extrapolated():
    tree = TransformTree()
    tree.add(link("base", "head", 0, yaw(90), (1, 0, 0)), static=True)
    tree.add(link("odom", "base", 12 * SECOND, yaw(-100), (0, 0, 0)))
    tree.add(link("odom", "base", 13 * SECOND, yaw(-80), (0, 4, 0)))
    rotation, origin = tree.pose("head", "odom", 25 * SECOND // 2)
    assert rotation.magnitude() == pytest.approx(0, abs=1e-9)
    assert origin == pytest.approx([0, 1, 0])
    for frame, stamp in [("head", 14 * SECOND), ("head", 11 * SECOND), ("tail", 12 * SECOND)]:
        with pytest.raises(NoTransformError):
            tree.pose(frame, "odom", stamp)

    tree.add(link("odom", "base", SECOND, yaw(0)))  # a bag starts again
    assert tree.pose("head", "odom", None)[0].magnitude() == pytest.approx(np.pi / 2)


def test_poses_are_tf2s():
    buffer, tree, rng = pytest.importorskip("tf2_ros").Buffer(), TransformTree(), np.random.default_rng(0)
    parents = {"odom": "map", "base": "odom", "neck": "base", "head": "neck", "dock": "map"}
    for child, parent in parents.items():
        static = child in ("head", "dock")
        for second in [0] if static else range(1, 5):
            message = link(parent, child, second * SECOND, Rotation.from_rotvec(rng.normal(size=3)), rng.normal(size=3))
            tree.add(message, static)
            (buffer.set_transform_static if static else buffer.set_transform)(message.transforms[0], "test")
    for _ in range(100):
        frame, fixed = rng.choice([*parents, "map"], 2, replace=False).tolist()
        stamp = int(rng.integers(SECOND, 4 * SECOND))
        theirs = buffer.lookup_transform(fixed, frame, Time(nanoseconds=stamp)).transform
        rotation, origin = tree.pose(frame, fixed, stamp)
        assert abs(rotation.as_quat() @ [getattr(theirs.rotation, axis) for axis in "xyzw"]) == pytest.approx(1)
        assert origin == pytest.approx([getattr(theirs.translation, axis) for axis in "xyz"], abs=1e-6)


def test_a_source_keeps_its_id_and_bearing_while_the_head_turns(graph, scene):
    rng, room = np.random.default_rng(0), Room(load_array("hrp2_head"), (6, 7, 3), (2.8, 3.2, 1.4), 0.3)
    voice = scene[: 4 * RATE, 0] * (np.arange(4 * RATE) > RATE // 2)
    audio = render(room, Source(voice, 40, speed_deg_s=-90), rng) + 3e-4 * rng.standard_normal((len(voice), 8))
    odom, neck, head = (f"{graph.namespace[1:]}/{name}" for name in ("odom", "neck", "head"))  # /tf is shared

    candidates, sources = graph.record(DoaArray, "doa/candidates"), graph.record(DoaArray, "doa/sources")
    markers = graph.record(MarkerArray, "doa/markers")
    graph.start("stft", "localizer", "counter", "markers", fixed_frame=odom)
    microphones = Microphones(graph, frame_id=head)
    microphones.describe()
    microphones.play(np.zeros((RATE, 8)), candidates)
    graph.diagnosis("counter", f"TF does not connect {head} to {odom}")
    assert not sources

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.publisher(TFMessage, "/tf_static", latched, subscribers=2).publish(link(neck, head, 0, yaw(30)))
    tf, start = graph.publisher(TFMessage, "/tf", subscribers=2), microphones.next_ns
    for step in range(-10, 42):
        tf.publish(link(odom, neck, start + step * SECOND // 10, yaw(9 * step - 30), (2, 3, 1)))
    graph.until(lambda: len(sources) == 5)  # the blocks that were still waiting
    graph.settle("markers")
    microphones.play(audio, sources)

    assert list(lasting(sources).values()) == [pytest.approx(40, abs=3)]
    steady = abs(azimuths_deg(sources) - 40) < 5
    assert steady.sum() >= 30 and (~steady).sum() <= 3
    assert {message.header.frame_id for message in sources} == {odom}
    arrow = next(marker for message in markers for marker in message.markers if marker.ns == "arrows")
    assert [getattr(arrow.pose.position, axis) for axis in "xyz"] == pytest.approx([2, 3, 1])
