"""A sound card, brought from PortAudio's thread to the node's."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing

import numpy as np

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.devices import Capture
from soundloc_ros.errors import InputError
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.health import ERROR
from soundloc_ros.nodes.topics import DEPTH


class SoundCard:
    frame_id = ""

    def __init__(self, node: StageNode, publish: Callable[[np.ndarray, int], None]) -> None:
        self._node, self._publish = node, publish
        self._chunks: deque[Chunk] = deque(maxlen=DEPTH)
        self._faults: deque[tuple[str, str]] = deque(maxlen=DEPTH)
        with closing(self._open()) as capture:  # an inactive node does not listen
            self.rate, self.channels = capture.rate, capture.channels

    def start(self) -> None:
        node, stopped = self._node, threading.Event()
        self._chunks.clear()
        self._capture = node.while_active.enter_context(closing(self._open()))
        self.rate, self.channels = self._capture.rate, self._capture.channels
        node.get_logger().info(f"listening to {self._capture.name}: {self.channels} channels at {self.rate} Hz")
        node.health.readings["device"] = self._capture.name
        arrival = node.create_guard_condition(self._publish_chunks)
        node.while_active.callback(node.destroy_guard_condition, arrival)

        def relay() -> None:
            while not stopped.is_set():
                if chunk := self._capture.read(timeout=0.2):
                    self._chunks.append(chunk)
                    arrival.trigger()

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        node.while_active.callback(thread.join)
        node.while_active.callback(stopped.set)

    def inspect(self) -> None:
        health = self._node.health
        while self._faults:
            health.event(*self._faults.popleft())
        if self._capture.connected:
            health.solved("disconnections")
        else:
            health.problem("disconnections", f"{self._capture.name} has stopped; waiting for it to return", ERROR)

    def _open(self) -> Capture:
        settings = self._node.settings.capture
        try:
            return Capture(
                settings.device,
                self._node.array,
                lambda kind, line: self._faults.append((kind, line)),
                settings.rate or None,
                settings.channels or None,
            )
        except InputError as error:
            raise InputError(f"capture.device: {error}") from error

    def _publish_chunks(self) -> None:
        while self._chunks:
            chunk = self._chunks.popleft()
            self._publish(chunk.audio, chunk.stamp_ns or 0)
