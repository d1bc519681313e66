"""What the Python API returns. Each result's `to_json()` is what its command prints with --json."""

import json
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from .selection.compact.results import Compression
from .selection.results import Decision, Selection
from .tracking.records import TrialRecord

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Result:
    def to_json(self) -> dict[str, Any]:
        # A field that does not count in comparisons says where a result is kept, and is no part of it.
        values = {
            name: value for name, value in asdict(self).items() if self.__dataclass_fields__[name].compare
        }
        return dict(json.loads(json.dumps(values)))


@dataclass(frozen=True, kw_only=True)
class PlanResult(Result):
    """What a sweep would train, and the time and disk that it would take on this machine."""

    points: int
    distinct_points: int
    estimated_seconds: float
    estimated_bytes: int
    trials: int
    finalist_trials: int
    workers: int
    device: str
    space: dict[str, Any]
    # Only a grid's points are known in advance.
    names: list[str]


@dataclass(frozen=True, kw_only=True)
class PrepareResult(Result):
    """A stored dataset, with the size of each split and what the audit found."""

    dataset_id: str
    splits: dict[str, dict[str, int]]
    findings: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class SweepResult(Result):
    """A sweep's trials. `ending` says why it stopped short, if it did. `link` opens them in MLflow's UI."""

    sweep_id: str
    records: list[TrialRecord] = field(repr=False)
    axes: list[str]
    skipped: int
    ending: str | None = None
    # What a search with a budget tried, what each choice gained, and what would help next.
    explanation: list[str] = field(default_factory=list)
    link: str | None = field(default=None, compare=False)

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial of the search, and a column for each axis."""
        return self._frame("search")

    @property
    def finalists(self) -> pd.DataFrame:
        """The same for the best points' runs on new seeds."""
        return self._frame("finalist")

    def to_json(self) -> dict[str, Any]:
        return {
            "sweep_id": self.sweep_id,
            "trials": self._rows("search"),
            "finalists": self._rows("finalist"),
            "skipped": self.skipped,
        } | {name: value for name in ("ending", "explanation") if (value := getattr(self, name))}

    def _rows(self, phase: str) -> list[dict[str, Any]]:
        return [record.to_json() for record in self.records if record.phase == phase]

    def _frame(self, phase: str) -> pd.DataFrame:
        import pandas as pd

        columns = [*self.axes, "f1", "outcome", "seconds", "engine", "seed", "run_id", "error"]
        frame = pd.DataFrame([row["params"] | row for row in self._rows(phase)], columns=columns)
        return frame.astype({"f1": float})


@dataclass(frozen=True, kw_only=True)
class SelectResult(Selection, Result):
    """A sweep's winner. `report` is the path of the sweep's HTML page, or its URI on a shared store."""

    report: str = field(default="", compare=False)


@dataclass(frozen=True, kw_only=True)
class PromoteResult(Decision, Result):
    """The gate's decision, with `report` as in `SelectResult`. `store` is the registry's MLflow URI."""

    store: str = field(compare=False)
    report: str = field(default="", compare=False)


@dataclass(frozen=True, kw_only=True)
class CompressResult(Compression, Result):
    """The verdict on a champion's compact copy, with both models' F1, speed and size."""


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    """The result of each stage of `run`. `compress` needs that setting and a new champion."""

    prepare: PrepareResult
    sweep: SweepResult
    select: SelectResult
    promote: PromoteResult
    compress: CompressResult | None = None

    @property
    def trials(self) -> pd.DataFrame:
        return self.sweep.trials

    @property
    def report(self) -> str:
        return self.promote.report

    def to_json(self) -> dict[str, Any]:
        return {stage: result.to_json() for stage, result in vars(self).items() if result}
