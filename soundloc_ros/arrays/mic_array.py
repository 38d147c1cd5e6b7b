"""A microphone array, as every stage sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from soundloc_ros.arrays.fold import Fold
from soundloc_ros.arrays.manifolds import FreeField, Manifold, RigidSphere
from soundloc_ros.doa import even_directions
from soundloc_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class MicArray:
    positions: np.ndarray  # (mics, 3), m
    manifold: Manifold
    channels: tuple[int, ...] | None = None  # each microphone's channel in the stream; None for all, in order

    @classmethod
    def free_field(cls, positions: np.ndarray) -> "MicArray":
        return cls(positions, FreeField(positions))

    @classmethod
    def rigid_sphere(cls, positions: np.ndarray) -> "MicArray":
        return cls(positions, RigidSphere(positions))

    @property
    def mics(self) -> int:
        return len(self.positions)

    @cached_property
    def fold(self) -> Fold:
        if isinstance(self.manifold, RigidSphere):
            return Fold.of(np.vstack([self.positions, np.zeros(3)]))
        fold = Fold.of(self.positions)
        # A measured body tells its two sides apart, even if its microphones lie in a plane.
        return fold if isinstance(self.manifold, FreeField) or fold.dimensions == 1 else Fold(3, np.eye(3))

    def diffuse_covariance(self, frequencies: np.ndarray) -> np.ndarray:
        """(frequencies, mics, mics): sound that comes equally from all sides, of unit power at the mean microphone."""
        response = self.manifold.response(even_directions(300), frequencies)
        covariance = response.swapaxes(1, 2) @ response.conj()
        return covariance / np.einsum("fmm->f", covariance).real[:, None, None] * self.mics

    def subset(self, mics: np.ndarray) -> "MicArray":
        """The array of the microphones with these indices."""
        channels = np.array(self.channels or range(self.mics))[mics]
        return MicArray(self.positions[mics], self.manifold.subset(mics), tuple(channels.tolist()))

    def check_channels(self, count: int) -> None:
        """Refuse a stream of `count` channels that cannot be this array's."""
        if self.channels is None and count != self.mics:
            hint = "; list theirs under `channels` in the array file" if count > self.mics else ""
            raise InputError(f"the audio has {count} channel(s), but the array has {self.mics} microphones{hint}")
        if self.channels and count <= max(self.channels):
            raise InputError(
                f"the audio has {count} channel(s), but the array uses channel {max(self.channels)}, from 0"
            )

    def select(self, audio: np.ndarray) -> np.ndarray:
        """(samples, channels) of the stream to (samples, mics)."""
        if audio.ndim != 2 or audio.dtype.kind != "f":
            raise InputError(f"audio must be (samples, channels) of floats, not {audio.shape} of {audio.dtype}")
        self.check_channels(audio.shape[1])
        return audio if self.channels is None else audio[:, self.channels]
