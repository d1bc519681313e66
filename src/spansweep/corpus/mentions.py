"""Mention replacement: more training texts from the same labels."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .document import Document, Entity


def swap_mentions(documents: Sequence[Document], share: float, seed: int) -> list[Document]:
    """Copies in which this share of the entities have the text of another entity of their type.

    Entities that overlap stay as they are, since a new text for one would destroy the other.
    """
    mentions: dict[str, list[str]] = defaultdict(list)
    for document in documents:
        for entity in document.entities:
            mentions[entity.type].append(document.text[entity.start : entity.end])
    generator = random.Random(seed)

    def swapped(document: Document) -> Document:
        text, parts, done, shift = document.text, [], 0, 0
        entities, overlapping = list(document.entities), _overlapping(document.entities)
        for number, entity in sorted(enumerate(entities), key=lambda each: each[1].start):
            start = entity.start + shift
            if number not in overlapping and generator.random() < share:
                mention = generator.choice(mentions[entity.type])
                parts += [text[done : entity.start], mention]
                done, shift = entity.end, shift + len(mention) - (entity.end - entity.start)
            entities[number] = Entity(start, entity.end + shift, entity.type)
        return replace(document, text="".join([*parts, text[done:]]), entities=tuple(entities))

    return list(map(swapped, documents))


def _overlapping(entities: Sequence[Entity]) -> set[int]:
    """The positions of those that share a character with another."""
    runs, run, reach = {}, 0, 0
    for number, entity in sorted(enumerate(entities), key=lambda each: each[1].start):
        run += entity.start >= reach
        runs[number], reach = run, max(reach, entity.end)
    sizes = Counter(runs.values())
    return {number for number, own in runs.items() if sizes[own] > 1}
