"""Directions as RViz markers."""

import colorsys
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from soundloc_ros.doa import unit_vectors

_LIFETIME = Duration(nanosec=600_000_000)  # so that the picture goes when the messages stop
_GOLDEN_TURN = (3 - math.sqrt(5)) / 2  # hues this far apart stay distinct for the longest
_NINETY_PERCENT = 2.146  # standard deviations to the edge of the ellipse that holds this much
_CIRCLE = np.linspace(0, 2 * np.pi, 37)
_MOST_CANDIDATES = 60


def pose(source: np.void, origin: np.ndarray) -> Pose:
    """At the array, with its x axis towards the source."""
    yaw, pitch = float(source["azimuth"]) / 2, -float(source["elevation"]) / 2
    orientation = Quaternion(
        x=-math.sin(yaw) * math.sin(pitch),
        y=math.cos(yaw) * math.sin(pitch),
        z=math.sin(yaw) * math.cos(pitch),
        w=math.cos(yaw) * math.cos(pitch),
    )
    return Pose(position=_points(origin[None])[0], orientation=orientation)


def clear(header: Header) -> Marker:
    return Marker(header=header, action=Marker.DELETEALL)


def sources(header: Header, doas: np.ndarray, origin: np.ndarray, length: float) -> Iterator[Marker]:
    """For each, in its id's colour: an arrow, the region that holds it nine times in ten, and a label."""
    for source in doas:
        number, azimuth, elevation = int(source["id"]), float(source["azimuth"]), float(source["elevation"])
        red, green, blue = colorsys.hsv_to_rgb(number * _GOLDEN_TURN % 1, 0.6, 1.0)
        common: dict[str, Any] = {"id": number % 2**31, "color": ColorRGBA(r=red, g=green, b=blue, a=1.0)}
        size = (length, 0.03 * length, 0.03 * length)
        yield _marker(header, "arrows", Marker.ARROW, size, pose=pose(source, origin), **common)

        across = min(_NINETY_PERCENT * source["azimuth_std"], np.pi) * np.cos(_CIRCLE)
        upward = min(_NINETY_PERCENT * source["elevation_std"], np.pi / 2) * np.sin(_CIRCLE)
        outline = _points(origin + length * unit_vectors(azimuth + across, elevation + upward))
        yield _marker(header, "uncertainty", Marker.LINE_STRIP, (0.008 * length, 0, 0), points=outline, **common)

        beyond = origin + length * (1.3 * unit_vectors(azimuth, elevation) + [0, 0, 0.05])
        text = f"#{number}\n{math.degrees(azimuth):.0f}deg"  # RViz draws spaces very wide, and no degree sign
        place = Pose(position=_points(beyond[None])[0])
        yield _marker(header, "labels", Marker.TEXT_VIEW_FACING, (0, 0, 0.1 * length), pose=place, text=text, **common)


def candidates(header: Header, doas: np.ndarray, length: float) -> Iterator[Marker]:
    """The array's horizon with a tick straight ahead, and a dot for each candidate, as bright as it is likely."""
    ring, grey = (
        _points(length * np.vstack([unit_vectors(_CIRCLE), [1.12, 0, 0]])),
        ColorRGBA(r=0.6, g=0.6, b=0.6, a=1.0),
    )
    yield _marker(header, "ring", Marker.LINE_STRIP, (0.004 * length, 0, 0), points=ring, color=grey)
    if len(doas):
        doas = doas[np.argsort(doas["support"])[-_MOST_CANDIDATES:]]
        points = _points(length * unit_vectors(doas["azimuth"], doas["elevation"]))
        shades = (0.3 + 0.7 * doas["confidence"].clip(0, 1)).tolist()
        colors = [ColorRGBA(r=shade, g=shade, b=shade, a=1.0) for shade in shades]
        size = (0.035 * length,) * 3
        yield _marker(header, "candidates", Marker.SPHERE_LIST, size, points=points, colors=colors, color=grey)


def microphones(header: Header, positions: np.ndarray) -> Iterator[Marker]:
    white = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    yield _marker(header, "microphones", Marker.SPHERE_LIST, (0.02,) * 3, points=_points(positions), color=white)


def _marker(header: Header, namespace: str, shape: int, size: tuple[float, float, float], **fields: Any) -> Marker:
    x, y, z = map(float, size)
    return Marker(header=header, ns=namespace, type=shape, scale=Vector3(x=x, y=y, z=z), lifetime=_LIFETIME, **fields)


def _points(positions: np.ndarray) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in positions.astype(float).tolist()]
