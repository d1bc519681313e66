"""What `evaluate` finds of a model on new labels. Scores are from 0 to 1."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..corpus.document import Document
from .intervals import Gap, Interval, score_intervals
from .labels import entity_labels, relation_labels
from .reliability import Reliability
from .scores import Scores, match_counts


@dataclass(frozen=True, kw_only=True)
class Scored:
    """One model's scores. `intervals` and `calibration` go by `entities` and `relations`."""

    name: str
    # The registered version that the name stood for.
    uri: str | None
    # As `score` gives them: those of the entities, with those of the relations as `others`.
    scores: Scores
    intervals: dict[str, dict[str, Interval]]
    calibration: dict[str, Reliability]

    def scores_of(self, of: str) -> Scores:
        return self.scores.others.get(of, self.scores)

    def to_json(self) -> dict[str, Any]:
        content = {"model": self.name, "uri": self.uri, **self.scores.to_json()}
        for of, intervals in self.intervals.items():
            bounds = {name: [each.low, each.high] for name, each in intervals.items()}
            content.get(of, content).update(interval=bounds["f1"], intervals=bounds)
        return content | {"calibration": {of: asdict(each) for of, each in self.calibration.items()}}


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """`of` names the labels that the model is judged by: `entities` or `relations`."""

    of: str
    texts: int
    model: Scored
    against: Scored | None
    # The first model's F1 less the second's.
    difference: Gap | None
    # What a reader of these scores must know. Each is a sentence.
    caveats: list[str]
    # What `analyze` prints, with the paths of the JSON file and the page.
    analysis: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with --json."""
        content = self.model.to_json() | {"of": self.of, "texts": self.texts}
        if self.against and self.difference:
            content |= {"against": self.against.to_json(), "difference": asdict(self.difference)}
        return dict(json.loads(json.dumps(content | {"analysis": self.analysis, "caveats": self.caveats})))


def intervals_by_kind(
    gold: Sequence[Document], predicted: Sequence[Document], symmetric: Sequence[str]
) -> dict[str, dict[str, Interval]]:
    """For each kind of label that `score` scores."""
    labels = {"entities": entity_labels(gold, predicted)}
    if any(document.relations for document in (*gold, *predicted)):
        labels["relations"] = relation_labels(gold, predicted, symmetric)
    return {of: score_intervals(match_counts(each)) for of, each in labels.items()}
