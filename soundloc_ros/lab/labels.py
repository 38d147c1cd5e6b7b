"""Label files: a table that says where each source of a recording was, and when."""

import codecs
import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

from soundloc_ros.errors import InputError, suggestion

FORMAT_VERSION = 1
LARGEST_BYTES = 2**22
_REQUIRED = ("start_s", "end_s", "azimuth_deg")
_COLUMNS = (*_REQUIRED, "elevation_deg", "source", "format_version")
# Blank, Excel's note of its delimiter, or a comment, which a spreadsheet's #N/A or #VALUE! is not
_NO_ROW = re.compile(r"[,;\s]*$|sep=.$|\s*#(?!N/A|[A-Z/0]+[!?])")


@dataclass(frozen=True)
class Label:
    line: int
    start: float  # s
    end: float
    azimuth_deg: float
    elevation_deg: float
    source: str  # its name, or else its direction


def read_labels(path: Path) -> list[Label]:
    """From CSV as spreadsheets save it: commas, semicolons or tabs, in UTF-8 or UTF-16."""
    lines = _text(path).splitlines()
    rows = [(number, line) for number, line in enumerate(lines, 1) if not _NO_ROW.match(line)]
    if not rows:
        raise InputError(f"{path} is empty: its first line must name the columns, as in {','.join(_REQUIRED)}")
    delimiter = max(",;\t", key=rows[0][1].count)
    columns: list[str] = []
    labels = []
    for number, line in rows:
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            while cells and not cells[-1]:
                cells.pop()
            if not columns:
                columns = _columns(cells)
            elif len(cells) > len(columns):
                raise InputError(f"it has {len(cells)} values, for {len(columns)} columns")
            else:
                labels.append(_label(number, dict(zip(columns, cells, strict=False)), delimiter != ","))
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    return labels


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{path} is over the limit of {LARGEST_BYTES >> 20} MiB for labels")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only a source's name may hold other letters, and in any encoding they need only stay distinct.
    return data.decode("utf-16" if wide else "utf-8-sig", errors="backslashreplace")


def _columns(cells: list[str]) -> list[str]:
    columns = [cell.lower() for cell in cells]
    for column in columns:
        if column not in _COLUMNS:
            hint = suggestion(column, _COLUMNS) or f"; the first line names the columns, from {', '.join(_COLUMNS)}"
            raise InputError(f"there is no column {column[:40]!r}{hint}")
        if columns.count(column) > 1:
            raise InputError(f"the column {column} appears twice")
    if missing := [column for column in _REQUIRED if column not in columns]:
        raise InputError(f"the column {missing[0]} is missing")
    return columns


def _label(line: int, cells: dict[str, str], decimal_commas: bool) -> Label:
    def number(column: str, low: float, high: float = math.inf, default: str = "") -> float:
        text = cells.get(column) or default
        try:
            value = float(text.replace("\N{MINUS SIGN}", "-").replace(",", "." if decimal_commas else ","))
        except ValueError:
            raise InputError(f"{column} must be a number, not {text[:40]!r}") from None
        if not (low <= value <= high and math.isfinite(value)):
            allowed = f"between {low:g} and {high:g}" if math.isfinite(high) else f"{low:g} or more"
            raise InputError(f"{column} must be {allowed}, not {value:g}")
        return value

    if number("format_version", 1, default="1") > FORMAT_VERSION:
        raise InputError("it was written for a newer soundloc_ros")
    start, end = number("start_s", 0), number("end_s", 0)
    if end <= start:
        raise InputError("end_s must be after start_s")
    azimuth, elevation = number("azimuth_deg", -360, 360), number("elevation_deg", -90, 90, default="0")
    return Label(line, start, end, azimuth, elevation, cells.get("source") or f"at {azimuth % 360:g}, {elevation:g}")
