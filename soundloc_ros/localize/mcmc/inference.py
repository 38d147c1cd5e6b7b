"""The whole posterior of a recording, with the figures that say whether to trust it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.recordings import open_recording
from soundloc_ros.doa import angles
from soundloc_ros.errors import InputError
from soundloc_ros.framing import Framing
from soundloc_ros.localize.covariance import covariance_of, independent_frames, typical_room
from soundloc_ros.localize.mcmc.collapsed import CollapsedSampler
from soundloc_ros.localize.mcmc.convergence import worst_mixing
from soundloc_ros.localize.mcmc.method import search_grid
from soundloc_ros.localize.mcmc.posterior import ABSENT, Estimates
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings import Settings
from soundloc_ros.stft import Stft

MOST_CELLS = 10_000  # bins times blocks
MOST_MOVES = 200_000_000  # over all cells and chains


@dataclass(frozen=True, eq=False)
class Posterior:
    """Angles are radians, and NaN where a slot holds no source."""

    frequencies: np.ndarray  # (bins,) Hz
    times: np.ndarray  # (blocks,) s, at each block's end
    azimuths: np.ndarray  # (bins, blocks, chains, draws, slots): the samples, in no fixed order of slots
    elevations: np.ndarray
    estimates: Estimates  # leading with (bins, blocks)
    acceptance: np.ndarray  # (bins, blocks)
    effective_sample_size: np.ndarray  # (bins, blocks): the worst over the count and the sources' azimuths
    r_hat: np.ndarray  # (bins, blocks): likewise
    noise: np.ndarray  # (bins, mics, mics): K0, of unit power
    nu0: np.ndarray  # (bins, chains)


def sample_posterior(
    audio: str | Path | np.ndarray,
    array: MicArray | str | Path = "hrp2_head",
    *,
    rate: int | None = None,
    band_hz: tuple[float, float] = (1250, 2157),
    chains: int = 4,
    moves: int = 2000,
    settings: Settings | None = None,
) -> Posterior:
    """Sample the hierarchical model over all blocks of an audio file, or of (samples, channels) at `rate` Hz.

    Steady sounds are sources here, as in the paper. Of the settings, `mcmc.max_sources`, `nu0` and `seed` apply.
    """
    array = array if isinstance(array, MicArray) else load_array(array)
    options = (settings or Settings()).mcmc
    framing = replace(METHODS["mcmc"].framing, low_hz=band_hz[0], high_hz=band_hz[1])
    if not (0 < band_hz[0] <= band_hz[1] < 8000 and framing.bins):
        raise InputError("band_hz must lie between 0 and 8000 Hz, and hold a multiple of 31.25 Hz")
    if chains < 1 or moves < 100:
        raise InputError("sampling needs at least 1 chain and 100 moves")
    covariance = _covariances(audio, rate, array, framing, min(MOST_CELLS, MOST_MOVES // (chains * moves)))

    grid, frequencies = search_grid(array), np.array(framing.frequencies)
    counts = (0, min(options.max_sources, array.mics - 1))
    steering, room = array.manifold.response(grid.directions, frequencies), typical_room(array, frequencies)
    sampler = CollapsedSampler(grid, steering, independent_frames(framing), counts)
    rng = np.random.default_rng(options.seed)
    nu0 = max(options.nu0, array.mics) if options.nu0 else None
    runs = [sampler.run(covariance, room, nu0, moves, rng) for _ in range(chains)]

    points = np.stack([run.settled for run in runs], axis=2)
    sizes, r_hats = np.swapaxes([worst_mixing(one_bin, grid.directions) for one_bin in points], 0, 1)
    azimuths, elevations = np.where(points == ABSENT, np.nan, np.array(angles(grid.directions), np.float32)[:, points])
    return Posterior(
        frequencies,
        framing.block_seconds * np.arange(1, covariance.shape[1] + 1),
        azimuths,
        elevations,
        Estimates.of(points.reshape(*points.shape[:2], -1, counts[1]), grid.directions),
        np.mean([run.acceptance for run in runs], axis=0),
        sizes,
        r_hats,
        np.mean([run.noise for run in runs], axis=0),
        np.stack([run.nu0 for run in runs], axis=1),
    )


def _covariances(
    audio: str | Path | np.ndarray, rate: int | None, array: MicArray, framing: Framing, most_cells: int
) -> np.ndarray:
    """(bins, blocks, mics, mics)."""
    size, most_blocks = framing.block_frames, most_cells // len(framing.bins)
    frames = np.empty((0, array.mics, len(framing.bins)), np.complex64)
    with open_recording(audio, rate=rate) as recording:
        stft = Stft(framing, recording.rate, array.mics)
        for chunk in recording.chunks:
            frames = np.concatenate([frames, stft.process(array.select(chunk.audio)).values])
            if len(frames) // size > most_blocks:
                seconds = most_blocks * framing.block_seconds
                raise InputError(f"with this band and these chains, the limit is {seconds:.1f} s of audio")
    if len(frames) < size:
        raise InputError(f"{recording.name} must last at least {framing.block_seconds} s")
    blocks = frames[: len(frames) // size * size].reshape(-1, size, *frames.shape[1:])
    return covariance_of(blocks.transpose(3, 0, 2, 1))
