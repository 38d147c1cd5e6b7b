"""A progress bar that appears on a terminal once a job has lasted a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


class Progress:
    """With no bar, for a log or a pipe, where tqdm is not even imported."""

    def advance_to(self, done: float) -> None:
        pass

    def write(self, text: str, out: TextIO) -> None:
        out.write(text)
        out.flush()


@contextmanager
def progress(total: float | None, unit: str = "s of audio", shown: bool = True) -> Iterator[Progress]:
    if not (shown and sys.stderr.isatty()):
        yield Progress()
        return
    from tqdm import tqdm

    class Bar(Progress):
        drawn = False

        def advance_to(self, done: float) -> None:
            self.drawn |= bool(bar.update(min(done, total or done) - bar.n))

        def write(self, text: str, out: TextIO) -> None:
            if text and self.drawn and out.isatty():
                with tqdm.external_write_mode(out):
                    super().write(text, out)
            else:
                super().write(text, out)

    style = "{percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} {unit}, {remaining} left" if total else "{n:.0f} {unit}"
    with tqdm(total=total, unit=unit, bar_format=style, delay=1, leave=False) as bar:
        yield Bar()
