"""The localizer stage: what all methods have in common."""

from pkgutil import resolve_name

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import DOA, DoaBlock
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.localize.liveness import Liveness
from soundloc_ros.localize.method import Method
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings import Settings
from soundloc_ros.stft import Spectra


class Localizer:
    """Gathers frames into blocks, leaves out dead microphones, runs the method and masks its candidates."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        self.array, self.settings = array, settings
        self.framing = METHODS[settings.method].framing
        self.gaps = 0
        self._liveness = Liveness(array.mics, self.framing.block_seconds)
        self._live = np.ones(array.mics, bool)
        self._pending = np.empty((0, array.mics, len(self.framing.bins)), np.complex64)
        self._next_frame: int | None = None
        self.method = self._new_method(self._live)

    @property
    def dead_mics(self) -> list[int]:
        return np.flatnonzero(~self._live).tolist()

    @property
    def outlook(self) -> str:
        """What follows from the dead microphones, for a message."""
        return "carrying on with the others" if self._live.sum() > 1 else "one microphone cannot find directions"

    def retune(self, settings: Settings) -> None:
        """Take new values of the live settings."""
        self.settings = self.method.settings = settings

    def reset(self) -> None:
        """Forget everything learnt."""
        self.method = self._new_method(self._live)

    def process(self, spectra: Spectra) -> list[DoaBlock]:
        """The candidates of each block that these frames complete."""
        first_block, blocks = self._whole_blocks(spectra)
        candidates = []
        for live, run in self._liveness.runs(blocks):
            if (live != self._live).any():
                self.method, self._live = self._new_method(live), live
            if live.sum() > 1:
                candidates += self.method.process(run if live.all() else np.ascontiguousarray(run[:, :, live]))
            else:
                candidates += [np.empty(0, DOA)] * len(run)
        samples = self.framing.block_frames * self.framing.hop
        return [
            DoaBlock(number * samples / RATE, samples / RATE, self._unmasked(doas))
            for number, doas in enumerate(candidates, first_block + 1)
        ]

    def _new_method(self, live: np.ndarray) -> Method:
        array = self.array.subset(np.flatnonzero(live)) if 1 < live.sum() < len(live) else self.array
        return resolve_name(METHODS[self.settings.method].implementation)(array, self.settings)

    def _whole_blocks(self, spectra: Spectra) -> tuple[int, np.ndarray]:
        """The index of the first block completed, and (blocks, frames, mics, bins)."""
        framing, size = self.framing, self.framing.block_frames
        found = (spectra.frame, spectra.hop, spectra.first_bin, *spectra.values.shape[1:])
        if found != (framing.frame, framing.hop, framing.bins.start, *self._pending.shape[1:]):
            raise InputError("these spectra are for another method or array: give the STFT and the localizer the same")
        first = spectra.first_sample // framing.hop
        if self._next_frame not in (None, first):
            self.gaps += 1
            self._pending = self._pending[:0]
            self.method.interrupt()
        self._next_frame = first + len(spectra.values)
        first -= len(self._pending)
        frames = np.concatenate([self._pending, spectra.values]) if len(self._pending) else spectra.values
        frames = frames[-first % size :]  # a block that lost its start is dropped
        whole = len(frames) // size * size
        self._pending = frames[whole:].copy()
        return -(-first // size), np.require(frames[:whole], np.complex64, ["C", "W"]).reshape(
            -1, size, *frames.shape[1:]
        )

    def _unmasked(self, doas: np.ndarray) -> np.ndarray:
        masks = self.settings.localizer
        if masks.masked_below_deg > -90:
            doas = doas[np.degrees(doas["elevation"]) >= masks.masked_below_deg]
        for start, end in zip(masks.masked_azimuths_deg[::2], masks.masked_azimuths_deg[1::2], strict=True):
            width = end - start if end >= start else (end - start) % 360
            doas = doas[(np.degrees(doas["azimuth"]) - start) % 360 > width]
        return doas
