"""Where an experiment puts its tables and plots."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from soundloc_ros.extras import needs

with needs("lab"):
    from matplotlib.figure import Figure

_Item = TypeVar("_Item")
Cell = str | int | float


class Report:
    """Fills a folder with a CSV file for each table, a PNG for each plot, and `report.md`, which shows them all."""

    def __init__(self, folder: Path, title: str) -> None:
        self.folder = folder
        self.text(f"# {title}")

    def text(self, markdown: str) -> None:
        with (self.folder / "report.md").open("a", encoding="utf-8") as page:
            page.write(markdown + "\n\n")

    def table(self, name: str, title: str, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """Fractional numbers are written with two decimals."""
        cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *cells])
        lines = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *cells)]
        self.text("\n".join([f"## {title}", "", *lines]))

    @contextmanager
    def plot(self, name: str, title: str, rows: int = 1, columns: int = 1) -> Iterator[Any]:
        """Yields what `Figure.subplots` gives: one set of axes, or an array of them."""
        figure = Figure(figsize=(1.5 + 3.8 * columns, 0.8 + 2.8 * rows), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure.subplots(rows, columns)
        figure.savefig(self.folder / f"{name}.png", dpi=120)
        self.text(f"## {title}\n\n![{title}]({name}.png)")


def progress(items: Iterable[_Item], label: str) -> Iterable[_Item]:
    """The same items, with a progress bar on a terminal."""
    return tqdm(items, desc=label, disable=None, leave=False)
