"""Each contender's reports on an example: a `DOA` array for every 0.1 s."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import odas

from soundloc_ros.api import Pipeline, Settings
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.doa import DOA, angles, wrap
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import BLOCK, Example
from soundloc_ros.lab.scoring import due_sources

_WINDOW = 0.4  # s that a peer's report looks back
ODAS_TUNINGS = [(odas.Tuning(0.3, 0.15), 0.02), (odas.Tuning(0.4, 0.25), 0.1)]  # each with its gate on activity


def ours(example: Example, settings: Settings | None = None) -> list[np.ndarray]:
    blocks = Pipeline(replace(example.array, channels=None), RATE, settings).process(example.audio)
    repeats = round(blocks[0].duration / BLOCK)  # a longer block's report stands until the next
    return [np.empty(0, DOA)] * (repeats - 1) + [block.doas for block in blocks for _ in range(repeats)]


def odas_tracks(example: Example, checkout: Path, tuning: odas.Tuning, gate: float) -> list[np.ndarray]:
    """Tracks that have been active of late. One within 10 degrees of another is left out, which favours ODAS."""
    result, reports = odas.run(checkout, example.audio, example.array, tuning), []
    for end in np.arange(1, len(example.audio) // round(BLOCK * RATE) + 1) * BLOCK:
        first, last = np.searchsorted(result.times, [end - _WINDOW, end + 1e-6])
        ids = result.ids[last - 1]
        activity = (result.activity[first:last] * (result.ids[first:last] == ids)).mean(axis=0)
        doas = _doas(*angles(example.array.fold.apply(result.directions[last - 1])), ids)[(ids > 0) & (activity > gate)]
        doas = np.sort(doas, order="id")
        close = abs(wrap(doas["azimuth"][:, None] - doas["azimuth"])) < np.radians(10)
        reports.append(doas[~np.tril(close, -1).any(axis=1)])
    return reports


def norm_music(example: Example) -> list[np.ndarray]:
    """pyroomacoustics, told how many sources are due and given the array's manifold. It searches azimuth alone."""
    import pyroomacoustics as pra

    array, frame, hop = example.array, 512, 256
    azimuths = np.unique(angles(Grid.of(array, 1.0, 180.0).directions)[0])
    locator = pra.doa.NormMUSIC(array.positions.T, RATE, frame, azimuth=azimuths)
    directions = np.column_stack([np.cos(azimuths), np.sin(azimuths), np.zeros_like(azimuths)])
    response = array.manifold.response(directions, np.fft.rfftfreq(frame, 1 / RATE)).swapaxes(1, 2)
    locator.mode_vec = response / np.linalg.norm(response, axis=1, keepdims=True)
    spectra = pra.transform.stft.analysis(example.audio, frame, hop, win=pra.hann(frame)).T
    reports = []
    for block, count in enumerate(due_sources(example.truth()).sum(axis=1).clip(max=array.mics - 1), 1):
        first, last = (max(int(time * RATE / hop), 0) for time in (block * BLOCK - _WINDOW, block * BLOCK))
        if count:
            locator.locate_sources(spectra[..., first:last], count, [300, 6000])
        reports.append(_doas(locator.azimuth_recon if count else [], 0, 0))
    return reports


def _doas(azimuths, elevations, ids) -> np.ndarray:
    doas = np.zeros(len(azimuths), DOA)
    doas["azimuth"], doas["elevation"], doas["id"] = azimuths, elevations, ids
    return doas
