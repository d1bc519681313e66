"""What a trial reports."""

import math
from dataclasses import dataclass
from typing import Literal

from ..scoring.scores import Scores

Outcome = Literal["completed", "pruned", "diverged", "failed"]


@dataclass(frozen=True, kw_only=True)
class Epoch:
    """The end of a validated epoch, numbered from 1. Tokens and seconds count from the trial's start."""

    number: int
    train_loss: float
    val_loss: float
    scores: Scores
    tokens: int
    train_seconds: float
    seconds: float
    peak_memory_bytes: int
    # Of a trial that ends here, short of its steps, to keep a deadline: the share of them that it took.
    shortened_to: float | None = None

    @property
    def diverged(self) -> bool:
        return not (math.isfinite(self.train_loss) and math.isfinite(self.val_loss))

    def beats(self, other: "Epoch") -> bool:
        return (self.scores.f1, -self.val_loss) > (other.scores.f1, -other.val_loss)
