"""Many inputs, in turn or at once. Either way their text comes in order, and a bad one does not stop the rest."""

import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from soundloc_ros.cli.process import one_line, prepare_process
from soundloc_ros.cli.progress import progress
from soundloc_ros.errors import InputError
from soundloc_ros.output import text_file

Work = Callable[[str, TextIO, bool], None]  # takes an input, where its text goes, and whether it may show a bar


def failures(work: Work, inputs: Sequence[str], out: TextIO, jobs: int) -> Iterator[str]:
    """Do the work, and give a line for each input that could not be used."""
    if jobs == 1:
        return filter(None, (_attempt(work, source, out, shown=True) for source in inputs))
    return filter(None, _at_once(work, inputs, out, jobs))


def _at_once(work: Work, inputs: Sequence[str], out: TextIO, jobs: int) -> Iterator[str]:
    """Each input's text waits in a file for its turn."""
    import multiprocessing

    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.Pool(min(jobs, len(inputs)), _prepare_worker) as pool,
        progress(len(inputs), "inputs") as bar,
    ):
        tasks = [(source, Path(folder, str(number))) for number, source in enumerate(inputs)]
        for done, (spool, failure) in enumerate(pool.imap(partial(_spool, work), tasks), 1):
            with spool.open(encoding="utf-8") as text:
                while lines := text.read(2**20):
                    bar.write(lines, out)
            spool.unlink()
            bar.advance_to(done)
            yield failure


def _spool(work: Work, task: tuple[str, Path]) -> tuple[Path, str]:
    source, spool = task
    with text_file(spool) as out:
        return spool, _attempt(work, source, out, shown=False)


def _attempt(work: Work, source: str, out: TextIO, shown: bool) -> str:
    try:
        work(source, out, shown)
    except InputError as error:
        return one_line(error)
    return ""


def _prepare_worker() -> None:
    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends the workers
