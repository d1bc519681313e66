"""Entities and relations as plain values, which are equal where they count as a match, and where they lie."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from ..corpus.document import Document

# A type, then where the label lies.
Label = tuple[str, *tuple[Any, ...]]
# For each text, its gold labels and its predicted ones.
Labels = list[tuple[set[Label], set[Label]]]
# Characters, end exclusive.
Span = tuple[int, int]


def entity_labels(gold: Sequence[Document], predicted: Sequence[Document]) -> Labels:
    return [(_entities(wanted), _entities(found)) for wanted, found in zip(gold, predicted, strict=True)]


def relation_labels(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    symmetric: Collection[str] = (),
    *,
    strict: bool = False,
) -> Labels:
    """A relation matches by its type and both spans; if `strict`, by both entities' types too.

    A `symmetric` type matches either way round, and counts once. Where gold judges only some pairs,
    predictions about other pairs are left out.
    """
    return [
        (_relations(wanted, wanted, symmetric, strict), _relations(found, wanted, symmetric, strict))
        for wanted, found in zip(gold, predicted, strict=True)
    ]


def _entities(document: Document) -> set[Label]:
    return {(entity.type, entity.start, entity.end) for entity in document.entities}


def _relations(document: Document, gold: Document, symmetric: Collection[str], strict: bool) -> set[Label]:
    return set(filter(None, _each_relation(document, gold, symmetric, strict)))


def _each_relation(
    document: Document, gold: Document, symmetric: Collection[str], strict: bool
) -> Iterator[Label | None]:
    """None for a relation between a pair that gold does not judge."""
    spans = [(entity.start, entity.end) for entity in gold.entities] if gold.pairs else []
    judged = {(spans[head], spans[tail]) for head, tail in gold.pairs or ()}
    for relation in document.relations:
        ends = [document.entities[relation.head], document.entities[relation.tail]]
        head, tail = ((entity.start, entity.end) for entity in ends)
        either_way = relation.type in symmetric
        if gold.pairs is None or (head, tail) in judged or (either_way and (tail, head) in judged):
            sides = [(entity.start, entity.end, entity.type if strict else "") for entity in ends]
            yield (relation.type, *(sorted(sides) if either_way else sides))
        else:
            yield None


def which_are_right(
    gold: Document, predicted: Document, of: str, symmetric: Collection[str] = ()
) -> list[bool | None]:
    """For each predicted label `of` entities or relations, in order. None where gold does not judge it."""
    if of == "entities":
        wanted = _entities(gold)
        return [(entity.type, entity.start, entity.end) in wanted for entity in predicted.entities]
    wanted = _relations(gold, gold, symmetric, strict=False)
    return [label and label in wanted for label in _each_relation(predicted, gold, symmetric, strict=False)]


def places(label: Label) -> tuple[Span, ...]:
    """An entity's one span, or a relation's head and tail."""
    _, first, second = label
    return ((first, second),) if isinstance(first, int) else (first[:2], second[:2])


def is_relation(label: Label) -> bool:
    return len(places(label)) > 1


def in_order(labels: Iterable[Label]) -> list[Label]:
    """As they come in the text."""
    return sorted(labels, key=lambda label: (label[1:], label[0]))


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
