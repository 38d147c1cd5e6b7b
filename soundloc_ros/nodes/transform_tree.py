"""Where one TF frame was in another."""

import math
from bisect import bisect_left
from operator import itemgetter

import numpy as np
from geometry_msgs.msg import Transform
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.nodes.messages import nanoseconds
from soundloc_ros.nodes.transforms import NoTransformError

_KEPT_NS = 10 * SECOND
_MOST_KEPT = 10_000  # transforms of one frame
_STATIC = -1  # in place of a stamp

Pose = tuple[Rotation, np.ndarray]  # takes a frame's points to another's: a rotation, then a (3,) translation


class TransformTree:
    """Each frame's recent poses in its parent. It interpolates as tf2 does, and never extrapolates."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, list[tuple[int, Transform]]]] = {}

    def add(self, message: TFMessage, static: bool = False) -> None:
        for link in message.transforms:
            child, parent = link.child_frame_id.lstrip("/"), link.header.frame_id.lstrip("/")
            stamp = _STATIC if static else nanoseconds(link.header.stamp)
            known_parent, history = self._links.get(child, ("", []))
            if static or parent != known_parent or stamp < history[-1][0] - SECOND or history[0][0] == _STATIC:
                history = []  # the frame was attached anew, or time jumped back
                self._links[child] = (parent, history)
            history.insert(bisect_left(history, stamp, key=itemgetter(0)), (stamp, link.transform))
            while len(history) > _MOST_KEPT or (len(history) > 2 and history[1][0] < stamp - _KEPT_NS):
                del history[0]

    def pose(self, frame: str, fixed_frame: str, stamp_ns: int | None) -> Pose:
        """Of `frame` in `fixed_frame` at that time, or the latest for None."""
        ours, theirs = self._ancestry(frame), self._ancestry(fixed_frame)
        common = next((ancestor for ancestor in ours if ancestor in theirs), None)
        if common is None:
            raise NoTransformError(f"TF does not connect {frame} to {fixed_frame}")
        rotation, origin = self._along(ours[: ours.index(common)], stamp_ns)
        fixed_rotation, fixed_origin = self._along(theirs[: theirs.index(common)], stamp_ns)
        return fixed_rotation.inv() * rotation, fixed_rotation.apply(origin - fixed_origin, inverse=True)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while frames[-1] in self._links and self._links[frames[-1]][0] not in frames:
            frames.append(self._links[frames[-1]][0])
        return frames

    def _along(self, frames: list[str], stamp_ns: int | None) -> Pose:
        rotation, origin = Rotation.identity(), np.zeros(3)
        for frame in frames:
            turn, shift = self._in_parent(frame, stamp_ns)
            rotation, origin = turn * rotation, turn.apply(origin) + shift
        return rotation, origin

    def _in_parent(self, frame: str, stamp_ns: int | None) -> Pose:
        history = self._links[frame][1]
        if stamp_ns is None or history[-1][0] in (_STATIC, stamp_ns):
            return _pose(frame, history[-1][1])
        if not history[0][0] <= stamp_ns <= history[-1][0]:
            ahead = (stamp_ns - history[-1][0]) / SECOND
            raise NoTransformError(f"TF has no pose of {frame} when the sound was heard, {ahead:+.2f} s from its last")
        after = bisect_left(history, stamp_ns + 1, key=itemgetter(0))
        (start, first), (end, second) = history[after - 1 : after + 1]
        (rotation, origin), (next_rotation, next_origin) = _pose(frame, first), _pose(frame, second)
        share = (stamp_ns - start) / (end - start)
        turn = Rotation.from_rotvec(share * (rotation.inv() * next_rotation).as_rotvec())
        return rotation * turn, origin + share * (next_origin - origin)


def _pose(frame: str, transform: Transform) -> Pose:
    turn, shift = transform.rotation, transform.translation
    quaternion, translation = [turn.x, turn.y, turn.z, turn.w], [shift.x, shift.y, shift.z]
    if not (0.9 < math.hypot(*quaternion) < 1.1 and math.isfinite(sum(translation))):
        raise NoTransformError(f"TF's pose of {frame} is not finite, or its quaternion is not of unit length")
    return Rotation.from_quat(quaternion), np.array(translation)
