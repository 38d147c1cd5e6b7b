"""How every numba kernel is compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Record = Any  # an element of a structured array, whose fields a kernel reads as attributes
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile on first use and cache on disk. Serial, and without the GIL, so that a node's other threads run."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


def inner_kernel(function: _Function) -> _Function:
    """A kernel that allocates nothing, so it can skip the reference counts that would dominate a short call."""
    return kernel(function, _nrt=False, fastmath={"contract", "reassoc", "nsz", "arcp"})


class _CompileNotice(event.Listener):
    def on_start(self, happened: event.Event) -> None:
        if happened.data["dispatcher"].py_func.__module__.startswith("soundloc_ros"):
            _say_once()

    def on_end(self, happened: event.Event) -> None:
        pass


@cache
def _say_once() -> None:
    logging.getLogger("soundloc_ros").warning("compiling for this processor, which only a first run does")


event.register("numba:compile", _CompileNotice())
