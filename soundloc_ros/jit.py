"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Record = Any  # an element of a structured array, whose fields a kernel reads as attributes
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk. Serial, and without the GIL, so that a node's other threads run."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner_kernel(function: _Function) -> _Function:
    """A kernel that allocates nothing, so it can skip the reference counts that would dominate a short call."""
    options: dict[str, Any] = {"_nrt": False, "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
