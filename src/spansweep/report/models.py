"""Each model's best points, and scores by type for one model or for several side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from ..scoring.measure import Measure
from ..scoring.scores import Scores
from ..tracking.records import TrialRecord
from ..tracking.trials import type_key
from ..wording import METRICS
from .blocks import SECONDS, Block, Column, Table, bar
from .evidence import Evidence
from .trials import usable

_ORDER = ("f1", "precision", "recall")
# One model's scores: by measure, then by type.
ByType = dict[str, dict[str, float]]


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
        if all("f1" in scores for scores in by_type.values()):
            whose = "Each model's best trial of the search."
            yield from side_by_side(by_type, sweeps[0], split="validation", whose=whose)


def _best_points(models: Sequence[_Model]) -> Table:
    rows: list[list[Any]] = []
    marked = set()
    for model in models:
        picks = {METRICS[m]: max(model.trials, key=lambda t: t.best[f"best_val_{m}"]) for m in _ORDER}
        picks["time"] = min(model.trials, key=lambda trial: trial.seconds)
        is_alone = len(model.trials) == 1
        for i, (criterion, trial) in enumerate(({"all four": picks["F1"]} if is_alone else picks).items()):
            marked.add((len(rows), 3 + i))
            scores = [trial.best[f"best_val_{measure}"] for measure in _ORDER]
            rows.append([model.label, criterion, trial.name, *scores, trial.seconds])
    return Table(
        name="best-points",
        title="Each model's best point by F1, precision, recall and time",
        note="Validation scores on the search's seed. A trial under half of its model's best F1 is left out, "
        "since finding almost nothing can be both fast and precise.",
        columns=["model", "best by", "point", *(METRICS[measure] for measure in _ORDER), SECONDS],
        rows=rows,
        marked=marked,
    )


def scored_by_type(scores: Scores) -> ByType:
    return {m: {name: asdict(each)[m] for name, each in scores.by_type.items()} for m in METRICS}


def logged_by_type(evidence: Evidence, trial: TrialRecord) -> ByType:
    """A trial's validation scores at its best epoch, for the measures that it logged by type."""
    epoch = int(trial.best["best_epoch"])
    found: ByType = {measure: {} for measure in METRICS}
    for name in evidence.type_counts("train") | evidence.type_counts("validation"):
        # A type that validation lacks is scored only in the epochs that predicted it.
        if (f1 := evidence.curve(trial.run_id, type_key("val_f1", name)).get(epoch)) is not None:
            found["f1"][name] = f1
        for measure in ("precision", "recall"):
            if (score := trial.best.get(type_key(f"best_val_{measure}", name))) is not None:
                found[measure][name] = score
    return {measure: scores for measure, scores in found.items() if scores}


def winner_types_tables(evidence: Evidence, scores: Scores) -> Iterator[Table]:
    main, *others = evidence.measure.outputs
    yield _types_table("types", scores, evidence.type_counts("train"), main)
    for each in others:
        yield _types_table(
            f"{each.one}-types", scores.others[each.of], evidence.type_counts("train", each), each
        )


def _types_table(name: str, scores: Scores, in_train: Mapping[str, int], measure: Measure) -> Table:
    by_type = scored_by_type(scores)
    names = sorted(scores.by_type, key=lambda name: -in_train.get(name, 0))
    rows: list[list[Any]] = [
        [name, in_train.get(name, 0), scores.by_type[name].support, *(by_type[m][name] for m in METRICS)]
        for name in names
    ]
    rows.append(["(macro average)", None, None, *map(_macro, by_type.values())])
    rows.append(["(micro average)", None, None, scores.precision, scores.recall, scores.f1])
    return Table(
        name=name,
        title=f"The winner by {measure.one} type, on test",
        note=f"Commonest in training first. A type with few test {measure.of} has a noisy score.",
        columns=["type", _count_column(in_train, measure), "in test", "precision", "recall", bar("F1")],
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
        columns=["model", "measure", *names, "macro average"],
        rows=[
            [model, METRICS[measure], *map(by_type.get, names), _macro(by_type)]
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
            "type",
            _count_column(in_train, evidence.measure),
            *(Column(model, look="heat") for model in models),
        ],
        rows=[[name, in_train.get(name, 0), *row] for name, row in zip(names, f1, strict=True)],
    )
    return [full, beside_counts]


def _count_column(in_train: Mapping[str, int], measure: Measure) -> Column:
    return Column(f"{measure.of} in train", look="bar", full=max(in_train.values(), default=1))


def _macro(by_type: Mapping[str, float]) -> float | None:
    return fmean(by_type.values()) if by_type else None
