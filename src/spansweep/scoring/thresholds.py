"""The lowest scores at which labels can be given at a precision, allowing for the size of validation."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

# For each distinct score of a type's labels: that score, how many labels had it, and how many were right.
Counts = list[tuple[float, int, int]]

_CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf(_CONFIDENCE)
_OWN_THRESHOLD = 5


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


def find_thresholds(counts: Mapping[str, Counts], precision: float, of: str) -> Thresholds:
    sizes = {name: sum(count for _, count, _ in own) for name, own in counts.items()}
    enough = _OWN_THRESHOLD * fewest_labels(precision)
    by_type = {name: _threshold(own, precision) for name, own in counts.items() if sizes[name] >= enough}
    shared = _threshold(
        [row for name, own in counts.items() if name not in by_type for row in own], precision
    )
    warning = None
    if shared is None and all(each is None for each in by_type.values()):
        warning = f"Validation cannot promise a precision of {precision:g}, so all {of} need review."
    return Thresholds(by_type=by_type, shared=shared, warning=warning)


def _threshold(counts: Counts, precision: float) -> float | None:
    if not counts:
        return None
    scores, found, right = np.array(sorted(counts, reverse=True)).T
    last = np.append(scores[1:] != scores[:-1], True)
    passing = scores[last][_lower_bound(right.cumsum()[last], found.cumsum()[last]) >= precision]
    return float(passing[-1]) if len(passing) else None


def _lower_bound(right: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Wilson's, on one side."""
    spread = _Z * np.sqrt(right * (found - right) / found + _Z**2 / 4)
    return np.asarray((right + _Z**2 / 2 - spread) / (found + _Z**2))
