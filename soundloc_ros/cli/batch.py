"""Many inputs, in turn or at once. Either way their text comes in order, and a bad one does not stop the rest."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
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
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import active_children

    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(min(jobs, len(inputs)), initializer=_prepare_worker) as pool,
        progress(len(inputs), "inputs") as bar,
    ):
        spools = [Path(folder, str(number)) for number in range(len(inputs))]
        try:
            tasks = {
                spool: pool.submit(_spool, work, source, spool) for source, spool in zip(inputs, spools, strict=True)
            }
            for done, (spool, task) in enumerate(tasks.items(), 1):
                failure = task.result()
                with spool.open(encoding="utf-8") as text:
                    while lines := text.read(2**20):
                        bar.write(lines, out)
                spool.unlink()
                bar.advance_to(done)
                yield failure
        except BrokenProcessPool as error:
            raise InputError("a job was killed, perhaps for lack of memory: try fewer --jobs") from error
        except BaseException:
            for worker in active_children():  # or leaving the pool would wait for every input
                worker.terminate()
            raise


def _spool(work: Work, source: str, spool: Path) -> str:
    try:
        with text_file(spool) as out:
            return _attempt(work, source, out, shown=False)
    except SystemExit:  # its unfinished files are gone by now, and the pool would hand it the next input
        os._exit(1)


def _attempt(work: Work, source: str, out: TextIO, shown: bool) -> str:
    try:
        work(source, out, shown)
    except InputError as error:
        return one_line(error)
    return ""


def _prepare_worker() -> None:
    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends the workers
