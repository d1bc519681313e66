"""Precision, recall and F1 by type, for one model or side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any

from ..scoring.measure import ENTITIES, Measure
from ..scoring.scores import Scores
from ..tracking.records import TrialRecord
from ..tracking.trials import type_key
from .blocks import Column, Table, text_column
from .evidence import Evidence
from .wording import MEASURES

# One model's scores: by measure, then by type.
ByType = dict[str, dict[str, float]]


def scored_by_type(scores: Scores) -> ByType:
    return {m: {name: asdict(each)[m] for name, each in scores.by_type.items()} for m in MEASURES}


def logged_by_type(evidence: Evidence, trial: TrialRecord) -> ByType:
    """A trial's validation scores at its best epoch, for the measures that it logged by type."""
    epoch = int(trial.best["best_epoch"])
    found: ByType = {measure: {} for measure in MEASURES}
    for name in evidence.type_counts("train") | evidence.type_counts("validation"):
        # A type that validation lacks is scored only in the epochs that predicted it.
        if (f1 := evidence.curve(trial.run_id, type_key("val_f1", name)).get(epoch)) is not None:
            found["f1"][name] = f1
        for measure in ("precision", "recall"):
            if (score := trial.best.get(type_key(f"best_val_{measure}", name))) is not None:
                found[measure][name] = score
    return {measure: scores for measure, scores in found.items() if scores}


def winner_types_tables(evidence: Evidence, scores: Scores) -> Iterator[Table]:
    measure = evidence.measure
    yield _types_table("types", scores, evidence.type_counts("train"), measure)
    if entities := scores.others.get("entities"):
        yield _types_table("entity-types", entities, evidence.type_counts("train", "entities"), ENTITIES)


def _types_table(name: str, scores: Scores, in_train: Mapping[str, int], measure: Measure) -> Table:
    by_type = scored_by_type(scores)
    names = sorted(scores.by_type, key=lambda name: -in_train.get(name, 0))
    rows: list[list[Any]] = [
        [name, in_train.get(name, 0), scores.by_type[name].support, *(by_type[m][name] for m in MEASURES)]
        for name in names
    ]
    rows.append(["(macro average)", None, None, *map(_macro, by_type.values())])
    rows.append(["(micro average)", None, None, scores.precision, scores.recall, scores.f1])
    return Table(
        name=name,
        title=f"The winner by {measure.one} type, on test",
        note=f"Commonest in training first. A type with few test {measure.of} has a noisy score.",
        columns=[
            text_column("type"),
            _count_column(in_train, measure),
            *(Column(heading=name) for name in ("in test", "precision", "recall")),
            Column(heading="F1", look="bar"),
        ],
        rows=rows,
        marked={(len(names) + i, column) for i in (0, 1) for column in (0, 3, 4, 5)},
    )


def side_by_side(models: Mapping[str, ByType], evidence: Evidence, *, split: str, whose: str) -> list[Table]:
    """Every measure with types across, then F1 alone beside each type's count in `evidence`'s dataset."""
    in_train = evidence.type_counts("train")
    names = list(dict.fromkeys(name for scores in models.values() for name in scores["f1"]))
    names.sort(key=lambda name: -in_train.get(name, 0))
    full = Table(
        name=f"types-by-model-{split}",
        title=f"Scores by type and model, on {split}",
        note=f"{whose} The macro average gives each type the same weight.",
        columns=[
            *map(text_column, ("model", "measure")),
            *(Column(heading=name) for name in (*names, "macro average")),
        ],
        rows=[
            [model, MEASURES[measure], *map(by_type.get, names), _macro(by_type)]
            for model, scores in models.items()
            for measure, by_type in scores.items()
        ],
    )
    f1 = [[scores["f1"].get(name) for scores in models.values()] for name in names]
    beside_counts = Table(
        name=f"f1-by-type-{split}",
        title=f"F1 by type on {split}, beside each type's count",
        note=whose,
        columns=[
            text_column("type"),
            _count_column(in_train, evidence.measure),
            *(Column(heading=model, look="heat") for model in models),
        ],
        rows=[[name, in_train.get(name, 0), *row] for name, row in zip(names, f1, strict=True)],
    )
    return [full, beside_counts]


def _count_column(in_train: Mapping[str, int], measure: Measure) -> Column:
    return Column(heading=f"{measure.of} in train", look="bar", full=max(in_train.values(), default=1))


def _macro(by_type: Mapping[str, float]) -> float | None:
    return fmean(by_type.values()) if by_type else None
