"""Numbers, counts and lists as people read them."""

import re
from collections.abc import Iterable
from typing import Any

_FORMS = re.compile(r"\[([\w ]*)\|([\w ]*)\]")
METRICS = {"precision": "precision", "recall": "recall", "f1": "F1"}


def agreeing(phrase: str, count: int) -> str:
    """`entit[y|ies] that overlap[s|]` with the first of each pair for 1, and the second for other counts."""
    return _FORMS.sub(lambda forms: forms[1 if count == 1 else 2], phrase)


def counted(count: int, noun: str) -> str:
    """A count and a noun whose plural ends in s."""
    return f"{count:,} {noun}{agreeing('[|s]', count)}"


def plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def percent(share: float) -> str:
    return f"{share:.1%}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {rest} s"


def as_sentence(text: str) -> str:
    """What someone typed, so that another sentence can follow it."""
    return text if text.rstrip().endswith((".", "!", "?")) else f"{text.rstrip()}."


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
