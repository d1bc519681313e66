"""Texts with their labels highlighted, and those on which the winner parts from the champion."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from ..corpus.document import Document
from ..scoring.analysis import excerpt
from ..scoring.labels import Label, Span, entity_labels, in_order, is_relation, places
from ..scoring.measure import Measure
from ..wording import counted
from .blocks import Block, Piece, Readings, Table
from .direction import isolated, last_direction

_READERS = ("gold", "winner", "champion")
_SHOWN = 12
_LISTED = 500
_MOST_LINKS = 8
_MOST_MENTIONS = 20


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
        look, ends = _look(over, gold) if over else "", last_direction(text[start:right]) if ending else ""
        pieces.append(Piece(text=text[left:right], look=look, types=ending, ends=ends))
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
    arrow = " ↔ " if label[0] in symmetric else " → "
    return arrow.join(isolated(text[start:end]) for start, end in places(label))


def _look(labels: list[Label], gold: Collection[Label] | None) -> str:
    return "gold" if gold is None else "right" if all(label in gold for label in labels) else "wrong"


class _Text:
    """One text as gold, the winner and the champion label it."""

    def __init__(self, documents: Sequence[Document], measure: Measure) -> None:
        self._documents, self._measure, self._text = documents, measure, documents[0].text
        self._labels = gold, ours, theirs = [f for _, f in measure.labels([documents[0]] * 3, documents)]
        self.disputed = ours ^ theirs
        # How many fewer mistakes the winner makes.
        self.advantage = len(gold ^ theirs) - len(gold ^ ours)

    def readings(self) -> dict[str, list[Piece]]:
        readings = {}
        entities = entity_labels([self._documents[0]] * 3, self._documents)
        for reader, (gold, own), labels in zip(_READERS, entities, self._labels, strict=True):
            judged = reader != "gold"
            readings[reader] = highlighted(self._text, own, gold if judged else None, self._window())
            shown, right = (
                list(filter(is_relation, self._in_order(labels))),
                self._labels[0] if judged else None,
            )
            readings[reader] += links(self._text, shown[:_MOST_LINKS], right, self._measure.symmetric)
            readings[reader] += [Piece(text="…", apart=True)] * (len(shown) > _MOST_LINKS)
        return readings

    def row(self) -> list[str | int]:
        text = "".join(piece.text for piece in highlighted(self._text, [], None, self._window()))
        return [text, *map(self._mentions, self._labels), self.advantage]

    def _window(self) -> tuple[int, int]:
        return excerpt(self._text, min(start for label in self.disputed for start, _ in places(label)))

    def _in_order(self, labels: set[Label]) -> list[Label]:
        """The disputed ones first, since a long list is cut."""
        return in_order(labels & self.disputed) + in_order(labels - self.disputed)

    def _mentions(self, labels: set[Label]) -> str:
        shown = self._in_order(labels)[:_MOST_MENTIONS]
        mentions = [f"{mention(self._text, label, self._measure.symmetric)} ({label[0]})" for label in shown]
        return "; ".join(mentions + ["…"] * (len(labels) > _MOST_MENTIONS))


def disagreement_blocks(
    gold: Sequence[Document],
    candidate: Sequence[Document],
    champion: Sequence[Document],
    measure: Measure,
    *,
    rival: str,
) -> Iterator[Block]:
    """`rival` names the champion."""
    every = (_Text(each, measure) for each in zip(gold, candidate, champion, strict=True))
    texts = sorted((text for text in every if text.disputed), key=lambda text: -abs(text.advantage))
    if not texts:
        yield f"The winner and {rival} find the same {measure.of} in every validation text."
        return
    wins, losses = ([text for text in texts if sign * text.advantage > 0] for sign in (1, -1))
    ties = [text for text in texts if not text.advantage]
    yield (
        f"The winner and {rival} find different {measure.of} in {len(texts):,} of "
        f"{counted(len(gold), 'validation text')}. "
        f"The winner makes fewer mistakes on {len(wins):,} of them, and more on {len(losses):,}."
    )
    for title, group in (
        ("the winner does worse", losses),
        ("it does better", wins),
        ("neither leads", ties),
    ):
        if group:
            yield Readings(
                title=f"Where {title}" + (f": {_SHOWN} of {len(group):,}" if len(group) > _SHOWN else ""),
                texts=[text.readings() for text in group[:_SHOWN]],
                folded=group is not (losses or wins or ties),
            )
    yield Table(
        name="disagreements",
        title="The disagreements as a table",
        note=f"The {_LISTED} widest gaps." if len(texts) > _LISTED else "",
        columns=["text", *_READERS, "mistakes saved"],
        rows=[text.row() for text in texts[:_LISTED]],
        folded=True,
    )
