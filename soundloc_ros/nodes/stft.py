"""The STFT node: audio in, spectra out."""

from dataclasses import replace

import numpy as np

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.audio.copies import CopyGuard
from soundloc_ros.framing import RATE
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.msg import Spectra
from soundloc_ros.nodes.audio_input import AudioInput
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.messages import spectra_message
from soundloc_ros.nodes.topics import LARGEST_BYTES, Output
from soundloc_ros.stft import Stft

_CLIPPED = 0.999  # of full scale


class StftNode(StageNode):
    branches = ("method", "frame_id", "gap_tolerance")

    def __init__(self) -> None:
        super().__init__("stft")
        self._spectra = Output(self, Spectra, "spectra")

    def activate(self) -> None:
        self._audio = AudioInput(self, self._on_start, self._on_chunk)

    def inspect(self) -> None:
        self._audio.inspect()

    def _on_start(self, rate: int) -> None:
        self._stft = Stft(METHODS[self.settings.method].framing, rate, self.array.mics)
        self._guard = CopyGuard(self.array)
        self._pending: list[np.ndarray] = []
        self._samples = 0  # since the stream's start, the pending and the lost included

    def _on_chunk(self, chunk: Chunk) -> None:
        """Audio gathers until it completes a block, as the localizer could do nothing with it before."""
        framing, rate = self._stft.framing, self._stft.rate
        if chunk.lost:
            self._stft.skip(sum(map(len, self._pending)) + chunk.lost)
            self._pending = []
        start = self._samples + chunk.lost
        self._samples = start + len(chunk.audio)
        self._pending.append(self.array.select(chunk.audio))
        block = framing.block_frames * framing.hop * rate
        if self._samples * RATE // block > start * RATE // block:
            audio, self._pending = np.concatenate(self._pending), []
            self._publish(audio, (chunk.stamp_ns or 0) - start * SECOND // rate)

    def _publish(self, audio: np.ndarray, stream_start_ns: int) -> None:
        self._note_clipping(audio)
        spectra = self._stft.process(audio)
        self._guard.inspect(audio)  # after the STFT, which must keep time through a refusal
        most_frames = max(LARGEST_BYTES // spectra.values[0].nbytes, 1)
        for first in range(0, len(spectra.values), most_frames):
            first_sample = spectra.first_sample + first * spectra.hop
            part = replace(spectra, first_sample=first_sample, values=spectra.values[first : first + most_frames])
            stamp = stream_start_ns + first_sample * SECOND // RATE
            self._spectra.publish(spectra_message(part, stamp, self._audio.frame_id))
            self.published(stamp + len(part.values) * part.hop * SECOND // RATE)

    def _note_clipping(self, audio: np.ndarray) -> None:
        if max(audio.max(), -audio.min()) >= _CLIPPED:
            channels = np.array(self.array.channels or range(self.array.mics))[(abs(audio) >= _CLIPPED).any(axis=0)]
            self.health.event("clipping", f"clipped channels (from 0): {', '.join(map(str, channels))}; lower the gain")
