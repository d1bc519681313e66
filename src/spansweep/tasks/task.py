"""What training, selection and serving ask of a task.

A compact model encodes and decodes with no torch, so a task imports torch only where it builds a network.
"""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..corpus.document import Document
from ..corpus.segmenter import STANDARD, Segmenter
from ..encoders.loading import load_tokenizer
from ..encoders.sequences import Sequences
from ..encoders.tokens import Words, WordTokenizer
from ..scoring.measure import Measure
from .settings import task_package, task_spec

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .network import Head, Network

# The target of a filler row, which counts in no loss.
IGNORE = -100


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Documents as a component sees them: as candidates to classify, such as words or pairs of entities.

    The candidates do not depend on the tokenizer, so that models of different encoders can form an ensemble.
    Text `i` has candidates `bounds[i]` to `bounds[i + 1]`.
    """

    sequences: Sequences
    words: Words
    bounds: np.ndarray
    # The right class for each row of logits that `sequences` give.
    targets: np.ndarray
    # What each candidate is about, in the component's own terms.
    about: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    # The candidate of each row of logits, where that is not simply all of them in order.
    # A candidate that fits no window has no row, and gets class 0.
    scored: np.ndarray | None = None

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Class probabilities for each candidate."""
        if self.scored is None:
            return _softmax(logits)
        probabilities = np.zeros((len(self.about), logits.shape[1]), logits.dtype)
        probabilities[:, 0] = 1
        # In parts, since spans make this table large.
        for first in range(0, len(logits), 2**16):
            part = slice(first, first + 2**16)
            probabilities[self.scored[part]] = _softmax(logits[part])
        return probabilities


# A trial that diverges has logits that are not finite, and its loss says so.
@np.errstate(all="ignore")
def _softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    powers /= powers.sum(-1, keepdims=True)
    return powers


class Component(ABC):
    """One pass of an encoder and a head, which adds to what is known of documents. Class 0 is "nothing"."""

    @property
    def markers(self) -> Sequence[Sequence[str]]:
        """For each marker that it puts among the tokens, the texts whose embeddings it starts from."""
        return ()

    @property
    @abstractmethod
    def class_names(self) -> Sequence[str]:
        """By these, a head starts from one that was trained on other labels."""

    @abstractmethod
    def encode(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> Examples: ...

    @abstractmethod
    def new_head(self, config: Any) -> Head:
        """For an encoder with this transformers configuration."""

    @abstractmethod
    def decode(
        self, documents: Sequence[Document], examples: Examples, probabilities: ArrayLike
    ) -> list[Document]:
        """`probabilities` has a row of class probabilities for each candidate.

        It is a tensor on the CPU or, in a compact model, a NumPy array. `np.asarray` takes either.
        """

    def window_logits(self, *outputs: np.ndarray) -> np.ndarray:
        """In a compact model, one window's logits from what its head's `exported` gave."""
        return outputs[0]

    def training_examples(self, train: Sequence[Document]) -> Sequence[Document]:
        """The training texts as this component learns from them."""
        return train

    def loss(self, logits: Tensor, targets: Tensor, cross_entropy: nn.Module) -> Tensor:
        """`cross_entropy` has the trial's label smoothing and class weights, and passes over `IGNORE`."""
        return cross_entropy(logits.float(), targets)


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A checkpoint stores its fields. Those that a task adds are JSON values."""

    name: ClassVar[str]
    # Whether its network is transformers' own token classifier, head included.
    is_token_classifier: ClassVar[bool] = False

    segmenter: Segmenter = STANDARD

    @classmethod
    @abstractmethod
    def for_documents(
        cls, train: Sequence[Document], symmetric: Sequence[str] = (), segmenter: Segmenter = STANDARD
    ) -> Self:
        """The task with the labels that these documents use."""

    @property
    @abstractmethod
    def components(self) -> Sequence[Component]:
        """A prediction takes them in turn. In training each starts from the gold labels."""

    @property
    def measure(self) -> Measure:
        return replace(task_spec(self.name).measure, symmetric=tuple(getattr(self, "symmetric", ())))

    def as_in_format_1(self) -> Self:
        """As checkpoints and sweeps of that format decode, so that they go on scoring what they scored."""
        return self

    def for_student(self) -> Self:
        """The task as a distilled model learns it: the same candidates and classes, at the least cost."""
        return self

    def tokenizer(self, folder: Path, max_length: int) -> WordTokenizer:
        return WordTokenizer(load_tokenizer(folder), max_length, self.segmenter)

    def load_networks(self, folders: Sequence[Path]) -> list[Network]:
        """One for each component, from `encoder_count` folders."""
        from .network import Network, load_encoder

        encoders = [load_encoder(folder) for folder in folders]
        return [
            Network(encoder := encoders[number % len(encoders)], component.new_head(encoder.config))
            for number, component in enumerate(self.components)
        ]

    @property
    def encoder_count(self) -> int:
        return 1


def task_class(name: str) -> type[Task]:
    task: type[Task] = importlib.import_module(f"{task_package(name)}.task").TASK
    return task
