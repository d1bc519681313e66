"""Find entities in raw text, and then the relations between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...corpus.document import Document
from ...corpus.segmenter import STANDARD, Segmenter
from ...errors import InputError
from ..relations.links import from_json, link_classes
from ..relations.pairs import sentence_reach
from ..task import Component, Task
from . import JointSettings
from .levitated import LevitatedPairs
from .spans import Spans, nestings, widest_span

if TYPE_CHECKING:
    from ..network import Network


@dataclass(frozen=True, kw_only=True)
class Joint(Task, JointSettings):
    name = "joint"

    types: Sequence[str]
    width: int
    nestings: Sequence[Sequence[str]]
    classes: Sequence[Sequence[Sequence[str]]]
    symmetric: Sequence[str]
    reach: int

    @classmethod
    def for_documents(
        cls, train: Sequence[Document], symmetric: Sequence[str] = (), segmenter: Segmenter = STANDARD
    ) -> Self:
        return cls(
            types=sorted({entity.type for document in train for entity in document.entities}),
            segmenter=segmenter,
            width=widest_span(train, segmenter),
            nestings=nestings(train),
            classes=link_classes(train, symmetric, one_way=False),
            symmetric=symmetric,
            reach=sentence_reach(train, segmenter),
        )

    @cached_property
    def components(self) -> Sequence[Component]:
        return [
            Spans(
                types=self.types,
                width=self.width,
                nestings=frozenset((outer, inner) for outer, inner in self.nestings),
                context=self.entity_context,
            ),
            LevitatedPairs(
                classes=from_json(self.classes),
                symmetric=self.symmetric,
                types=self.types if self.typed else (),
                reach=self.reach,
                context=self.relation_context,
            ),
        ]

    @property
    def encoder_count(self) -> int:
        return self.encoders

    def for_student(self) -> Self:
        return replace(self, encoders=1)

    def load_networks(self, folders: Sequence[Path]) -> list[Network]:
        from ...encoders.forward import PACKED

        networks = super().load_networks(folders)
        if (kind := networks[-1].pretrained.config.model_type) not in PACKED:
            raise InputError(
                f"task=joint cannot levitate markers in this {kind} model; "
                f"take a standard encoder of one of these kinds: {', '.join(PACKED)}"
            )
        return networks


TASK = Joint
