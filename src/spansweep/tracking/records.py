"""What is known of a trial, and how trials rank."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..training.config import TrialConfig
from ..training.results import Epoch, Outcome


@dataclass(kw_only=True, eq=False)
class TrialRecord:
    """`outcome` is None until the trial ends. `best` holds the `best_*` metrics, once an epoch is scored."""

    point: TrialConfig
    name: str
    seed: int = 0
    phase: Literal["search", "finalist"] = "search"
    run_id: str = ""
    checkpoint_uri: str = ""
    outcome: Outcome | None = None
    error: str | None = None
    has_checkpoint: bool = False
    node: str | None = None
    # The tags that say how it was computed: the engine, the precision and the state of CUDA graphs.
    engine: dict[str, str] = field(default_factory=dict)
    seconds: float = 0
    best: dict[str, float] = field(default_factory=dict)
    # Those that were validated.
    epochs: list[Epoch] = field(default_factory=list)
    # The share of its schedule that a running trial has passed.
    progress: float = 0

    @property
    def key(self) -> tuple[TrialConfig, int]:
        """A sweep has one run for each key."""
        return self.point.computation, self.seed

    @property
    def f1(self) -> float | None:
        return self.best.get("best_val_f1")

    @property
    def fraction(self) -> float:
        """Of the training texts."""
        return self.point.fraction or 1.0

    @property
    def is_settled(self) -> bool:
        """Whether training the point again would only repeat this result."""
        return self.outcome in {"completed", "pruned", "diverged"}

    @property
    def best_epoch(self) -> Epoch:
        """Only in the process that drove the trial."""
        return next(each for each in self.epochs if each.number == self.best["best_epoch"])

    def add(self, epoch: Epoch, *, is_best: bool) -> None:
        # A trial that falls back to the standard engine starts again.
        self.epochs = [*(each for each in self.epochs if each.number < epoch.number), epoch]
        self.seconds = epoch.seconds
        if is_best:
            self.best = {
                "best_val_f1": epoch.scores.f1,
                "best_val_precision": epoch.scores.precision,
                "best_val_recall": epoch.scores.recall,
                "best_val_loss": epoch.val_loss,
                "best_epoch": epoch.number,
            }

    def to_json(self) -> dict[str, Any]:
        return {
            "run_id": self.run_id,
            "params": self.point.values,
            "seed": self.seed,
            "outcome": self.outcome,
            "f1": self.f1,
            "seconds": self.seconds,
            **self.engine,
        } | ({"error": self.error} if self.error else {})


def ranked(records: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Scored trials, best first: completed ones before all others, and never by the order they ended in.

    A trial on less data draws a curve and is no choice to tune, so a lucky one does not lead.
    """
    return sorted(
        (record for record in records if record.best),
        key=lambda r: (
            r.outcome != "completed",
            -r.fraction if r.f1 else 0,
            -r.best["best_val_f1"],
            r.best["best_val_loss"],
            repr(r.key),
        ),
    )
