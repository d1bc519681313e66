"""Spend a time budget: begin from known recipes, train longer, then look nearby."""

import json
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files

from ..tracking.records import TrialRecord, ranked
from ..training.config import TrialConfig
from ..training.recipe import Recipe
from .axes import Range
from .budget import Budget, Timing
from .explanation import Move, explain
from .method import SearchMethod
from .space import Space
from .tpe import Tpe

# A first trial passes this many sequences, within these numbers of epochs.
_USUAL_SEQUENCES, _FEWEST_EPOCHS, _MOST_EPOCHS = 3000, 3, 30
# With less time than this many first trials take, one long trial beats several short ones.
LEAST_TRIALS = 3
# A trial that is to use all the time is planned this much longer, since a deadline can only shorten it.
_OVERPLANNING = 1.15
_VALIDATION_SHARE, _MOST_VALIDATIONS = 0.1, 5
_LEAST_GAIN = 0.003
# A round at one length ends with this share of the time that was left, or with this many trials.
_ROUND_SHARE, _ROUND_TRIALS = 1 / 3, 24
# Optuna draws within these factors of the best point, so the search moves past any edge but the space's own.
_REACH = {"lr": 2.5, "batch_size": 2, "head_lr_factor": 3, "layer_decay": 1.15}
_HISTORY = 40
_TRIALS_BEFORE_HALF_THE_LABELS = 8


@cache
def starting_recipes() -> list[Recipe]:
    """In the order in which they are tried."""
    return [
        Recipe(**each) for each in json.loads((files(__package__) / "starts.json").read_text())["recipes"]
    ]


def first_point(space: Space, model: str, timing: Timing, recipe: int = 0) -> TrialConfig:
    """A starting recipe at its usual length, as far as the space allows."""
    epochs = min(max(round(_USUAL_SEQUENCES / timing.sequences), _FEWEST_EPOCHS), _MOST_EPOCHS)
    return space.nearest({"model": model, "epochs": epochs, **starting_recipes()[recipe].values(timing.size)})


class Auto(SearchMethod):
    samples = True
    needs_budget = True

    def __init__(self, space: Space, *, finished: Sequence[TrialRecord] = (), **options: int) -> None:
        super().__init__(space, finished=finished, **options)
        self._results = [record for record in finished if record.point.model in space.values("model")]
        self._tried = [record.point for record in finished]
        self._moves: dict[TrialConfig, Move] = {}
        self._is_done = False

    def use_budget(self, budget: Budget, earlier: Sequence[TrialConfig] = ()) -> None:
        self._budget = budget
        self._starts: deque[tuple[Move, TrialConfig]] = deque(
            ("earlier", self.space.nearest(point.values)) for point in earlier
        )
        self._starts += (
            ("encoder" if number else "start", self._recipe(model, 0))
            for number, model in enumerate(self.space.values("model"))
        )
        self._first, self._recipes = self._starts[0][1], 1
        # The trials tried and the seconds available when the latest round began.
        self._round = (len(self._tried), self._available)

    @property
    def remaining(self) -> int:
        if self._is_done:
            return 0
        if self.trials:
            return max(0, self.trials - len(self._tried))
        return self._budget.workers * max(1, int(self._budget.left / self._budget.seconds(self._first)))

    def ask(self) -> TrialConfig | None:
        for move, point in self._proposals() if self.remaining else ():
            point = self._with_validations(point)
            if _trains(point) not in map(_trains, self._tried):
                self._tried.append(point)
                self._moves[point] = move
                return point
        self._is_done = True
        return None

    def tell(self, record: TrialRecord) -> None:
        self._results.append(record)

    def likely_points(self) -> list[TrialConfig]:
        count, first = self.remaining, self.ask()
        return [first or self._first] * count

    def largest(self) -> list[TrialConfig]:
        batch_size = max(self.space.values("batch_size"))
        return [
            replace(self._recipe(model, 0), batch_size=batch_size) for model in self.space.values("model")
        ]

    def explain(self) -> list[str]:
        usual = {model: self._recipe(model, 0).epochs for model in self.space.values("model")}
        said = explain(self._results, self._moves, usual, max(self.space.values("epochs")))
        is_capped = 0 < self.trials <= len(self._tried)
        return said + [f"It ended at search.trials={self.trials}, with time left."] * is_capped

    def _proposals(self) -> Iterator[tuple[Move, TrialConfig]]:
        """In order of worth, and only those that there is time for."""
        best = next((each for each in ranked(self._results) if each.outcome == "completed" and each.f1), None)
        centre = self._lasting(best.point, self._sufficient_epochs(best)) if best else self._first
        if not self._results and len(self._moves) < self._budget.workers:
            for move, point in self._next_starts(centre.model):
                # The first trials always run. With little time they are the only ones, and take all of it.
                is_short = self._available < LEAST_TRIALS * self._budget.seconds(point)
                yield move, self._filling(point) if is_short else point
        # A trial that peaked early has had epochs enough.
        is_rising = best and best.best["best_epoch"] > 0.6 * best.point.epochs
        longer = self._longer(centre) if is_rising else None
        if longer and self._is_time_for(longer, centre):
            self._round = (len(self._tried), self._available)
            yield "longer", longer
        yield from ((move, point) for move, point in self._next_starts(centre.model) if self._fits(point))
        if best and (half := self._on_half_the_labels(centre)):
            yield "labels", half
        if nearby := self._nearby(centre):
            for point in (nearby, self._lasting(nearby, self._first.epochs)):
                if self._fits(point):
                    yield "optuna", point
                elif self._available >= 0.7 * self._budget.seconds(self._with_validations(point)):
                    yield "optuna", self._filling(point)
        if longer:
            yield "longer", longer

    def _next_starts(self, model: str) -> Iterator[tuple[Move, TrialConfig]]:
        while self._starts:
            yield self._starts.popleft()
        while self._recipes < len(starting_recipes()):
            self._recipes += 1
            yield "start", self._recipe(model, self._recipes - 1)

    def _sufficient_epochs(self, best: TrialRecord) -> int:
        """The fewest with which a trial came close to the best. Other settings are tried at that length."""
        return min(
            each.point.epochs
            for each in self._results
            if (each.point.model, each.fraction) == (best.point.model, best.fraction)
            and (each.f1 or 0) >= (best.f1 or 0) - _LEAST_GAIN
        )

    def _longer(self, point: TrialConfig) -> TrialConfig | None:
        """With twice the epochs or, if no other trial could follow that, with all that there is time for."""
        longer = self._lasting(point, 2 * point.epochs)
        if self._available < 1.5 * self._budget.seconds(longer):
            longer = self._filling(longer)
        has_time = self._available >= 1.3 * self._budget.seconds(point)
        return longer if has_time and longer.epochs > point.epochs else None

    def _is_time_for(self, longer: TrialConfig, centre: TrialConfig) -> bool:
        """It follows a round of trials at the present length, unless it would then no longer fit."""
        tried, available = self._round
        is_last_chance = self._available < self._budget.seconds(longer) + self._budget.seconds(centre)
        is_under_way = any(
            move == "longer" and all(each.point != point for each in self._results)
            for point, move in self._moves.items()
        )
        is_round_over = (
            self._available <= (1 - _ROUND_SHARE) * available or len(self._tried) - tried >= _ROUND_TRIALS
        )
        return not (is_under_way or self._starts) and (is_last_chance or is_round_over)

    def _on_half_the_labels(self, best: TrialConfig) -> TrialConfig | None:
        """It cannot win. What it loses shows what more labels would gain."""
        if not self.space.is_unset("fraction") or any(each.fraction for each in self._tried):
            return None
        point = replace(self._lasting(best, 2 * best.epochs), fraction=0.5)
        return point if len(self._results) >= _TRIALS_BEFORE_HALF_THE_LABELS and self._fits(point) else None

    def _nearby(self, centre: TrialConfig) -> TrialConfig | None:
        axes = self.space.axes | {"model": (centre.model,), "epochs": (centre.epochs,)}
        for name, reach in _REACH.items():
            if isinstance(axis := axes[name], Range):
                value, kind = axis.nearest(centre.values[name]), type(axis.low)
                low, high = (kind(float(f"{end:.3g}")) for end in (value / reach, value * reach))
                axes[name] = replace(axis, low=axis.nearest(low), high=axis.nearest(high))
        history = [each for each in ranked(self._results) if each.point.fraction == centre.fraction][
            :_HISTORY
        ]
        space, seed = replace(self.space, axes=axes), self.seed + len(self._tried)
        drawn = Tpe(space, trials=len(history) + 12, seed=seed % 2**32, finished=history).ask()
        # People read these values in tables, and further digits change nothing.
        return drawn and space.nearest(
            {name: float(f"{v:.2g}") if isinstance(v, float) else v for name, v in drawn.values.items()}
        )

    def _recipe(self, model: str, number: int) -> TrialConfig:
        return self._with_validations(first_point(self.space, model, self._budget.timings[model], number))

    def _lasting(self, point: TrialConfig, epochs: int) -> TrialConfig:
        allowed = self.space.nearest(point.values | {"epochs": epochs}).epochs
        return self._with_validations(replace(point, epochs=allowed))

    def _filling(self, point: TrialConfig) -> TrialConfig:
        """With as many epochs as there is time for."""
        timing = self._budget.timings[point.model]
        seconds = self._available - timing.validation_seconds
        overplanned = 1 if self._budget.rerun_rounds else _OVERPLANNING
        return self._lasting(point, max(1, math.ceil(overplanned * seconds / timing.epoch(point))))

    def _with_validations(self, point: TrialConfig) -> TrialConfig:
        if not self.space.is_unset("validations") or point.patience:
            return point
        timing = self._budget.timings[point.model]
        worth = _VALIDATION_SHARE * point.epochs * timing.epoch(point) / timing.validation_seconds
        return replace(point, validations=max(1, min(int(worth), _MOST_VALIDATIONS, point.epochs)))

    @property
    def _available(self) -> float:
        """The seconds that the next trial may take, so that finalists as long as it can follow."""
        return self._budget.left / (1 + self._budget.rerun_rounds)

    def _fits(self, point: TrialConfig) -> bool:
        return self._budget.seconds(self._with_validations(point)) <= self._available


def _trains(point: TrialConfig) -> TrialConfig:
    """Equal for points that end with the same weights."""
    return replace(point, validations=None).computation
