"""Sources as text: a table for people, and JSON lines or CSV for programs."""

import cmath
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from soundloc_ros.doa import DoaBlock

_COLUMNS = {
    "id": "%d",
    "azimuth_deg": "%.2f",
    "elevation_deg": "%.2f",
    "azimuth_std_deg": "%.2f",
    "elevation_std_deg": "%.2f",
    "confidence": "%.3f",
    "level_db": "%.1f",
    "frequency_hz": "%.0f",
}
_JSON_SOURCE = "{" + ", ".join(f'"{name}": {style}' for name, style in _COLUMNS.items()) + "}"
_CSV_SOURCE = ",".join(_COLUMNS.values())
_DEGREES = 180 / math.pi
_QUIETEST_DB = -300.0  # JSON has no infinity


def rows(block: "DoaBlock") -> list[tuple[float, ...]]:
    """Each source's values, in the order and units of `_COLUMNS`."""
    return [
        (number, az * _DEGREES, el * _DEGREES, az_std * _DEGREES, el_std * _DEGREES, sure, max(_QUIETEST_DB, level), hz)
        for number, az, el, az_std, el_std, sure, _, level, hz in block.doas.tolist()
    ]


class Format:
    """The text of one recording. `name` labels it where there are several."""

    def __init__(self, name: str | None) -> None:
        self.name = name

    @staticmethod
    def heading(named: bool) -> str:
        """What comes once, before all recordings."""
        return ""

    def lines(self, blocks: Iterable["DoaBlock"]) -> str:
        raise NotImplementedError

    def ending(self) -> str:
        return ""


class JsonLines(Format):
    def lines(self, blocks: Iterable["DoaBlock"]) -> str:
        label = "" if self.name is None else f'"file": {json.dumps(self.name)}, '
        return "".join(
            f'{{{label}"time": {block.time}, "sources": [{", ".join([_JSON_SOURCE % row for row in rows(block)])}]}}\n'
            for block in blocks
        )


class Csv(Format):
    """A row for each source of each block. A silent block has one row, with a count of 0."""

    @staticmethod
    def heading(named: bool) -> str:
        return ",".join(["file"] * named + ["time", "count", *_COLUMNS]) + "\n"

    def lines(self, blocks: Iterable["DoaBlock"]) -> str:
        label = ""
        if self.name is not None:
            # A spreadsheet would run a name that starts like a formula. With ./ it is the same file, and stays text.
            name = "./" + self.name if self.name[:1] in "=+-@\t\r " else self.name
            label = '"' + name.replace('"', '""') + '",'
        return "".join(
            f"{label}{block.time},{len(block.doas)},{source}\n"
            for block in blocks
            for source in [_CSV_SOURCE % row for row in rows(block)] or ["," * (len(_COLUMNS) - 1)]
        )


@dataclass
class _Stretch:
    """One source, for as long as it sounds from one place."""

    id: int
    start: float
    end: float = 0.0
    blocks: int = 0
    bearing: complex = 0j  # this and the rest are sums over the blocks
    elevation: float = 0.0
    azimuth_std: float = 0.0
    confidence: float = 0.0
    power: float = 0.0

    def add(self, time: float, row: tuple[float, ...]) -> None:
        _, azimuth, elevation, azimuth_std, _, confidence, level, _ = row
        self.end, self.blocks = time, self.blocks + 1
        self.bearing += cmath.rect(1, azimuth / _DEGREES)
        self.elevation += elevation
        self.azimuth_std += azimuth_std
        self.confidence += confidence
        self.power += 10 ** (level / 10)

    def degrees_from(self, azimuth_deg: float) -> float:
        return abs((cmath.phase(self.bearing) * _DEGREES - azimuth_deg + 180) % 360 - 180)

    def __str__(self) -> str:
        count = self.blocks
        return (
            f"{self.start:8.1f} {self.end:7.1f} {self.id:4d}{cmath.phase(self.bearing) * _DEGREES:13.1f}"
            f"{self.azimuth_std / count:9.1f}{self.elevation / count:15.1f}{self.confidence / count:12.2f}"
            f"{10 * math.log10(self.power / count):10.0f}\n"
        )


class Table(Format):
    """A row for each stretch of each source, in order of their starts."""

    _HEADING = "  from_s    to_s   id  azimuth_deg  std_deg  elevation_deg  confidence  level_db\n"
    _PAUSE, _LONGEST, _MOVE_DEG = 0.55, 30.0, 10.0  # each of these starts a new row

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self._waiting: list[_Stretch] = []
        self._open: dict[float, _Stretch] = {}
        self._ids: set[float] = set()
        self._time = 0.0
        self._title = "" if name is None else f"{name}\n"
        self._heading = self._title + self._HEADING

    def lines(self, blocks: Iterable["DoaBlock"]) -> str:
        for block in blocks:
            self._time = block.time
            self._open = {
                number: stretch
                for number, stretch in self._open.items()
                if block.time - block.duration - stretch.end < self._PAUSE
                and stretch.end - stretch.start < self._LONGEST
            }
            for row in rows(block):
                number, stretch = row[0], self._open.get(row[0])
                if stretch is None or stretch.degrees_from(row[1]) > self._MOVE_DEG:
                    stretch = self._open[number] = _Stretch(int(number), block.time - block.duration)
                    self._waiting.append(stretch)
                    self._ids.add(number)
                stretch.add(block.time, row)
        return self._finished_rows()

    def ending(self) -> str:
        self._open = {}
        count = len(self._ids)
        text = self._finished_rows() if count else self._title
        summary = f"{count or 'No'} source{'s' * (count != 1)} in {self._time:.1f} s.\n"
        return text + summary + "\n" * (self.name is not None)

    def _finished_rows(self) -> str:
        text = ""
        while self._waiting and self._open.get(self._waiting[0].id) is not self._waiting[0]:
            text, self._heading = f"{text}{self._heading}{self._waiting.pop(0)}", ""
        return text


FORMATS: dict[str, type[Format]] = {"table": Table, "jsonl": JsonLines, "csv": Csv}
