"""Token sequences, and which of their tokens a head reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

NO_OUTPUT = -1


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """For a head that reads several tokens at once. Sequence `i` has rows `bounds[i]:bounds[i + 1]`.

    A row of `table` holds the tokens, counted among its sequence's picked ones, and then one small number
    that describes the candidate, such as a span's width.
    """

    table: np.ndarray
    bounds: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Levitation:
    """For each token, its position and its owner.

    Every token sees those of owner 0, which are the text. Any other owner's tokens are markers that borrow
    positions from the text, and are seen only by each other. So one pass can hold many of them.
    """

    positions: np.ndarray
    owners: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Sequences:
    """Token sequences end to end. Sequence `i` is `ids[bounds[i]:bounds[i + 1]]`.

    `outputs` numbers the tokens whose vectors the head reads, and is NO_OUTPUT at the others. The head
    gives logits for each of those tokens or, if there are `candidates`, for each of these.
    """

    ids: np.ndarray
    bounds: np.ndarray
    outputs: np.ndarray
    candidates: Candidates | None = None
    levitation: Levitation | None = None

    @classmethod
    def of(cls, *, ids: Sequence[int], bounds: Sequence[int], picked: Sequence[int]) -> Self:
        outputs = np.full(len(ids), NO_OUTPUT, np.int32)
        outputs[np.array(picked, np.int64)] = np.arange(len(picked))
        return cls(ids=np.array(ids, np.int32), bounds=np.array(bounds, np.int64), outputs=outputs)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)


def counts_within(lengths: np.ndarray) -> np.ndarray:
    """0, 1, 2... for runs of these lengths, end to end."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
