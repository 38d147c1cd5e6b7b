"""Figures 4 to 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from soundloc_ros.count.dpmm import CLUTTER
from soundloc_ros.count.histogram import BIN_DEG, BINS, histogram
from soundloc_ros.count.restaurant import Clustering

_FIRST_DEG = -60  # of the axis, so that a talker at 180 degrees is in one piece


def draw_histogram(
    axes: Any, title: str, truth_deg: Sequence[float], azimuths: np.ndarray, kept: np.ndarray | None = None
) -> None:
    centres = _on_axis(np.radians(np.arange(BINS) * BIN_DEG))
    axes.bar(centres, histogram(azimuths), BIN_DEG, color="C0" if kept is None else "0.8", label="vague or rare")
    if kept is not None:
        axes.bar(centres, histogram(kept), BIN_DEG, color="C0", label="counted")
        axes.legend()
    _azimuth_axis(axes, title, truth_deg, "Estimates")


def draw_clusters(
    axes: Any, title: str, truth_deg: Sequence[float], azimuths: np.ndarray, stds: np.ndarray, found: Clustering
) -> None:
    colours = ["0.7" if label == CLUTTER else f"C{label}" for label in found.labels]
    axes.scatter(_on_axis(azimuths), np.degrees(stds), 6, colours)
    places = ", ".join(f"{place:.0f}°" for place in np.sort(_on_axis(found.azimuths)))
    _azimuth_axis(axes, f"{title}: {places or 'no source'}", truth_deg, "Nominal deviation (°)")


def draw_chain(axes: Any, title: str, draws: Sequence[Clustering]) -> None:
    counts = [len(draw.azimuths) for draw in draws]
    axes.step(range(1, len(draws) + 1), counts, where="mid")
    axes.set(title=title, xlabel="Sweep", ylabel="Sources", yticks=range(max(counts) + 2))


def _azimuth_axis(axes: Any, title: str, truth_deg: Sequence[float], ylabel: str) -> None:
    for azimuth in truth_deg:
        axes.axvline(azimuth, color="k", linestyle=":", linewidth=0.8)
    axes.set(title=title, xlabel="Azimuth (°); talkers dotted", ylabel=ylabel, xlim=(_FIRST_DEG, _FIRST_DEG + 360))


def _on_axis(azimuths: np.ndarray) -> np.ndarray:
    return (np.degrees(azimuths) - _FIRST_DEG) % 360 + _FIRST_DEG
