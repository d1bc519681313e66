"""Where the winner parts from the champion, on validation."""

from collections.abc import Iterator, Sequence

from ..corpus.document import Document
from ..scoring.analysis.spans import places
from ..scoring.analysis.stored import excerpt
from ..scoring.labels import Label, entity_labels
from ..scoring.measure import Measure
from .blocks import Block, Column, Piece, Readings, Table, text_column
from .readings import highlighted, links, mention
from .wording import counted

_READERS = ("gold", "winner", "champion")
_SHOWN = 12
_LISTED = 500
_MOST_LINKS = 8
_MOST_MENTIONS = 20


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
            if self._measure.of == "relations":
                shown, right = self._in_order(labels), self._labels[0] if judged else None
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
        return sorted(labels, key=lambda label: (label not in self.disputed, label[1:], label[0]))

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
        columns=[*map(text_column, ("text", *_READERS)), Column(heading="mistakes saved")],
        rows=[text.row() for text in texts[:_LISTED]],
        folded=True,
    )
