"""A model's scores as probabilities: Platt scaling of decoded labels, fitted on validation.

A label's raw score is its words' or its pair's softmax, which says nothing of its boundaries or its entities.
So a logistic regression maps that score, and a few other features, to the probability of an exact match.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..corpus.document import Document, Entity, Relation
from ..errors import InputError, check_format, first_line
from .labels import which_are_right
from .measure import Measure
from .thresholds import Counts, Thresholds, count_by_score, find_thresholds

FILE = "calibration.json"
FORMAT = 1
# Scores have four decimals, so this is the closest to 0 or 1 that one can tell.
_EDGE = 5e-5
# The normal prior of each weight, as its mean and standard deviation. With no labels a score stays as it is.
_PRIOR = {"bias": (0.0, 2.0), "score": (1.0, 1.0), "words": (0.0, 1.0), "entities": (0.0, 1.0)}
_OFFSET_PRIOR, _SLOPE_PRIOR = (0.0, 0.5), (0.0, 0.3)
_NEWTON_STEPS = 100


class Judged(NamedTuple):
    """A predicted label, in the prediction that it is part of."""

    # The number of its text, among the distinct ones.
    text: int
    document: Document
    label: Entity | Relation
    right: bool


def judged_labels(
    gold: Sequence[Document], predicted: Sequence[Document], measure: Measure
) -> Iterator[Judged]:
    """Each text counts once, since copies of it would pass for independent evidence."""
    distinct = {measure.identity(pair[0]): pair for pair in zip(gold, predicted, strict=True)}
    for number, (wanted, found) in enumerate(distinct.values()):
        outcomes = which_are_right(wanted, found, measure.of, measure.symmetric)
        for label, right in zip(getattr(found, measure.of), outcomes, strict=True):
            if right is not None:
                yield Judged(number, found, label, right)


@dataclass(frozen=True, kw_only=True)
class Calibrator:
    """For one kind of label."""

    weights: dict[str, float]
    # By type, what is added to the weights of `bias` and `score`. A type that validation lacks has neither.
    offsets: dict[str, float]
    slopes: dict[str, float]
    # What came of the calibrated scores on validation, by type. Thresholds for any precision follow from it.
    counts: dict[str, Counts]
    # The labels of one text tend to be right or wrong together, which multiplies their variance by this.
    design_effect: float = 1

    @classmethod
    def fit(cls, gold: Sequence[Document], predicted: Sequence[Document], measure: Measure) -> Self:
        judged = list(judged_labels(gold, predicted, measure))
        names, right = [each.label.type for each in judged], [each.right for each in judged]
        features, types = [_features(each.document, each.label) for each in judged], sorted(set(names))
        shared = np.array([[own.get(key, 0.0) for key in _PRIOR] for own in features]).reshape(
            -1, len(_PRIOR)
        )
        is_type = np.array([[name == each for each in types] for name in names]).reshape(
            len(names), len(types)
        )
        # A type's slope turns about the mean score, so that its prior leaves the type's level free.
        logits = np.array([own["score"] for own in features])
        centre = logits.sum() / max(len(logits), 1)
        rows = np.hstack([shared, is_type, is_type * (logits - centre)[:, None]])
        prior = np.array([*_PRIOR.values(), *[_OFFSET_PRIOR] * len(types), *[_SLOPE_PRIOR] * len(types)])
        fitted = _logistic_regression(rows, np.array(right), *prior.T)
        weights, offsets, slopes = np.split(fitted, [len(_PRIOR), len(_PRIOR) + len(types)])
        scaling = cls(
            weights=dict(zip(_PRIOR, weights.tolist(), strict=True)),
            offsets=dict(zip(types, (offsets - slopes * centre).tolist(), strict=True)),
            slopes=dict(zip(types, slopes.tolist(), strict=True)),
            counts={},
        )
        scores = list(map(scaling._probability, names, features))
        return replace(
            scaling,
            counts=count_by_score(zip(names, scores, right, strict=True)),
            design_effect=_design_effect(judged, scores),
        )

    def apply(self, document: Document, of: str) -> Any:
        return tuple(
            replace(label, score=self._probability(label.type, _features(document, label)))
            for label in getattr(document, of)
        )

    def _probability(self, name: str, features: Mapping[str, float]) -> float:
        logit = sum(self.weights[key] * value for key, value in features.items())
        logit += self.offsets.get(name, 0) + self.slopes.get(name, 0) * features["score"]
        return round((1 + math.tanh(logit / 2)) / 2, 4)


@dataclass(frozen=True)
class Calibration:
    """`calibrators` has the key `entities`, `relations` or both: the labels that the model predicts."""

    calibrators: dict[str, Calibrator]

    @classmethod
    def fit(cls, gold: Sequence[Document], predicted: Sequence[Document], measure: Measure) -> Self:
        """`predicted` has the raw scores that a `Predictor` gives, for texts that the model did not learn."""
        return cls({each.of: Calibrator.fit(gold, predicted, each) for each in measure.outputs})

    def apply(self, documents: Sequence[Document]) -> list[Document]:
        """The same labels, each scored by its probability of being right."""
        return [
            replace(document, **{of: each.apply(document, of) for of, each in self.calibrators.items()})
            for document in documents
        ]

    def thresholds(self, precision: float) -> dict[str, Thresholds]:
        return {
            of: find_thresholds(each.counts, precision, of, each.design_effect)
            for of, each in self.calibrators.items()
        }

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **{of: vars(each) for of, each in self.calibrators.items()}}

    @classmethod
    def from_json(cls, content: Mapping[str, Any], name: str) -> Self:
        check_format(name, content["format"], FORMAT)
        return cls({of: Calibrator(**each) for of, each in content.items() if of != "format"})

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(self.to_json()), encoding="utf-8")


def write_calibration(
    folder: Path, gold: Sequence[Document], predicted: Sequence[Document], measure: Measure
) -> Calibration:
    """Fit on validation texts and a `Predictor`'s predictions of them, and store that in a model's folder."""
    calibration = Calibration.fit(gold, predicted, measure)
    calibration.write(folder)
    return calibration


def read_calibration(folder: Path) -> Calibration | None:
    """None for a folder that has none, such as a trial's checkpoint."""
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        return Calibration.from_json(json.loads(path.read_bytes()), str(path))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from error


def _design_effect(judged: Sequence[Judged], scores: Sequence[float]) -> float:
    """The variance of the scores' errors when they are summed by text, over that when they are not."""
    # Where every label is right, the errors are all alike and say nothing of dependence.
    if len({each.right for each in judged}) < 2:
        return 1
    errors = np.array([each.right for each in judged]) - np.array(scores)
    by_text = np.bincount([each.text for each in judged], errors)
    return max(1, float(np.square(by_text).sum() / max(np.square(errors).sum(), _EDGE)))


def _features(document: Document, label: Entity | Relation) -> dict[str, float]:
    features = {"bias": 1.0, "score": _logit(label.score)}
    if isinstance(label, Entity):
        return features | {"words": math.log(len(document.text[label.start : label.end].split()) or 1)}
    # A relation is wrong if either of its entities is. Given entities score 1, which adds nothing.
    ends = (document.entities[end].score for end in (label.head, label.tail))
    return features | {"entities": sum(math.log(max(score or 1, _EDGE)) for score in ends)}


def _logit(score: float | None) -> float:
    """A task from a plugin need not give scores."""
    within = 0.5 if score is None else min(max(score, _EDGE), 1 - _EDGE)
    return math.log(within / (1 - within))


def _logistic_regression(
    rows: np.ndarray, right: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> np.ndarray:
    """The likeliest weights under a normal prior, by Newton's method.

    scikit-learn has no prior but one centred on 0, and a registered model would have to depend on it.
    """

    def loss(weights: np.ndarray) -> float:
        logits = rows @ weights
        penalty = np.square((weights - mean) / deviation).sum() / 2
        return float((np.logaddexp(0, logits) - right * logits).sum() + penalty)

    weights = mean.copy()
    for _ in range(_NEWTON_STEPS):
        probability = (1 + np.tanh(rows @ weights / 2)) / 2
        gradient = rows.T @ (probability - right) + (weights - mean) / deviation**2
        step = np.linalg.solve(
            (rows.T * probability * (1 - probability)) @ rows + np.diag(deviation**-2), gradient
        )
        # From scores that are far too sure, a whole step overshoots.
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-8:
            break
    return weights
