"""The selection and the decision, as artifacts of the sweep's run."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter

from ..corpus.document import Document
from ..errors import check_format
from ..tracking.sweeps import SweepRun
from ..tracking.trials import type_key
from .results import Decision, Selection

FORMAT = 1


def read_selection(run: SweepRun) -> Selection | None:
    """None until `select` has run."""
    return _read(run, "selection.json", Selection) if "winner" in run.tags else None


def read_decision(run: SweepRun) -> Decision | None:
    """None until `promote` has run for the present winner."""
    decision = _read(run, "decision.json", Decision) if "decision" in run.tags else None
    present = run.tags.get("winner_runs", run.tags.get("winner", "")).split()
    return decision if decision and (decision.members or [decision.run_id]) == present else None


def read_winner_predictions(run: SweepRun) -> list[Document] | None:
    """The winner's predictions, one for each text of the validation split. None until `select` has run."""
    return _read(run, "predictions/winner.json", list[Document]) if "winner" in run.tags else None


def read_champion_predictions(run: SweepRun) -> list[Document] | None:
    """Likewise from the version in the decision's `comparison`. None if there is no comparison."""
    decision = read_decision(run)
    return (
        _read(run, "predictions/champion.json", list[Document]) if decision and decision.comparison else None
    )


def write_selection(run: SweepRun, selection: Selection, predictions: Sequence[Document]) -> None:
    _write(run, "predictions/winner.json", list[Document], list(predictions))
    _write(run, "selection.json", Selection, selection)
    metrics = {"test_macro_f1": selection.test.macro_f1}
    for name, interval in selection.test_intervals.items():
        metrics |= {f"test_{name}": interval.value, f"winner_val_{name}": selection.validation[name]}
        metrics |= {f"test_{name}_low": interval.low, f"test_{name}_high": interval.high}
    metrics |= {type_key("test_f1", name): each.f1 for name, each in selection.test.by_type.items()}
    metrics |= {f"test_{name}_f1": each.f1 for name, each in selection.test.others.items()}
    tags = {
        "winner": selection.run_id,
        "winner_runs": " ".join(selection.run_ids),
        "winner_point": selection.name,
    }
    run.log(metrics=metrics, tags=tags)


def write_decision(run: SweepRun, decision: Decision, predictions: Sequence[Document] | None = None) -> None:
    """`predictions` are the compared champion's, on the validation split."""
    if predictions is not None:
        _write(run, "predictions/champion.json", list[Document], list(predictions))
    _write(run, "decision.json", Decision, decision)
    registered = {"registered_as": f"models:/{decision.name}/{decision.version}"} if decision.version else {}
    run.log(tags={"decision": decision.outcome, **registered})


def _write(run: SweepRun, name: str, shape: Any, value: Any) -> None:
    run.write(name, {"format": FORMAT, "content": TypeAdapter(shape).dump_python(value, mode="json")})


def _read(run: SweepRun, name: str, shape: Any) -> Any:
    stored = run.read(name)
    check_format(f"{name} of sweep {run.id}", stored["format"], FORMAT)
    return TypeAdapter(shape).validate_python(stored["content"])
