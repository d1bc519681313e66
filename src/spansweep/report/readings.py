"""A text with its labels highlighted."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from ..scoring.analysis.spans import Span, places
from ..scoring.labels import Label
from .blocks import Piece


def highlighted(
    text: str, entities: Iterable[Label], gold: Collection[Label] | None, window: Span
) -> list[Piece]:
    """Predicted entities as right or wrong or, with no `gold` to judge them by, gold ones.

    Entities may overlap, so the text is cut at every edge. A type is shown where its span ends.
    """
    start, end = window
    shown = sorted(entity for entity in entities if entity[1] < end and start < entity[2])
    edges = {start, end} | {min(max(edge, start), end) for entity in shown for edge in entity[1:]}
    pieces = [Piece(text="… ")] * (start > 0)
    for left, right in pairwise(sorted(edges)):
        over = [entity for entity in shown if entity[1] <= left < entity[2]]
        ending = [entity[0] for entity in over if min(entity[2], end) == right]
        pieces.append(Piece(text=text[left:right], look=_look(over, gold) if over else "", types=ending))
    return pieces + [Piece(text=" …")] * (end < len(text))


def links(
    text: str, relations: Iterable[Label], gold: Collection[Label] | None, symmetric: Collection[str]
) -> list[Piece]:
    """A line for each relation."""
    return [
        Piece(text=mention(text, each, symmetric), look=_look([each], gold), types=[each[0]], apart=True)
        for each in relations
    ]


def mention(text: str, label: Label, symmetric: Collection[str]) -> str:
    """The words of an entity, or of a relation's head and tail."""
    return (" ↔ " if label[0] in symmetric else " → ").join(text[start:end] for start, end in places(label))


def _look(labels: list[Label], gold: Collection[Label] | None) -> str:
    return "gold" if gold is None else "right" if all(label in gold for label in labels) else "wrong"
