"""The order that the `select` settings put runs and points in, the winner, and whether its lead is real."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from scipy.special import stdtrit

from ..corpus.document import Document
from ..errors import InputError, suggestion
from ..scoring.intervals import LEVEL, Interval
from ..scoring.measure import ENTITIES, Measure
from ..search.space import Space
from ..tracking.records import TrialRecord, ranked
from ..tracking.store import Store
from ..tracking.trials import type_key
from ..training.config import TrialConfig
from ..wording import counted
from .results import Finalist, SeedScore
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


def learned[Scored: (Standing, TrialRecord)](runs: Sequence[Scored]) -> list[Scored]:
    """Those whose F1 is not far below the best."""
    least = LEAST_SHARE_OF_BEST_F1 * max((each.f1 or 0 for each in runs), default=0)
    return [each for each in runs if each.f1 and each.f1 >= least]


def best_first(standings: Sequence[Standing], cheapest_within: float | None) -> list[Standing]:
    """Ties keep their order. The cheapest is followed by the best, which it must stay close to."""
    order = sorted(learned(standings), key=lambda each: -each.score)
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
        largest = [each for each in standings if each.record.fraction == standings[0].record.fraction]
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
            return record.best_epoch.scores.by_type[name].f1
        return self._store.curve(record.run_id, type_key("val_f1", name))[epoch]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The winning run, its point's name, and the fields of `Selection` that say why."""

    winner: TrialRecord
    name: str
    finalists: list[Finalist]
    told_apart: bool | None
    seed_noise: float | None
    reason: str


def competing(trials: Sequence[TrialRecord], uses_finalists: bool) -> list[TrialRecord]:
    """A sweep that is resumed with `finalists.count=0` sets aside the re-runs that it made."""
    return [record for record in trials if record.phase == "search" or uses_finalists]


def rank(trials: Sequence[TrialRecord], criterion: Criterion, space: Space) -> Ranking | None:
    """None if no completed trial has a checkpoint."""
    ranking = _rank(trials, criterion, space)
    if ranking and any(record.fraction < ranking.winner.fraction for record in trials):
        only = f"Only trials at data.fraction={ranking.winner.fraction:g} compete."
        return replace(ranking, reason=f"{only} {ranking.reason}")
    return ranking


def _rank(trials: Sequence[TrialRecord], criterion: Criterion, space: Space) -> Ranking | None:
    searched = criterion.order([record for record in trials if record.phase == "search"])
    # A failed re-run says nothing about its point, where a diverged one does.
    reruns: dict[TrialConfig, list[Standing]] = defaultdict(list)
    for record in sorted(trials, key=lambda record: record.seed):
        if record.phase == "finalist" and record.outcome in {"completed", "diverged"}:
            reruns[record.point.computation].append(criterion.standing(record))
    seeds = {
        record: own
        for record in searched
        if (own := reruns.get(record.point.computation)) and _best_run(record, own, criterion)
    }
    if searched and space.cell(searched[0].point) in {space.cell(record.point) for record in seeds}:
        return _by_new_seeds(seeds, criterion)
    winner = next((record for record in searched if record.has_checkpoint), None)
    if winner is None:
        return None
    reason = f"{_won_by(criterion.settings, criterion.standing(winner).score)} in a single run. "
    if winner is not searched[0]:
        reason += f"{searched[0].name} ranks first, but its checkpoint was not kept (checkpoints.keep). "
    reason += "It was not trained on other seeds, so its lead may be luck."
    return Ranking(
        winner=winner, name=winner.name, finalists=[], told_apart=None, seed_noise=None, reason=reason
    )


def mean_gap(first: Sequence[float], second: Sequence[float]) -> Interval | None:
    """The difference of two points' means, with Student's interval. None with too few seeds."""
    if (bound := seed_bound([first, second])) is None:
        return None
    reach = bound * math.sqrt(1 / len(first) + 1 / len(second))
    gap = fmean(first) - fmean(second)
    return Interval(value=gap, low=gap - reach, high=gap + reach)


def seed_bound(groups: Sequence[Sequence[float]]) -> float | None:
    """Student's 95% bound on how far a seed moves a score. Each group holds one point's scores."""
    deviation, freedom = pooled_deviation(groups), sum(len(group) - 1 for group in groups)
    return None if deviation is None else float(stdtrit(freedom, (1 + LEVEL) / 2)) * deviation


def pooled_deviation(groups: Sequence[Sequence[float]]) -> float | None:
    freedom = sum(len(group) - 1 for group in groups if group)
    squares = sum((score - fmean(group)) ** 2 for group in groups for score in group)
    return math.sqrt(squares / freedom) if freedom else None


def _by_new_seeds(seeds: dict[TrialRecord, list[Standing]], criterion: Criterion) -> Ranking:
    """The search's own score stays out of the means: it was picked for being high."""
    means = [
        Standing(
            record=record,
            score=fmean(each.score for each in own),
            f1=fmean(each.f1 for each in own),
            seconds=fmean(each.seconds for each in own),
        )
        for record, own in seeds.items()
    ]
    order = best_first(means, criterion.settings.cheapest_within)
    leader = order[0].record
    scores = {record: [each.score for each in own] for record, own in seeds.items()}
    finalists = [
        Finalist(
            name=mean.record.name,
            params=mean.record.point.values,
            search_score=criterion.standing(mean.record).score,
            seeds=[_seed_score(each) for each in seeds[mean.record]],
            mean=mean.score,
            seconds=mean.seconds,
            behind=None if mean.record is leader else mean_gap(scores[leader], scores[mean.record]),
        )
        for mean in order
    ]
    told_apart, lead = _lead(finalists[1:])
    noise = pooled_deviation([[seed.score for seed in f.seeds if not seed.diverged] for f in finalists])
    reason = _won_by(criterion.settings, order[0].score)
    reason += f" as the mean of {counted(len(seeds[leader]), 'new seed')}. {lead}"
    if noise is not None:
        reason += f" A change of seed moves a score by about {noise:.4f}."
    winner = _best_run(leader, seeds[leader], criterion)
    assert winner
    return Ranking(
        winner=winner,
        name=leader.name,
        finalists=finalists,
        told_apart=told_apart,
        seed_noise=noise,
        reason=reason,
    )


def _best_run(searched: TrialRecord, reruns: Sequence[Standing], criterion: Criterion) -> TrialRecord | None:
    kept = [record for record in (searched, *(each.record for each in reruns)) if record.has_checkpoint]
    return next((each.record for each in best_first(criterion.standings(kept), None)), None)


def _seed_score(standing: Standing) -> SeedScore:
    record = standing.record
    return SeedScore(
        run_id=record.run_id, seed=record.seed, score=standing.score, diverged=record.outcome == "diverged"
    )


def _won_by(settings: SelectSettings, score: float) -> str:
    name = f"validation {settings.score_name}"
    if settings.cheapest_within is None:
        return f"It has the best {name}, {score:.4f},"
    return f"It is the fastest point within {settings.cheapest_within:g} of the best {name}, with {score:.4f}"


def _lead(others: Sequence[Finalist]) -> tuple[bool | None, str]:
    if not others:
        return None, "No other point was trained again to compare it with."
    if close := [f.name for f in others if f.behind and f.behind.low <= 0 <= f.behind.high]:
        return False, f"It cannot be told apart from {' or '.join(close)}: seeds could explain the gap."
    if not all(finalist.behind for finalist in others):
        return None, "One seed a point cannot show whether the lead is real; raise finalists.seeds."
    return True, "It differs from each other finalist by more than seeds explain."
