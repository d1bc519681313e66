"""Give each word a type or none, and read each run of one type as an entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spansweep.corpus.document import Document
from spansweep.corpus.segmenter import STANDARD, Segmenter
from spansweep.encoders.tokens import WordTokenizer
from spansweep.tasks.entities.tags import to_entities, to_tags
from spansweep.tasks.task import Component, Examples, Task
from spansweep_example.io_tags import IoSettings

if TYPE_CHECKING:
    from spansweep.tasks.network import Head


@dataclass(frozen=True, kw_only=True)
class IoTags(Task, Component, IoSettings):
    name = "io"

    types: Sequence[str]

    @classmethod
    def for_documents(
        cls, train: Sequence[Document], symmetric: Sequence[str] = (), segmenter: Segmenter = STANDARD
    ) -> Self:
        return cls(
            types=sorted({entity.type for each in train for entity in each.entities}), segmenter=segmenter
        )

    @property
    def components(self) -> Sequence[Component]:
        return [self]

    @property
    def class_names(self) -> Sequence[str]:
        return ["O", *self.types]

    def new_head(self, config: Any) -> Head:
        # Imported here, so that a compact copy of the model can run this file with no torch.
        from torch import nn

        from spansweep.tasks.network import LinearHead

        return LinearHead(config, nn.Dropout(0.1), nn.Linear(config.hidden_size, len(self.class_names)))

    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples:
        sequences, words = tokenizer.encode([document.text for document in documents])
        # BIO tags 1 and 2 become class 1, tags 3 and 4 class 2, and so on.
        targets = (to_tags(documents, words, self.types) + 1) // 2
        return Examples(sequences=sequences, words=words, bounds=words.bounds, targets=targets)

    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        rows = np.asarray(probabilities)
        classes = (rows[:, 1:].argmax(-1) + 1) * (1 - rows[:, 0] > self.threshold)
        found = to_entities(2 * classes, rows[:, 1:].max(-1), examples.words, self.types)
        return [Document(each.text, entities) for each, entities in zip(documents, found, strict=True)]


TASK = IoTags
