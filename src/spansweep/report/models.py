"""Each model's best points, and models side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..tracking.records import TrialRecord
from .blocks import Block, Column, Table, text_column
from .cost import usable
from .evidence import Evidence
from .types import logged_by_type, side_by_side
from .wording import MEASURES

_ORDER = ("f1", "precision", "recall")


@dataclass(frozen=True, kw_only=True)
class _Model:
    """One encoder in one sweep. `trials` are those that learned the task, best first."""

    label: str
    evidence: Evidence
    trials: list[TrialRecord]


def model_blocks(sweeps: Sequence[Evidence]) -> Iterator[Block]:
    models = [
        _Model(
            label=level.label + (f" ({evidence.run.id[:8]})" if len(sweeps) > 1 else ""),
            evidence=evidence,
            trials=usable(trials),
        )
        for evidence in sweeps
        for (level,), trials in evidence.landscape.groups("model").items()
    ]
    if silent := [model.label for model in models if not model.trials]:
        yield f"No completed trial found any {sweeps[0].measure.of} with: {', '.join(silent)}."
    models = [model for model in models if model.trials]
    if models:
        yield _best_points(models)
    if len(models) > 1:
        by_type = {model.label: logged_by_type(model.evidence, model.trials[0]) for model in models}
        whose = "Each model's best trial of the search."
        yield from side_by_side(by_type, sweeps[0], split="validation", whose=whose)


def _best_points(models: Sequence[_Model]) -> Table:
    rows: list[list[Any]] = []
    marked = set()
    for model in models:
        picks = {MEASURES[m]: max(model.trials, key=lambda t: t.best[f"best_val_{m}"]) for m in _ORDER}
        picks["time"] = min(model.trials, key=lambda trial: trial.seconds)
        for i, (criterion, trial) in enumerate(picks.items()):
            marked.add((len(rows), 3 + i))
            scores = [trial.best[f"best_val_{measure}"] for measure in _ORDER]
            rows.append([model.label, criterion, trial.name, *scores, trial.seconds])
    return Table(
        name="best-points",
        title="Each model's best point by F1, precision, recall and time",
        note="Validation scores on the search's seed. A trial under half of its model's best F1 is left out, "
        "since finding almost nothing can be both fast and precise.",
        columns=[
            *map(text_column, ("model", "best by", "point")),
            *(Column(heading=MEASURES[measure]) for measure in _ORDER),
            Column(heading="seconds", shown="{:.1f}".format),
        ],
        rows=rows,
        marked=marked,
    )
