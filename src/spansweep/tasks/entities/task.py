"""Tag each word from its first token."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ...corpus.document import Document
from ...corpus.segmenter import STANDARD, Segmenter
from ...encoders.loading import load_model
from ...encoders.tokens import WordTokenizer
from ..task import Component, Examples, Task
from . import EntitySettings
from .marginals import marginal_logits
from .tags import tag_names, to_entities, to_tags
from .viterbi import viterbi

if TYPE_CHECKING:
    from ..network import Head, Network


@dataclass(frozen=True, kw_only=True)
class Entities(Task, Component, EntitySettings):
    name = "entities"
    is_token_classifier = True

    types: Sequence[str]
    decoding: Literal["viterbi", "greedy"] = "viterbi"

    @classmethod
    def for_documents(
        cls, train: Sequence[Document], symmetric: Sequence[str] = (), segmenter: Segmenter = STANDARD
    ) -> Self:
        types = sorted({entity.type for document in train for entity in document.entities})
        return cls(types=types, segmenter=segmenter)

    def as_in_format_1(self) -> Self:
        return replace(self, decoding="greedy")

    def for_student(self) -> Self:
        """A student learns the field's marginals word by word, and so needs no field."""
        return replace(self, crf=False)

    @property
    def components(self) -> Sequence[Component]:
        return [self]

    @property
    def class_names(self) -> Sequence[str]:
        return tag_names(self.types)

    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples:
        sequences, words = tokenizer.encode([document.text for document in documents])
        targets = to_tags(documents, words, self.types)
        return Examples(sequences=sequences, words=words, bounds=words.bounds, targets=targets)

    def load_networks(self, folders: Sequence[Path]) -> list[Network]:
        """The head is transformers' own, so that transformers can load a checkpoint."""
        from transformers import AutoModelForTokenClassification

        from ..network import LinearHead, Network, head_parts
        from .crf import CrfHead

        names = self.class_names
        model = load_model(
            AutoModelForTokenClassification,
            folders[0],
            id2label=dict(enumerate(names)),
            label2id={name: i for i, name in enumerate(names)},
        )
        return [
            Network(
                model,
                (CrfHead if self.crf else LinearHead)(model.config, *head_parts(model), pretrained=True),
            )
        ]

    def new_head(self, config: Any) -> Head:
        from torch import nn

        from ..network import LinearHead

        return LinearHead(config, nn.Dropout(0.1), nn.Linear(config.hidden_size, len(self.class_names)))

    def window_logits(self, *outputs: np.ndarray) -> np.ndarray:
        return marginal_logits(*outputs) if self.crf else outputs[0]

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        rows = np.asarray(probabilities)
        tags = viterbi(rows, examples.bounds) if self.decoding == "viterbi" else rows.argmax(-1)
        found = to_entities(tags, rows[np.arange(len(tags)), tags], examples.words, self.types)
        return [Document(d.text, entities) for d, entities in zip(documents, found, strict=True)]


TASK = Entities
