"""Classify every span of a few words from its first and last word, so that entities may nest."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...corpus.document import Document, Entity
from ...corpus.segmenter import Segmenter
from ...encoders.sequences import counts_within
from ...encoders.tokens import WordTokenizer
from ...encoders.windows import plan_windows
from ..stream import Place, TokenStream, WordStream, assemble
from ..task import Component, Examples

if TYPE_CHECKING:
    from torch import Tensor, nn

    from ..network import Head

# Each further word of width adds a candidate for every word, so the very longest entities are left out.
_WITHIN_WIDTH = 0.998
_WIDTHS = (8, 64)
# About one span in 50 is an entity.
_ODDS_OF_NOTHING = 5
# Each head learns from only some of the batches, and at the encoder's rate it lags.
HEAD_LR_FACTOR = 5


def widest_span(train: Sequence[Document], segmenter: Segmenter) -> int:
    stream = WordStream(train, segmenter)
    places = (stream.place(text, entity) for text, each in enumerate(train) for entity in each.entities)
    widths = sorted(stop - first for first, stop in places)
    return min(max(_WIDTHS[0], widths[math.ceil(_WITHIN_WIDTH * len(widths)) - 1]), _WIDTHS[1])


def nestings(train: Sequence[Document]) -> list[tuple[str, str]]:
    """The types of outer and inner entities that occur."""
    found = set()
    for document in train:
        around: list[Entity] = []
        for entity in sorted(document.entities, key=lambda each: (each.start, -each.end)):
            around = [each for each in around if each.end > entity.start]
            found |= {(each.type, entity.type) for each in around if each.end >= entity.end}
            around.append(entity)
    return sorted(found)


@dataclass(frozen=True, kw_only=True)
class Spans(Component):
    """Its candidates are about (first word, last word). Type `i` is class `i + 1`."""

    types: Sequence[str]
    width: int
    nestings: frozenset[tuple[str, str]]
    context: int

    @property
    def class_names(self) -> Sequence[str]:
        return ["(none)", *self.types]

    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples:
        stream = TokenStream(documents, tokenizer)
        bounds, before = stream.words.bounds, np.array(stream.before)
        words = np.arange(bounds[-1])
        counts = np.minimum(np.repeat(bounds[1:], np.diff(bounds)) - words, self.width)
        first, extra = np.repeat(words, counts), counts_within(counts)
        from_word = np.concatenate([[0], np.cumsum(counts)])
        targets = np.zeros(len(first), np.int64)
        classes = {name: number for number, name in enumerate(self.types, 1)}
        for text, document in enumerate(documents):
            for entity in document.entities:
                start, stop = stream.place(text, entity)
                if 0 < stop - start <= self.width:
                    targets[from_word[start] + stop - start - 1] = classes.get(entity.type, 0)

        owned, windows = self._windows(stream)
        places = np.array(windows, np.int64).reshape(-1, 2)
        # A span goes to the window that answers for its middle word.
        window = np.repeat(np.arange(len(owned)), owned)[first + extra // 2]
        fitting = np.flatnonzero((first >= places[window, 0]) & (first + extra < places[window, 1]))
        scored = fitting[np.argsort(window[fitting], kind="stable")]
        about = np.column_stack([first, first + extra]).astype(np.int32)
        tokens = before[about[scored]] - before[places[window[scored], :1]] + len(tokenizer.prefix)
        return Examples(
            sequences=assemble(
                [stream.window(place)[0] for place in windows],
                window[scored],
                np.column_stack([tokens, extra[scored]]),
            ),
            words=stream.words,
            bounds=from_word[bounds],
            targets=targets[scored],
            about=about,
            scored=scored,
        )

    def _windows(self, stream: TokenStream) -> tuple[list[int], list[Place]]:
        """How many words each window answers for, and which it sees."""
        owned, windows, room = [], [], stream.tokenizer.capacity
        for text, (low, high) in enumerate(pairwise(stream.bounds)):
            for each in plan_windows([stream.size(word, word + 1) for word in range(low, high)], room):
                owned.append(each.own_end - each.own_start)
                windows.append(
                    stream.widen(text, (low + each.start, low + each.end), context=self.context, room=room)
                )
        return owned, windows

    def new_head(self, config: Any) -> Head:
        from ..network import CandidateHead

        return CandidateHead(
            size=config.hidden_size,
            tokens=2,
            numbers=self.width,
            width=min(config.hidden_size, 384),
            classes=len(self.types) + 1,
            odds=_ODDS_OF_NOTHING,
            lr_factor=HEAD_LR_FACTOR,
        )

    def loss(self, logits: Tensor, targets: Tensor, cross_entropy: nn.Module) -> Tensor:
        # A mean over words. One over spans would give gradients that those of the relations drown.
        return super().loss(logits, targets, cross_entropy) * self.width

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        """The likeliest spans win. They may nest as types did in training, and never cross."""
        table = np.asarray(probabilities)
        confidence, classes = table.max(-1), table.argmax(-1)
        rows = np.flatnonzero(classes)
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        covering: dict[int, list[Entity]] = defaultdict(list)
        found: list[list[Entity]] = [[] for _ in documents]
        starts, ends = examples.words.starts, examples.words.ends
        for row, text in zip(rows, np.searchsorted(examples.bounds, rows, "right") - 1, strict=True):
            first, last = examples.about[row].tolist()
            score = round(float(confidence[row]), 4)
            entity = Entity(int(starts[first]), int(ends[last]), self.types[classes[row] - 1], score)
            words = range(first, last + 1)
            if all(
                self._nests(entity, e) or self._nests(e, entity) for word in words for e in covering[word]
            ):
                found[text].append(entity)
                for word in words:
                    covering[word].append(entity)
        return [
            Document(document.text, tuple(sorted(own, key=lambda e: (e.start, -e.end))), group=document.group)
            for document, own in zip(documents, found, strict=True)
        ]

    def _nests(self, outer: Entity, inner: Entity) -> bool:
        return (
            outer.start <= inner.start
            and inner.end <= outer.end
            and (outer.type, inner.type) in self.nestings
        )
