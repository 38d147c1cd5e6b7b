"""How the command behaves as a process: its threads, signals and streams."""

import atexit
import gc
import io
import logging
import os
import signal
import sys


def prepare_process() -> None:
    """For a process that is the command's own."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes many objects that live for ever. Searching them for garbage, then and on exit, is a waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="soundloc: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be in the terminal's encoding
    # Leave by an exception, as on Ctrl-C, so that unfinished files are removed.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, _leave)


def _leave(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one would cut the tidying short
    sys.exit(128 + number)


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def drop_output() -> None:
    """Python would try again to flush it on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
