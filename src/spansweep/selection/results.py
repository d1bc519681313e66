"""What `select` and `promote` conclude, and how the sweep's run stores it. Scores are from 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, TypeAdapter

from ..corpus.document import Document
from ..errors import check_format
from ..scoring.calibration import FILE as CALIBRATION
from ..scoring.calibration import Calibration
from ..scoring.intervals import Gap, Interval
from ..scoring.measure import ENTITIES, Measure, read_measure
from ..scoring.reliability import Reliability
from ..scoring.scores import Scores, TypeScores
from ..setting import Setting
from ..tracking.records import TrialRecord
from .settings import GateSettings, SelectSettings

# The Python API's results extend these classes, and importing the API must not import MLflow.
if TYPE_CHECKING:
    from ..tracking.sweeps import SweepRun

GateOutcome = Literal[
    "promoted",
    "approved",  # it passed, and a person confirmed it
    "forced",
    "awaiting approval",
    "declined",
    "rolled back",
    "broken",  # loaded again, it did not reproduce its validation score
    "not registered",  # it found nothing
]
FORMAT = 1
_WINNER, _CHAMPION = "predictions/winner.json", "predictions/champion.json"


@dataclass(frozen=True, kw_only=True)
class SeedScore:
    """One re-run's validation score by the criterion; 0 if it diverged."""

    run_id: str
    seed: int
    score: float
    diverged: bool


@dataclass(frozen=True, kw_only=True)
class Finalist:
    """A point that was trained again on new seeds."""

    name: str
    params: dict[str, Any]
    # Its score in the search, which chose it and so counts in no mean.
    search_score: float
    seeds: list[SeedScore]
    mean: float
    # The mean time of a re-run.
    seconds: float
    # The winner's mean less this one's. None for the winner, and with one seed a point.
    behind: Interval | None


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """Runs whose class probabilities were averaged, the winning run first, and how that did on validation."""

    run_ids: list[str]
    # `precision`, `recall` and `f1`.
    validation: dict[str, float]
    # By the selection's criterion: the ensemble's, and the winning run's alone, computed in the same way.
    score: float
    single_score: float

    @property
    def won(self) -> bool:
        """If so, it is what `test` scores and `promote` registers."""
        return self.score > self.single_score


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A sweep's winning run. `name` and `params` are its point's."""

    run_id: str
    name: str
    params: dict[str, Any]
    seed: int
    epoch: int
    # `precision`, `recall` and `f1`, as the trial logged them, or those of an ensemble that won.
    validation: dict[str, float]
    test: Scores
    # For `precision`, `recall` and `f1`.
    test_intervals: dict[str, Interval]
    # `settings.score_name` names the finalists' scores.
    settings: SelectSettings
    # The winner first. Empty when single runs decided.
    finalists: list[Finalist]
    # Whether the winner differs from every other finalist by more than seeds explain. None if unmeasured.
    told_apart: bool | None
    # The standard deviation of one point's score over seeds that did not diverge. None if unmeasured.
    seed_noise: float | None
    # Why this point won and whether its lead is real, in plain words.
    reason: str
    measure: Annotated[Measure, BeforeValidator(read_measure)] = ENTITIES
    # None unless `select.ensemble` asked for one, and there were runs to average.
    ensemble: Ensemble | None = None
    # The test texts that `test` leaves out, because the model trained or validated on them.
    test_left_out: int = 0
    # What a reader of these scores must know, such as that the sweep is unfinished. Each is a sentence.
    caveats: list[str] = field(default_factory=list)
    # How the calibrated scores hold on test, for `entities` and `relations`. Empty in earlier releases.
    calibration: dict[str, Reliability] = field(default_factory=dict)

    @property
    def run_ids(self) -> list[str]:
        """The runs whose checkpoints make up the chosen model."""
        return self.ensemble.run_ids if self.ensemble and self.ensemble.won else [self.run_id]

    def chosen_settings(
        self, settings: Mapping[str, Setting], trials: Sequence[TrialRecord]
    ) -> dict[str, Any]:
        """Those of `params` that differ between the trials, or from their defaults."""
        return {
            name: "unset" if value is None else value
            for name, value in self.params.items()
            if name in settings
            and (
                value not in (None, settings[name].default)
                or len({t.point.values.get(name) for t in trials}) > 1
            )
        }


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The candidate and one champion, on the same texts and on the types that the champion has."""

    # The champion's version; with `gate.margin`, the best past champion's.
    version: int
    texts: int
    left_out: int
    candidate: Scores
    champion: Scores
    # The candidate's lead, with `gap.verdict` and `gap.detectable`.
    gap: Gap
    # The candidate's scores on the types that only it has. They count in nothing above.
    new_types: dict[str, TypeScores] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Check:
    """One condition of the gate. `finding` is a sentence; `remedy` is empty unless it failed."""

    name: str
    passed: bool
    finding: str
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class Decision:
    """The gate's latest word on a sweep's winner."""

    promoted: bool
    outcome: GateOutcome
    reason: str
    # What to do next; empty if nothing is left to do.
    next_step: str
    name: str
    version: int | None
    run_id: str
    # The champion that the candidate faced, if there was one.
    champion_version: int | None
    # None with no champion, or none that could be compared.
    comparison: Comparison | None
    checks: list[Check]
    # How many other versions of this model were judged on mostly the same test texts.
    earlier_decisions: int
    settings: GateSettings
    decided_by: str
    decided_at: str
    # The runs of an ensemble, if that is what was judged.
    members: list[str] = field(default_factory=list)
    # On the test texts of the champion's own dataset, where those are other texts.
    champion_texts: Comparison | None = None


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
    return _read(run, _WINNER, list[Document]) if "winner" in run.tags else None


def read_winner_calibration(run: SweepRun) -> Calibration:
    """Of a selection that has a `calibration`."""
    return Calibration.from_json(run.read(CALIBRATION), f"{CALIBRATION} of sweep {run.id}")


def read_champion_predictions(run: SweepRun) -> list[Document] | None:
    """Likewise from the version in the decision's `comparison`. None if there is no comparison."""
    decision = read_decision(run)
    return _read(run, _CHAMPION, list[Document]) if decision and decision.comparison else None


def write_winner_calibration(run: SweepRun, calibration: Calibration) -> None:
    run.write(CALIBRATION, calibration.to_json())


def write_selection(run: SweepRun, selection: Selection, predictions: Sequence[Document]) -> None:
    from ..tracking.trials import type_key

    _write(run, _WINNER, list[Document], list(predictions))
    _write(run, "selection.json", Selection, selection)
    metrics = {"test_macro_f1": selection.test.macro_f1}
    for name, interval in selection.test_intervals.items():
        metrics |= {f"test_{name}": interval.value, f"winner_val_{name}": selection.validation[name]}
        metrics |= {f"test_{name}_low": interval.low, f"test_{name}_high": interval.high}
    metrics |= {type_key("test_f1", name): each.f1 for name, each in selection.test.by_type.items()}
    metrics |= {f"test_{name}_f1": each.f1 for name, each in selection.test.others.items()}
    metrics |= {f"test_{of}_ece": each.ece for of, each in selection.calibration.items()}
    tags = {
        "winner": selection.run_id,
        "winner_runs": " ".join(selection.run_ids),
        "winner_point": selection.name,
    }
    run.log(metrics=metrics, tags=tags)


def write_decision(run: SweepRun, decision: Decision, predictions: Sequence[Document] | None = None) -> None:
    """`predictions` are the compared champion's, on the validation split."""
    if predictions is not None:
        _write(run, _CHAMPION, list[Document], list(predictions))
    _write(run, "decision.json", Decision, decision)
    registered = {"registered_as": f"models:/{decision.name}/{decision.version}"} if decision.version else {}
    run.log(tags={"decision": decision.outcome, **registered})


def _write(run: SweepRun, name: str, shape: Any, value: Any) -> None:
    run.write(name, {"format": FORMAT, "content": TypeAdapter(shape).dump_python(value, mode="json")})


def _read(run: SweepRun, name: str, shape: Any) -> Any:
    stored = run.read(name)
    check_format(f"{name} of sweep {run.id}", stored["format"], FORMAT)
    return TypeAdapter(shape).validate_python(stored["content"])
