"""What the two ways of classifying pairs share: which pairs are asked, their markers, and their relations."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ...corpus.document import Document, Relation
from ...corpus.segmenter import Segmenter
from ...encoders.sequences import Sequences
from ...errors import InputError
from ..stream import Place, TokenStream, WordStream
from ..task import IGNORE, Component, Examples
from .links import Links, links_of

# A model reaches as many sentences as this share of its training relations need. The rest are mostly slips
# of the sentence splitter, and one more sentence would triple the pairs.
_WITHIN_REACH = 0.99
# Pairs grow with the square of this. Only entities that are listed many times over come near it.
_MOST_PARTNERS = 1024


def sentence_reach(train: Sequence[Document], segmenter: Segmenter) -> int:
    """How many sentence ends may lie between two related entities."""
    stream = WordStream(train, segmenter)
    gaps = sorted(
        _gap(stream, *sorted(stream.place(text, document.entities[end]) for end in (each.head, each.tail)))
        for text, document in enumerate(train)
        for each in document.relations
    )
    return gaps[math.ceil(_WITHIN_REACH * len(gaps)) - 1] if gaps else 0


def _gap(stream: WordStream, first: Place, second: Place) -> int:
    return max(0, stream.sentence(second[0]) - stream.sentence(first[1] - 1))


@dataclass(frozen=True, kw_only=True)
class PairComponent(Component):
    """Its candidates are about (text, first entity, second entity)."""

    # What the markers start from: before and after the first entity, then the second.
    ROLES: ClassVar[tuple[str, str, str, str]]

    classes: Sequence[Links]
    symmetric: Sequence[str]
    # The entity types that have markers of their own.
    types: Sequence[str]
    reach: int
    context: int
    one_way: bool = False

    @property
    def markers(self) -> Sequence[Sequence[str]]:
        names = [re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", name).lower() for name in self.types]
        return [[role] for role in self.ROLES] + [[role, name] for name in names for role in self.ROLES]

    @property
    def class_names(self) -> Sequence[str]:
        return [" + ".join(f"{name} ({way})" for name, way in links) or "(none)" for links in self.classes]

    @cached_property
    def _type_numbers(self) -> dict[str, int]:
        numbered = list(enumerate(self.types, 1))
        return {name.casefold(): n for n, name in numbered} | {name: n for n, name in numbered}

    def first_marker(self, stream: TokenStream, entity_type: str) -> int:
        """The id of the type's first role. A type that it does not know takes the untyped markers."""
        number = self._type_numbers.get(entity_type) or self._type_numbers.get(entity_type.casefold(), 0)
        return stream.tokenizer.first_marker + len(self.ROLES) * number

    def near_pairs(self, stream: TokenStream, places: Sequence[Place]) -> Iterator[tuple[int, int]]:
        """Each pair within reach once, in the order of the text."""
        order = sorted((i for i, (first, stop) in enumerate(places) if first < stop), key=places.__getitem__)
        for at, first in enumerate(order):
            for later in range(at + 1, len(order)):
                own, other = places[first], places[order[later]]
                if other[0] - own[0] > stream.tokenizer.max_length or _gap(stream, own, other) > self.reach:
                    break
                if later - at > _MOST_PARTNERS:
                    raise InputError(f"a text has more than {_MOST_PARTNERS} entities within one window")
                yield first, order[later]

    def examples(
        self,
        documents: Sequence[Document],
        stream: TokenStream,
        sequences: Sequences,
        candidates: Sequence[tuple[int, int, int]],
        scored: Sequence[int],
    ) -> Examples:
        numbers = {links: number for number, links in enumerate(self.classes)}
        gold = [links_of(document, self.symmetric, one_way=self.one_way) for document in documents]
        asked = (candidates[number] for number in scored)
        about = np.array(candidates, np.int64).reshape(-1, 3)
        return Examples(
            sequences=sequences,
            words=stream.words,
            bounds=np.searchsorted(about[:, 0], np.arange(len(documents) + 1)),
            targets=np.array([numbers.get(gold[t].get((a, b), ()), IGNORE) for t, a, b in asked], np.int64),
            about=about,
            scored=np.array(scored, np.int64),
        )

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        found: list[dict[tuple[int, int, str], float]] = [{} for _ in documents]
        table = np.asarray(probabilities)
        best = table.argmax(-1) if len(table) else np.zeros(0, int)
        for row in np.flatnonzero(best).tolist():
            text, first, second = examples.about[row].tolist()
            for name, way in self.classes[best[row]]:
                ends = {"to": (first, second), "from": (second, first), "both": sorted((first, second))}[way]
                score = round(float(table[row, self._holding[name, way]].sum()), 4)
                found[text].setdefault((ends[0], ends[1], name), score)
        return [
            replace(document, relations=tuple(Relation(*key, own[key]) for key in sorted(own)))
            for document, own in zip(documents, found, strict=True)
        ]

    @cached_property
    def _holding(self) -> dict[tuple[str, str], list[int]]:
        """The classes in which each link holds."""
        links = {link for each in self.classes for link in each}
        return {link: [n for n, each in enumerate(self.classes) if link in each] for link in links}
