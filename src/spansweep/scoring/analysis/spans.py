"""Where labels lie, and which spans of a text overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from ...corpus.document import Document
from ..labels import Label

# Characters, end exclusive.
Span = tuple[int, int]


def places(label: Label) -> tuple[Span, ...]:
    """An entity's one span, or a relation's head and tail."""
    _, first, second = label
    return ((first, second),) if isinstance(first, int) else (first[:2], second[:2])


def entity_spans(document: Document) -> set[Span]:
    return {(entity.start, entity.end) for entity in document.entities}


def likeness(one: Span, other: Span) -> float:
    """The share of the characters of either span that both have."""
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return shared / max(max(one[1], other[1]) - min(one[0], other[0]), 1)


class Spans:
    """Sorted, since a text may be a whole contract with thousands of entities."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._reach = list(accumulate((end for _, end in self._spans), max))

    def touching(self, span: Span) -> list[Span]:
        start, end = span
        near = self._spans[bisect_right(self._reach, start) : bisect_left(self._spans, (end,))]
        return [other for other in near if other[1] > start]
