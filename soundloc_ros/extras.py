"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from soundloc_ros.errors import InputError


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wrap the import of an extra's packages, so that a missing one names what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0].replace("sklearn", "scikit-learn")
        raise InputError(f"this needs the `{extra}` extra: pip install {package}") from error
