"""How well scores and thresholds hold on labelled texts that played no part in fitting them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..corpus.document import Document
from .calibration import Calibration, judged_labels
from .measure import Measure
from .thresholds import Thresholds

PRECISIONS = (0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_BINS = 10


@dataclass(frozen=True, kw_only=True)
class Bin:
    """The labels whose scores lie in one tenth of the range."""

    labels: int
    mean_score: float
    precision: float


@dataclass(frozen=True, kw_only=True)
class Review:
    """What comes of asking for a precision."""

    asked: float
    # The number of labels that need no review, and the share of them that is right. None if there are none.
    accepted: int
    precision: float | None
    # The share of the predicted labels that needs review.
    share: float
    # Why validation cannot promise this precision, if it cannot.
    warning: str | None


@dataclass(frozen=True, kw_only=True)
class Reliability:
    """Of one kind of predicted label."""

    labels: int
    # The expected calibration error: the gap between a bin's mean score and its precision, averaged by size.
    ece: float
    # What exact probabilities would show on this few labels, on average.
    ece_by_chance: float
    bins: list[Bin]
    # Empty for a model that has no calibration.
    reviews: list[Review]


def assess(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    measure: Measure,
    calibration: Calibration | None = None,
    precisions: Sequence[float] = PRECISIONS,
) -> Reliability:
    """Of the scores as they stand in `predicted`. `calibration` is the one that gave them."""
    judged = [each for each in judged_labels(gold, predicted, measure) if each.label.score is not None]
    types = [each.label.type for each in judged]
    scores = np.array([each.label.score for each in judged], float)
    right = np.array([each.right for each in judged], bool)
    place = np.clip((scores * _BINS).astype(int), 0, _BINS - 1)
    members = [place == number for number in np.unique(place)]
    bins = [
        Bin(labels=int(own.sum()), mean_score=float(scores[own].mean()), precision=float(right[own].mean()))
        for own in members
    ]
    variance = np.clip(scores * (1 - scores), 0, None)
    total = max(len(judged), 1)
    return Reliability(
        labels=len(judged),
        ece=sum(each.labels * abs(each.mean_score - each.precision) for each in bins) / total,
        ece_by_chance=sum(math.sqrt(2 / math.pi * variance[own].sum()) for own in members) / total,
        bins=bins,
        reviews=[
            _review(asked, calibration.thresholds(asked)[measure.of], types, scores, right)
            for asked in precisions
            if calibration
        ],
    )


def _review(
    asked: float, thresholds: Thresholds, types: Sequence[str], scores: np.ndarray, right: np.ndarray
) -> Review:
    accepted = right[~np.fromiter(map(thresholds.needs_review, types, scores.tolist()), bool)]
    return Review(
        asked=asked,
        accepted=len(accepted),
        precision=float(accepted.mean()) if len(accepted) else None,
        share=1 - len(accepted) / max(len(right), 1),
        warning=thresholds.warning,
    )
