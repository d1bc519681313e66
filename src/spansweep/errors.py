"""The errors that end a command with one message and no traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Something that the user can fix: a file, a key or a value. Exit code 2."""


class RunError(Exception):
    """Work that began and could not finish, for a known cause. Exit code 1."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: the nearest known one, or all of them."""
    choices = sorted(known)
    spelt = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), spelt, n=1)
    return f"did you mean {spelt[nearest[0]]}?" if nearest else f"choose from {', '.join(choices)}"


def require(holds: bool, key: str, rule: str, value: object) -> None:
    """Refuse a setting that breaks its rule."""
    if not holds:
        raise InputError(f"{key} must be {rule}, not {value}")


def first_line(error: BaseException) -> str:
    """A library's error, cut to what fits in one message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def check_format(what: str, found: int | str, newest: int) -> None:
    """Refuse stored data from a later release, which this one would misread."""
    if int(found) > newest:
        raise InputError(
            f"{what} has format {found}, and this spansweep reads up to {newest}; upgrade spansweep"
        )
