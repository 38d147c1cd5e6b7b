"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk. Serial, and without the GIL, so that a node's other threads run."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
