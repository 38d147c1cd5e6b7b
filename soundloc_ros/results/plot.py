"""A picture of a recording: direction over time, with the candidates, the tracks and the count."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import DoaBlock
from soundloc_ros.extras import needs
from soundloc_ros.output import require_ending, whole
from soundloc_ros.playback import Step

_COLUMNS, _ROWS = 1200, 120  # of the candidates' image; a longer recording makes each column last longer
_OVERLAP_DEG = 15  # shown beyond the back on both sides, so that a talker there keeps one line
_MOST_LABELS = 30
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a4fbf", "#8c564b")


@contextmanager
def plot(path: Path, array: MicArray, title: str, overwrite: bool = False) -> Iterator[Callable[[Step], None]]:
    """Call what this gives with each step. The picture is drawn at the end."""
    require_ending(path, ".png", ".svg", ".pdf")
    with needs("plot"):
        from matplotlib.figure import Figure
    timeline = Timeline()
    with whole(path, overwrite) as draft:
        yield timeline.add
        figure = Figure(figsize=(10, 5.6), layout="constrained")
        _draw(figure, timeline, array, title)
        figure.savefig(draft, dpi=130)


class Timeline:
    """What the picture shows, in memory that does not grow with the recording."""

    def __init__(self) -> None:
        self.seconds = self.column_seconds = 0.0
        self.support = np.zeros((_COLUMNS, _ROWS))  # of the candidates, by time and azimuth
        self.counts = np.zeros(_COLUMNS, int)  # the most sources at once
        self.points: dict[tuple[int, int], tuple[float, ...]] = {}  # by id and column: time and the four angles

    def add(self, step: Step) -> None:
        for candidates, sources in zip(step.candidates, step.sources, strict=True):
            column = self._column(sources)
            doas = candidates.doas
            rows = ((doas["azimuth"] / (2 * np.pi) + 0.5) * _ROWS).astype(int) % _ROWS
            np.add.at(self.support[column], rows, doas["support"])
            self.counts[column] = max(self.counts[column], len(sources.doas))
            for number, *angles in sources.doas[
                ["id", "azimuth", "azimuth_std", "elevation", "elevation_std"]
            ].tolist():
                self.points[number, column] = (sources.time - sources.duration / 2, *np.degrees(angles))

    def tracks(self) -> dict[int, np.ndarray]:
        """Each id's (points, 5), with a row of NaN wherever it pauses or crosses the back."""
        points: dict[int, list[tuple[float, ...]]] = {}
        for (number, column), (time, azimuth, *rest) in sorted(self.points.items()):
            if track := points.setdefault(number, []):
                nearest = azimuth + 360 * round((track[-1][1] - azimuth) / 360)
                azimuth = nearest if abs(nearest) < 180 + _OVERLAP_DEG / 2 else azimuth
                if azimuth != nearest or (number, column - 1) not in self.points:
                    track.append((np.nan,) * 5)
            track.append((time, azimuth, *rest))
        return {number: np.array(track) for number, track in points.items()}

    def _column(self, block: DoaBlock) -> int:
        self.seconds, self.column_seconds = block.time, self.column_seconds or block.duration
        while (column := int((block.time - block.duration / 2) / self.column_seconds)) >= _COLUMNS:
            self.column_seconds *= 2
            self.support = np.pad(self.support[::2] + self.support[1::2], ((0, _COLUMNS // 2), (0, 0)))
            self.counts = np.pad(np.maximum(self.counts[::2], self.counts[1::2]), (0, _COLUMNS // 2))
            self.points = {(number, column // 2): point for (number, column), point in self.points.items()}
        return column


def _draw(figure: Any, timeline: Timeline, array: MicArray, title: str) -> None:
    from matplotlib.ticker import MaxNLocator, MultipleLocator

    low, high = np.degrees(array.manifold.elevations)
    flat = array.fold.dimensions == 2
    heights = [5, 1.5, 0.9] if array.fold.dimensions > 1 and high - low > 5 else [6, 0.9]
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    azimuths, counts = panels[0], panels[-1]
    width = timeline.column_seconds or 1.0
    columns = min(int(timeline.seconds / width) + 1, _COLUMNS)

    shade = np.pad(np.cbrt(timeline.support[:columns].T), ((_OVERLAP_DEG * _ROWS // 360,), (0,)), "wrap")
    darkest = 1.2 * np.percentile(shade[shade > 0], 95) if shade.any() else 1
    extent = (0, columns * width, -180 - _OVERLAP_DEG, 180 + _OVERLAP_DEG)
    azimuths.imshow(
        shade, "Greys", aspect="auto", vmin=0, vmax=darkest, origin="lower", extent=extent, interpolation="nearest"
    )
    tracks = timeline.tracks()
    for number, track in tracks.items():
        colour = _COLOURS[(number - 1) % len(_COLOURS)]
        for panel, first in zip(panels[:-1], (1, 3), strict=False):
            time, angle, reach = track[:, 0], track[:, first], 1.645 * track[:, first + 1]
            panel.fill_between(time, angle - reach, angle + reach, color=colour, alpha=0.2 / first, linewidth=0)
            panel.plot(time, angle, ".-", color=colour, linewidth=1.8, markersize=2.5)
        if len(tracks) <= _MOST_LABELS:
            offset = (0, 7 if track[0, 1] < 150 else -15)
            azimuths.annotate(
                f"id {number}", track[0, :2], offset, textcoords="offset points", color=colour, weight="bold"
            )
    counts.stairs(timeline.counts[:columns], np.arange(columns + 1) * width, fill=True, color="#9aa7b4")

    azimuths.set_title(title.encode(errors="replace").decode(), loc="left", weight="bold", parse_math=False)
    azimuths.set_title("grey: candidates    colour: sources, with 90% intervals", loc="right", size=9, color="#555555")
    faces_front = array.fold.dimensions == 1 and array.fold.axes[0, 0] > 0.99
    azimuths.set(ylabel="azimuth (°, left is +)", ylim=(-95, 95) if faces_front else extent[2:])
    azimuths.yaxis.set_major_locator(MultipleLocator(30 if faces_front else 45))
    for elevations in panels[1:-1]:
        seen = np.concatenate([[0, 30], *(track[:, 3] for track in tracks.values())])
        limits = (max(np.nanmin(seen) - 15, -90), min(np.nanmax(seen) + 15, 90))
        elevations.set(ylabel="elevation (°)", ylim=(0, 90) if array.fold.axes[2, 2] > 0.99 and flat else limits)
    counts.set(
        ylabel="count", xlabel="time (s)", xlim=(0, timeline.seconds or 1), ylim=(0, timeline.counts.max() + 0.5)
    )
    counts.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    for panel in panels:
        panel.grid(axis="y", color="black", alpha=0.08)
        panel.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
