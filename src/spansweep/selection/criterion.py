"""What "best" means: the order that the `select` settings put runs and points in."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..corpus.document import Document
from ..errors import InputError, suggestion
from ..scoring.measure import ENTITIES, Measure
from ..tracking.records import TrialRecord, ranked
from ..tracking.store import Store
from ..tracking.trials import type_key
from .settings import SelectSettings

# One lucky entity gives a precision of 1, and a run that learns nothing can be the fastest.
LEAST_SHARE_OF_BEST_F1 = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Standing:
    """A run's results, or the means over a point's re-runs. `score` is the criterion's."""

    record: TrialRecord
    score: float
    f1: float
    seconds: float


def best_first(standings: Sequence[Standing], cheapest_within: float | None) -> list[Standing]:
    """Ties keep their order. The cheapest is followed by the best, which it must stay close to."""
    least = LEAST_SHARE_OF_BEST_F1 * max((each.f1 for each in standings), default=0)
    order = sorted((each for each in standings if each.f1 > 0 and each.f1 >= least), key=lambda s: -s.score)
    if order and cheapest_within is not None:
        close = [each for each in order if each.score >= order[0].score - cheapest_within]
        close.sort(key=lambda each: each.seconds)
        order = [close[0], order[0], *close, *order]
    return list(dict.fromkeys([*order, *standings]))


class Criterion:
    """Scores a run at its best epoch by F1, since that is the epoch in its checkpoint."""

    def __init__(
        self,
        settings: SelectSettings,
        store: Store,
        validation: Sequence[Document],
        measure: Measure = ENTITIES,
    ) -> None:
        self.settings, self._store = settings, store
        types = measure.types(validation)
        if settings.type is not None and settings.type not in types:
            raise InputError(
                f"select.type={settings.type} is not in validation; {suggestion(settings.type, types)}"
            )

    def order(self, records: Sequence[TrialRecord]) -> list[TrialRecord]:
        """The completed runs on the largest share of the training texts, best first."""
        standings = self.standings(records)
        largest = [each for each in standings if each.record.share == standings[0].record.share]
        return [each.record for each in best_first(largest, self.settings.cheapest_within)]

    def standings(self, records: Sequence[TrialRecord]) -> list[Standing]:
        """Of the completed runs, as `ranked` orders them."""
        return [self.standing(record) for record in ranked(records) if record.outcome == "completed"]

    def standing(self, record: TrialRecord) -> Standing:
        if record.outcome == "diverged":
            return Standing(record=record, score=0, f1=0, seconds=record.seconds)
        return Standing(record=record, score=self._score(record), f1=record.f1 or 0, seconds=record.seconds)

    def _score(self, record: TrialRecord) -> float:
        name, epoch = self.settings.type, int(record.best["best_epoch"])
        if name is None:
            return record.best[f"best_val_{self.settings.metric}"]
        # While a sweep runs, its latest epochs may not have reached the store.
        if record.epochs:
            return record.epochs[epoch - 1].scores.by_type[name].f1
        history = self._store.client.get_metric_history(record.run_id, type_key("val_f1", name))
        return float(max((m for m in history if m.step == epoch), key=lambda m: m.timestamp).value)
