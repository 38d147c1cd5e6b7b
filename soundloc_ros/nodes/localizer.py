"""The localizer node: spectra in, candidate directions out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from soundloc_ros.audio.continuity import SECOND, Ordering
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.localize.localizer import Localizer
from soundloc_ros.msg import DoaArray, Spectra
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.messages import doa_message, nanoseconds, read_spectra
from soundloc_ros.nodes.noise_files import load_noise, save_noise
from soundloc_ros.nodes.topics import Output
from soundloc_ros.settings import Settings
from soundloc_ros.srv import NoiseFile
from soundloc_ros.stft import Stft


class LocalizerNode(StageNode):
    branches = ("noise_file", *(name for name in Settings.__dataclass_fields__ if name != "counter"))

    def __init__(self) -> None:
        super().__init__("localizer")
        self._candidates = Output(self, DoaArray, "doa/candidates")
        self._serve(NoiseFile, "~/save_noise", self._save_noise)
        self._serve(NoiseFile, "~/load_noise", self._load_noise)
        self._serve(Trigger, "~/reset_noise", self._reset_noise)

    def configure(self) -> None:
        self.get_logger().info(f"preparing {self.settings.method}; a first run compiles it, for up to 30 s")
        self._compile()
        self._localizer = Localizer(self.array, self.settings)
        if self.settings.noise_file and self._noise_path("").exists():
            self.get_logger().info(self._load_noise(NoiseFile.Request()))

    def activate(self) -> None:
        self._ordering: Ordering[tuple[Any, Any]] = Ordering(self.health.event)
        self._spectra = self.listen(Spectra, "spectra", self._on_spectra)

    def retune(self) -> None:
        self._localizer.retune(self.settings)

    def inspect(self) -> None:
        self.expect(self._spectra)
        channels = self.array.channels or range(self.array.mics)
        dead = ", ".join(str(channels[mic]) for mic in self._localizer.dead_mics)
        self.health.readings["dead channels"] = dead
        if dead:
            self.health.problem("dead", f"dead channels (from 0): {dead}; {self._localizer.outlook}")

    def _on_spectra(self, arrived: Spectra) -> None:
        read = read_spectra(arrived)
        span = len(read.values) * self._localizer.framing.hop * SECOND // RATE
        for header, spectra in self._ordering.admit(nanoseconds(arrived.header.stamp), span, (arrived.header, read))[0]:
            gaps = self._localizer.gaps
            try:
                blocks = self._localizer.process(spectra)
            except InputError:
                self._ordering = Ordering(self.health.event)  # or this stamp would make good spectra seem old
                raise
            for block in blocks:
                stamp = nanoseconds(header.stamp) + (round(block.time * RATE) - spectra.first_sample) * SECOND // RATE
                self._candidates.publish(doa_message(block, stamp, header.frame_id))
                self.published(stamp)
            if self._localizer.gaps > gaps:
                self.health.event("gaps", "spectra were lost")

    def _compile(self) -> None:
        """A throwaway localizer hears quiet, and then a sound."""
        localizer, rng = Localizer(self.array, self.settings), np.random.default_rng(0)
        samples = 3 * localizer.framing.block_frames * localizer.framing.hop
        audio = 0.001 * rng.standard_normal((samples, self.array.mics))
        audio[samples // 2 :] += 0.1 * rng.standard_normal((samples - samples // 2, 1))
        localizer.process(Stft(localizer.framing, RATE, self.array.mics).process(audio))

    def _serve(self, kind: type, name: str, action: Callable[[Any], str]) -> None:
        def serve(request: Any, response: Any) -> Any:
            try:
                if not self.configured:
                    raise InputError("the localizer is not configured")
                response.message, response.success = action(request), True
            except (InputError, OSError) as error:
                response.message = str(error)
            return response

        self.create_service(kind, name, serve)

    def _save_noise(self, request: NoiseFile.Request) -> str:
        path = self._noise_path(request.path)
        save_noise(self._localizer.method, path, request.overwrite)
        return f"saved the room's noise in {path}"

    def _load_noise(self, request: NoiseFile.Request) -> str:
        path = self._noise_path(request.path)
        load_noise(self._localizer.method, path)
        return f"loaded the room's noise from {path}"

    def _reset_noise(self, request: Trigger.Request) -> str:
        self._localizer.reset()
        return "forgot the room's noise"

    def _noise_path(self, given: str) -> Path:
        if not (given or self.settings.noise_file):
            raise InputError("give a path, or set the noise_file parameter")
        return Path(given or self.settings.noise_file).expanduser()
