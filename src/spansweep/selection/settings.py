"""The `select` and `gate` settings."""

import math
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError, require
from ..scoring.scores import Scores


@dataclass(frozen=True, kw_only=True)
class SelectSettings:
    """`type` ranks by that type's F1. `cheapest_within` takes the fastest point that close to the best."""

    metric: Literal["f1", "precision", "recall"] = "f1"
    type: str | None = None
    cheapest_within: float | None = None
    ensemble: bool = False

    def __post_init__(self) -> None:
        _require_fraction("select.cheapest_within", self.cheapest_within)
        if self.ensemble and self.cheapest_within is not None:
            raise InputError("select.ensemble makes a model slower, so it takes no select.cheapest_within")
        if self.type is not None and self.metric != "f1":
            raise InputError(
                f"select.type ranks by that type's F1, so it takes no select.metric={self.metric}"
            )

    def score_of(self, scores: Scores) -> float:
        return scores.by_type[self.type].f1 if self.type else float(getattr(scores, self.metric))

    @property
    def score_name(self) -> str:
        return f"{self.type} F1" if self.type else self.metric.replace("f1", "F1")


@dataclass(frozen=True, kw_only=True)
class GateSettings:
    """conf/gate/default.yaml says what each means."""

    margin: float | None = None
    min_texts: int = 20
    type_tolerance: float = 0.1
    type_support: int = 30
    min_f1: float = 0
    max_latency_ms: float | None = None
    approval: bool = False

    def __post_init__(self) -> None:
        for name in ("margin", "type_tolerance", "min_f1"):
            _require_fraction(f"gate.{name}", getattr(self, name))
        require(self.min_texts >= 2, "gate.min_texts", "at least 2", self.min_texts)
        require(self.type_support >= 1, "gate.type_support", "at least 1", self.type_support)
        budget = self.max_latency_ms
        require(budget is None or 0 < budget < math.inf, "gate.max_latency_ms", "a number above 0", budget)


def _require_fraction(key: str, value: float | None) -> None:
    require(value is None or 0 <= value <= 1, key, "a fraction from 0 to 1 (0.02 is 2 points)", value)
