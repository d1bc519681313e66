"""The lowest scores at which labels can be given at a precision, allowing for the size of validation."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Self

import numpy as np

# For each distinct score of a type's labels: that score, how many labels had it, and how many were right.
Counts = list[tuple[float, int, int]]

# The promise is for nine runs of ten. The bound is stricter, since validation also chose the model and the
# threshold, and so flatters both. benchmarks/calibration.py measures what comes of that.
_Z = NormalDist().inv_cdf(0.95)
# A type needs this many labels for a threshold of its own, and this multiple of `fewest_labels`.
_FEWEST_FOR_A_TYPE, _TIMES_THE_FEWEST = 100, 5
# If this share of the labels had the precision, then more validation texts may well show it.
_NOTABLE_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """A label that scores below its threshold needs review. Where that is None, every label does."""

    by_type: dict[str, float | None]
    # For the types that have too few labels for a threshold of their own.
    shared: float | None
    # Why every label needs review, if that is so.
    warning: str | None

    def needs_review(self, type_name: str, score: float) -> bool:
        threshold = self.by_type.get(type_name, self.shared)
        return threshold is None or score < threshold


def count_by_score(outcomes: Iterable[tuple[str, float, bool]]) -> dict[str, Counts]:
    """Of each label's type, its score, and whether it was right."""
    found: dict[str, Counter[float]] = defaultdict(Counter)
    right: dict[str, Counter[float]] = defaultdict(Counter)
    for name, score, is_right in outcomes:
        found[name][score] += 1
        right[name][score] += is_right
    return {
        name: [(score, count, right[name][score]) for score, count in sorted(own.items())]
        for name, own in sorted(found.items())
    }


def fewest_labels(precision: float) -> int:
    """It takes this many labels, all of them right, to show a precision."""
    return math.ceil(_Z**2 * precision / (1 - precision))


def find_thresholds(
    counts: Mapping[str, Counts], precision: float, of: str, design_effect: float = 1
) -> Thresholds:
    """`design_effect` is how many of the labels it takes to tell as much as one independent label would."""
    sizes = {name: sum(count for _, count, _ in own) for name, own in counts.items()}
    total, fewest = sum(sizes.values()), fewest_labels(precision)
    curve = partial(_Curve.of, total=total, design_effect=design_effect)
    enough = max(_FEWEST_FOR_A_TYPE, _TIMES_THE_FEWEST * fewest)
    common = {name: curve(own) for name, own in counts.items() if sizes[name] >= enough}
    # A type that reaches the precision, but on too few labels to show it, has not labels enough either.
    alone = {
        name: each
        for name, each in common.items()
        if each.threshold(precision) is not None or each.reach(precision) < fewest
    }
    rest = curve([row for name, own in counts.items() if name not in alone for row in own])
    by_type, shared = (
        {name: each.threshold(precision) for name, each in alone.items()},
        rest.threshold(precision),
    )
    if shared is not None or any(each is not None for each in by_type.values()):
        return Thresholds(by_type=by_type, shared=shared, warning=None)
    most = math.floor(100 * max(each.bound.max(initial=0) for each in (rest, *alone.values()))) / 100
    small = f"Validation is too small to promise a precision of {precision:g}"
    if total < fewest:
        cause = f"{small}: that takes at least {fewest:,} predicted {of}, all right, and it has {total:,}."
    elif (reach := rest.reach(precision)) >= _NOTABLE_SHARE * total:
        cause = f"{small}: its {reach:,} surest {of} are right that often, which could be chance."
    else:
        cause = f"Even the model's surest {of} do not show a precision of {precision:g} on validation."
    warning = f"{cause} So at that precision all {of} need review." + f" It can promise about {most:g}." * (
        most > 0
    )
    return Thresholds(by_type=by_type, shared=None, warning=warning)


@dataclass(frozen=True)
class _Curve:
    """For each score, from the highest: the labels that reach it, their precision, and its lower bound."""

    scores: np.ndarray
    found: np.ndarray
    precision: np.ndarray
    bound: np.ndarray

    @classmethod
    def of(cls, counts: Counts, total: int, design_effect: float) -> Self:
        scores, found, right = np.array(sorted(counts, reverse=True)).reshape(-1, 3).T
        last = np.diff(scores, append=-1) != 0
        found = found.cumsum()[last]
        precision = right.cumsum()[last] / found
        # Kish's effective size. A smaller share of the labels has fewer to a text, so they depend less.
        size = found / (1 + (design_effect - 1) * found / total)
        # Wilson's bound, on one side.
        spread = _Z * np.sqrt(size * precision * (1 - precision) + _Z**2 / 4)
        return cls(scores[last], found, precision, (size * precision + _Z**2 / 2 - spread) / (size + _Z**2))

    def threshold(self, precision: float) -> float | None:
        passing = self.scores[self.bound >= precision]
        return float(passing[-1]) if len(passing) else None

    def reach(self, precision: float) -> int:
        """The most labels that had this precision on validation, with no allowance for chance."""
        return int(self.found[self.precision >= precision].max(initial=0))
