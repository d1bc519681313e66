"""Keeping labels and arrows in their places in text that runs right to left, or both ways."""

from collections import Counter
from typing import Literal
from unicodedata import bidirectional

# Unicode's classes of the characters that have a direction of their own.
_STRONG = {"L": "ltr", "R": "rtl", "AL": "arabic"}


def direction(text: str) -> Literal["ltr", "rtl"]:
    """That of most words. A browser goes by the first letter, and a Hebrew sentence may open with "IBM"."""
    if text.isascii():
        return "ltr"
    words = Counter(map(last_direction, text.split()))
    return "rtl" if words["rtl"] + words["arabic"] > words["ltr"] else "ltr"


def last_direction(text: str, end: int | None = None) -> str:
    """That of the last letter before `end`, or "" if there is none.

    The style sheet puts an invisible letter of this direction after a label, which binds the label to the
    word before it. Isolating the entity would do that too, but would reorder the words around it.
    """
    classes = (bidirectional(text[i]) for i in reversed(range(len(text) if end is None else end)))
    return next((_STRONG[each] for each in classes if each in _STRONG), "")


def isolated(text: str) -> str:
    """Right-to-left words between invisible brackets, so that an arrow beside them keeps its sides."""
    if any(bidirectional(character) in {"R", "AL", "AN"} for character in text):
        return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"
    return text
