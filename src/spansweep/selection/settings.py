"""The `select` and `gate` settings."""

from dataclasses import dataclass
from typing import Literal

from ..errors import InputError, require
from ..scoring.scores import Scores
from ..setting import check_limits, setting


@dataclass(frozen=True, kw_only=True)
class SelectSettings:
    metric: Literal["f1", "precision", "recall"] = setting(
        "f1", "The validation score that picks the winner."
    )
    type: str | None = setting(None, "Ranks trials by this type's F1.")
    cheapest_within: float | None = setting(
        None, "Takes the fastest point this close to the best, such as 0.01."
    )
    ensemble: bool = setting(False, "Averages the finalists, and takes that if it wins on validation.")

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
    margin: float | None = setting(
        None,
        "With it, a candidate may be this far below the best past champion. Without, it must be better.",
    )
    min_texts: int = setting(20, "The fewest test texts, new to both models, that may decide.", at_least=2)
    type_tolerance: float = setting(0.1, "The most that one type's F1 may fall.")
    type_support: int = setting(30, "A type with fewer test labels is too noisy to check.", at_least=1)
    min_f1: float = setting(0, "The lowest test F1 that may be promoted.")
    max_latency_ms: float | None = setting(
        None, "The longest median time for one text, on the machine that promotes.", above=0
    )
    precision: float | None = setting(
        None, "A precision, such as 0.95, that the labels which need no review must reach on test."
    )
    max_review: float | None = setting(
        None, "The largest share of the predicted labels that may need review at `gate.precision`."
    )
    approval: bool = setting(False, "Makes a candidate that passes wait for `spansweep approve`.")

    def __post_init__(self) -> None:
        for name in ("margin", "type_tolerance", "min_f1", "max_review"):
            _require_fraction(f"gate.{name}", getattr(self, name))
        holds = self.precision is None or 0 < self.precision < 1
        require(holds, "gate.precision", "above 0 and below 1, such as 0.95", self.precision)
        if self.max_review is not None and self.precision is None:
            raise InputError("gate.max_review is the share to review at a precision; set gate.precision too")
        check_limits(self, "gate.")


def _require_fraction(key: str, value: float | None) -> None:
    require(value is None or 0 <= value <= 1, key, "a fraction from 0 to 1 (0.02 is 2 points)", value)
