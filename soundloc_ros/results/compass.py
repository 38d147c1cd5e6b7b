"""Live directions in a terminal: the array from above, with its front at the top."""

import curses
import logging
import math
from contextlib import suppress

import numpy as np

from soundloc_ros.errors import InputError
from soundloc_ros.playback import Playback, Step
from soundloc_ros.results.text import rows

_RADIUS = 8  # lines; a character is half as wide as it is high
_CENTRE = (_RADIUS + 3, 2 * _RADIUS + 6)
_PANEL = 4 * _RADIUS + 14  # the column where the figures start
_COLOURS = (curses.COLOR_CYAN, curses.COLOR_YELLOW, curses.COLOR_GREEN, curses.COLOR_MAGENTA, curses.COLOR_RED)


class _LastWarning(logging.Handler):
    line = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.line = record.getMessage()


def show(steps: Playback, title: str) -> None:
    """Until the audio ends, or q is pressed."""
    log, warning = logging.getLogger("soundloc_ros"), _LastWarning()
    log.addHandler(warning)
    log.propagate = False  # a line on standard error would land in the picture
    try:
        curses.wrapper(_run, steps, title, warning)
    except curses.error as error:
        raise InputError(f"this terminal cannot draw the compass ({error}): use --format") from error
    finally:
        log.removeHandler(warning)
        log.propagate = True


def _run(screen: "curses.window", steps: Playback, title: str, warning: _LastWarning) -> None:
    screen.nodelay(True)
    with suppress(curses.error):
        curses.curs_set(0)
        curses.use_default_colors()
        for pair, colour in enumerate(_COLOURS, 1):
            curses.init_pair(pair, colour, -1)
    warned = ""
    for step in steps:
        if warning.line != warned or not len(step.chunk.audio):
            warned = warning.line
            screen.clear()  # PortAudio prints over the picture when a device fails
        if step.sources or not len(step.chunk.audio):
            screen.erase()
            _write(screen, 0, 1, f"{title}. Press q to stop.", curses.A_BOLD)
            _draw_dial(screen, step)
            _draw_sources(screen, step)
            _write(screen, 2 * _RADIUS + 6, 1, _levels(step.chunk.audio))
            _write(screen, 2 * _RADIUS + 7, 1, warning.line, curses.A_BOLD)
            screen.refresh()
        if screen.getch() == ord("q"):
            return


def _draw_dial(screen: "curses.window", step: Step) -> None:
    for azimuth_deg in range(0, 360, 10):
        _mark(screen, azimuth_deg, 1, ".", curses.A_DIM)
    for azimuth_deg, label, reach in ((0, "front 0", 1.12), (90, "90", 1.25), (180, "180", 1.12), (-90, "-90", 1.25)):
        _mark(screen, azimuth_deg, reach, label, curses.A_DIM)
    for block in step.candidates[-1:]:
        for azimuth in block.doas["azimuth"][block.doas["confidence"] > 0.5]:
            _mark(screen, math.degrees(azimuth), 1, "o")
    _mark(screen, 0, 0, "+")


def _draw_sources(screen: "curses.window", step: Step) -> None:
    _write(screen, 3, _PANEL, " id azimuth  elev.  sure    dB", curses.A_DIM)
    for line, row in enumerate(sorted(rows(step.sources[-1])) if step.sources else [], 4):
        number, azimuth, elevation, _, _, confidence, level, _ = row
        style = curses.color_pair(int(number - 1) % len(_COLOURS) + 1) | curses.A_BOLD
        for reach in range(1, _RADIUS):
            _mark(screen, azimuth, reach / _RADIUS, "*", style)
        _mark(screen, azimuth, 1, f"({number})", style)
        _write(screen, line, _PANEL, f"{number:3}{azimuth:8.0f}{elevation:7.0f}{confidence:6.0%}{level:6.0f}", style)


def _levels(audio: np.ndarray) -> str:
    if not len(audio):
        return "No audio is arriving."
    return "Channels, dB: " + " ".join(f"{level:4.0f}" for level in 20 * np.log10(audio.std(axis=0) + 1e-6))


def _mark(screen: "curses.window", azimuth_deg: float, reach: float, text: str, style: int = 0) -> None:
    azimuth = math.radians(azimuth_deg)
    line = _CENTRE[0] - round(reach * _RADIUS * math.cos(azimuth))
    _write(screen, line, _CENTRE[1] - round(2 * reach * _RADIUS * math.sin(azimuth)) - len(text) // 2, text, style)


def _write(screen: "curses.window", line: int, column: int, text: str, style: int = 0) -> None:
    with suppress(curses.error):  # beyond the edge of a small window
        screen.addnstr(line, column, text, max(screen.getmaxyx()[1] - column, 0), style)
