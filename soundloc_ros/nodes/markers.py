"""The markers node: sources and candidates in, something to look at in RViz out."""

import numpy as np
from geometry_msgs.msg import PoseArray
from visualization_msgs.msg import MarkerArray

from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes import drawing
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.messages import read_doas
from soundloc_ros.nodes.topics import Output
from soundloc_ros.nodes.transforms import NoTransformError, listen_to_tf


class MarkersNode(StageNode):
    branches = ("fixed_frame", "markers")

    def __init__(self) -> None:
        super().__init__("markers")
        self._markers = Output(self, MarkerArray, "doa/markers")
        self._poses = Output(self, PoseArray, "doa/poses")

    def activate(self) -> None:
        self._candidates: DoaArray | None = None
        self._transforms = listen_to_tf(self) if self.settings.fixed_frame else None
        self.listen(DoaArray, "doa/candidates", self._on_candidates)
        self._sources = self.listen(DoaArray, "doa/sources", self._on_sources)

    def inspect(self) -> None:
        self.expect(self._sources)

    def _on_candidates(self, message: DoaArray) -> None:
        self._candidates = message

    def _on_sources(self, message: DoaArray) -> None:
        if not (self._poses.wanted or self._markers.wanted):
            return
        sources, length = read_doas(message), self.settings.markers.length
        try:
            origin = self._array_origin(message.header.frame_id)
        except NoTransformError as error:
            self.health.problem("no transform", str(error))
            return
        self._poses.publish(PoseArray(header=message.header, poses=[drawing.pose(each, origin) for each in sources]))
        if self._markers.wanted:
            markers = [drawing.clear(message.header), *drawing.sources(message.header, sources, origin, length)]
            if self._candidates:
                markers += drawing.microphones(self._candidates.header, self.array.positions)
                markers += drawing.candidates(self._candidates.header, read_doas(self._candidates), length)
            self._markers.publish(MarkerArray(markers=markers))

    def _array_origin(self, frame_id: str) -> np.ndarray:
        """Sources in a fixed frame have its axes, but are still heard from where the array is."""
        if not self._transforms:
            return np.zeros(3)
        if not self._candidates:
            raise NoTransformError("waiting for doa/candidates to name the array's frame")
        return self._transforms.pose(self._candidates.header.frame_id, frame_id, None)[1]
