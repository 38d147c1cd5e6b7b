"""How every numba kernel is compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Record = Any  # an element of a structured array, whose fields a kernel reads as attributes
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """numba's cache, but quicker to load, and no reason to fail."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, 0.2 s, though compiled code needs only the runtime.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, result)


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile on first use and cache on disk. Serial, and without the GIL, so that a node's other threads run."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable, so every start compiles
        compiled._cache = _Cache(function)
    return compiled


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
    logging.getLogger("soundloc_ros").warning(
        "compiling for this processor; later runs reuse it if a cache can be written"
    )


event.register("numba:compile", _CompileNotice())
