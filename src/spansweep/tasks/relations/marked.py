"""Classify a pair from its text with markers around both entities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...corpus.document import UNTYPED, Document
from ...encoders.tokens import WordTokenizer
from ..stream import Place, TokenStream, assemble
from ..task import Examples
from .pairs import PairComponent

if TYPE_CHECKING:
    from ..network import Head

# This share of the training entities lose their type. The untyped markers learn from those, and then serve
# for a caller's entity of another type or none.
_UNTYPED_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class MarkedPairs(PairComponent):
    ROLES = ("$", "$", "#", "#")

    head: str = "markers"

    def training_examples(self, train: Sequence[Document]) -> Sequence[Document]:
        loses = iter(np.random.default_rng(0).random(sum(len(d.entities) for d in train)) < _UNTYPED_SHARE)
        return [
            replace(d, entities=tuple(replace(e, type=UNTYPED) if next(loses) else e for e in d.entities))
            for d in train
        ]

    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples:
        stream, room = TokenStream(documents, tokenizer), tokenizer.capacity - len(self.ROLES)
        candidates, scored, windows, rows = [], [], [], []
        for text, document in enumerate(documents):
            places = [stream.place(text, entity) for entity in document.entities]
            for pair in self._pairs(stream, document, places):
                candidates.append((text, *pair))
                (a, a_stop), (b, b_stop) = (places[end] for end in pair)
                both = min(a, b), max(a_stop, b_stop)
                if stream.size(*both) <= room:
                    one, two = (self.first_marker(stream, document.entities[end].type) for end in pair)
                    # Where two markers meet, the closing one comes first.
                    markers = [(a_stop, one + 1), (b_stop, two + 3), (a, one), (b, two + 2)]
                    ids, found = stream.window(
                        stream.widen(text, both, context=self.context, room=room), markers
                    )
                    scored.append(len(candidates) - 1)
                    windows.append(ids)
                    rows.append([*found, 0])
        table = np.array(rows, np.int64).reshape(-1, len(self.ROLES) + 1)
        if self.head != "markers":
            table = np.zeros((len(rows), 2), np.int64)
        return self.examples(
            documents, stream, assemble(windows, np.arange(len(rows)), table), candidates, scored
        )

    def _pairs(
        self, stream: TokenStream, document: Document, places: Sequence[Place]
    ) -> Iterator[tuple[int, int]]:
        """A pair that is named, or is a text's only one, is asked however far apart its sentences are."""
        named = (
            document.pairs if document.pairs is not None else [(0, 1), (1, 0)] if len(places) == 2 else None
        )
        if named is None:
            for first, second in self.near_pairs(stream, places):
                yield from [(first, second), (second, first)][: 1 + self.one_way]
            return
        usable = [pair for pair in named if all(places[end][0] < places[end][1] for end in pair)]
        if not self.one_way:
            usable = [(a, b) if (places[a], a) < (places[b], b) else (b, a) for a, b in usable]
        yield from dict.fromkeys(usable)

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        """Given entities come back as certain, so that every model's answer has one shape."""
        given = [replace(d, entities=tuple(replace(e, score=1.0) for e in d.entities)) for d in documents]
        return super().decode(given, examples, probabilities)

    def new_head(self, config: Any) -> Head:
        from ..network import CandidateHead
        from .convolutions import Dpcnn, TextCnn

        if self.head != "markers":
            return {"textcnn": TextCnn, "dpcnn": Dpcnn}[self.head](config, len(self.classes))
        size = config.hidden_size
        return CandidateHead(
            size=size, tokens=len(self.ROLES), numbers=1, width=size, classes=len(self.classes)
        )
