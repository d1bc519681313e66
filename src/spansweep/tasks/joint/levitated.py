"""Classify a subject's pairs in one pass: solid markers around it, and levitated ones for each object.

A levitated pair of markers takes the positions of its object's first and last token. It sees the text and
itself, and nothing else sees it, so an object gets the same answer whichever others share the pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...corpus.document import Document
from ...encoders.sequences import Levitation
from ...encoders.tokens import WordTokenizer
from ..relations.links import mirrored
from ..relations.pairs import PairComponent
from ..stream import Place, TokenStream, assemble
from ..task import Examples
from .spans import HEAD_LR_FACTOR

if TYPE_CHECKING:
    from ..network import Head

# The head is told on which side of the subject an object lies, and how far, in so many doublings.
_DISTANCES = 8
# The subject's markers, the object's, and the object's first token.
_TOKENS = 5


@dataclass(frozen=True, kw_only=True)
class LevitatedPairs(PairComponent):
    """Each pair is asked both ways round, in candidates `2i` and `2i + 1`."""

    ROLES = ("$", "$", "it", "it")

    # Attention's cost grows with the square of a pass's length.
    objects_a_pass: int = 32

    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples:
        stream, room = TokenStream(documents, tokenizer), tokenizer.capacity - 2
        candidates: list[tuple[int, int, int]] = []
        windows: list[list[int]] = []
        positions: list[int] = []
        scored, in_window, rows, owners = [], [], [], []
        for text, document in enumerate(documents):
            places = [stream.place(text, entity) for entity in document.entities]
            markers = [self.first_marker(stream, entity.type) for entity in document.entities]
            objects: dict[int, dict[int, int]] = defaultdict(dict)
            for pair in self.near_pairs(stream, places):
                for subject, other in (pair, pair[::-1]):
                    objects[subject][other] = len(candidates)
                    candidates.append((text, subject, other))
            for subject, numbers in objects.items():
                start, stop = places[subject]
                for around, members in self._passes(stream, places, subject, list(numbers), room):
                    place = stream.widen(text, around, context=self.context, room=room)
                    ids, solid = stream.window(
                        place, [(start, markers[subject]), (stop, markers[subject] + 1)]
                    )
                    positions += range(len(ids))
                    owners += [0] * len(ids)
                    for owner, other in enumerate(members, 1):
                        first, last = (
                            len(tokenizer.prefix)
                            + stream.size(place[0], word)
                            + (word >= start)
                            + (word >= stop)
                            for word in (places[other][0], places[other][1] - 1)
                        )
                        rows.append(
                            [*solid, len(ids), len(ids) + 1, first, _distance(places[subject], places[other])]
                        )
                        ids += [markers[other] + 2, markers[other] + 3]
                        positions += [first, last + stream.size(places[other][1] - 1, places[other][1]) - 1]
                        owners += [owner, owner]
                        scored.append(numbers[other])
                        in_window.append(len(windows))
                    windows.append(ids)
        sequences = assemble(
            windows,
            np.array(in_window, np.int64),
            np.array(rows, np.int64).reshape(-1, _TOKENS + 1),
            Levitation(positions=np.array(positions, np.int32), owners=np.array(owners, np.int32)),
        )
        return self.examples(documents, stream, sequences, candidates, scored)

    def _passes(
        self, stream: TokenStream, places: Sequence[Place], subject: int, objects: Sequence[int], room: int
    ) -> Iterator[tuple[Place, list[int]]]:
        """Objects that fit one window with the subject, and the words that they cover together."""
        around: Place = places[subject]
        members: list[int] = []
        for other in sorted(objects, key=places.__getitem__):
            alone = _covering(places[subject], places[other])
            if stream.size(*alone) > room:
                continue
            if len(members) == self.objects_a_pass or stream.size(*_covering(around, alone)) > room:
                yield around, members
                around, members = alone, []
            around = _covering(around, alone)
            members.append(other)
        if members:
            yield around, members

    def new_head(self, config: Any) -> Head:
        from ..network import CandidateHead

        size = config.hidden_size
        return CandidateHead(
            size=size,
            tokens=_TOKENS,
            numbers=2 * _DISTANCES,
            width=size,
            classes=len(self.classes),
            odds=3,
            lr_factor=HEAD_LR_FACTOR,
        )

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        """A pair's two passes vote on one answer."""
        mirror = [self.classes.index(mirrored(links)) for links in self.classes]
        table = np.asarray(probabilities)
        agreed = np.zeros_like(table)
        agreed[::2] = (table[::2] + table[1::2, mirror]) / 2
        return super().decode(documents, examples, agreed)


def _covering(first: Place, second: Place) -> Place:
    return min(first[0], second[0]), max(first[1], second[1])


def _distance(subject: Place, other: Place) -> int:
    between = max(other[0] - subject[1], subject[0] - other[1]) + 1
    return min(max(between, 0).bit_length(), _DISTANCES - 1) + _DISTANCES * (other > subject)
