"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line, and names the cause."""


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """The end of a message about a name that is not known: the nearest that is, if any is near."""
    matches = difflib.get_close_matches(name.lower(), list(known), 1, likeness)
    return "".join(f"; did you mean {match}?" for match in matches)
