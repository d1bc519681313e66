"""What the scheduler asks of a search method, and where methods are found."""

import importlib
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import ClassVar

from ..errors import InputError, require, suggestion
from ..setting import check_limits, setting
from ..tracking.records import TrialRecord
from ..training.config import TrialConfig
from .budget import Budget
from .space import Space, distinct

ENTRY_POINTS = "spansweep.search_methods"
_OWN = {"auto": "auto:Auto", "grid": "method:Grid", "halving": "halving:Halving", "tpe": "tpe:Tpe"}


class SearchMethod(ABC):
    """A resumed sweep makes its method anew, with the trials that are `finished`."""

    # A method that samples takes ranges as they are, and `search.trials`. For any other, ranges become lists.
    samples: ClassVar[bool] = False
    # A method that needs a budget keeps it too. The scheduler keeps it for any other.
    needs_budget: ClassVar[bool] = False

    def __init__(
        self, space: Space, *, trials: int = 0, seed: int = 0, finished: Sequence[TrialRecord] = ()
    ) -> None:
        self.space, self.trials, self.seed, self.finished = space, trials, seed, finished

    @property
    @abstractmethod
    def remaining(self) -> int:
        """The most points that `ask` may still give."""

    @abstractmethod
    def ask(self) -> TrialConfig | None:
        """A point that it has not given before; None if there is none, or none until a running trial ends."""

    def prunes(self, record: TrialRecord) -> bool:
        """Whether to stop this trial at the epoch that it has just reported."""
        return False

    def tell(self, record: TrialRecord) -> None:  # noqa: B027
        """A trial has ended, and will not be retried."""

    def likely_points(self) -> list[TrialConfig]:
        """For a plan: the points that it will give or, where that depends on results, as many like them."""
        return list(iter(self.ask, None))

    def largest(self) -> list[TrialConfig]:
        """The points whose memory is measured beforehand."""
        return self.space.largest()

    def use_budget(self, budget: Budget, earlier: Sequence[TrialConfig] = ()) -> None:  # noqa: B027
        """The sweep has a budget. `earlier` are the best points of `search.start_from`."""

    def explain(self) -> list[str]:
        """Sentences on what it did and learned, for the terminal and the report."""
        return []


class Grid(SearchMethod):
    """Trains every point."""

    def __init__(self, space: Space, *, finished: Sequence[TrialRecord] = (), **options: int) -> None:
        super().__init__(space, finished=finished, **options)
        done = {record.point.computation for record in finished}
        self._points = deque(point for point in distinct(space.grid()) if point.computation not in done)

    @property
    def remaining(self) -> int:
        return len(self._points)

    def ask(self) -> TrialConfig | None:
        return self._points.popleft() if self._points else None

    def use_budget(self, budget: Budget, earlier: Sequence[TrialConfig] = ()) -> None:
        """In the grid's own order, a sweep that is cut short would try only the lowest learning rates."""
        points = list(self._points)
        if sum(map(budget.seconds, points)) > 0.5 * budget.workers * budget.left:
            random.Random(self.seed).shuffle(points)
            self._points = deque(points)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    method: str = setting(..., "The search method. `search=NAME` sets it too.")
    trials: int | None = setting(None, "How many points a sampling method such as `tpe` trains.", at_least=1)
    range_values: int = setting(
        3, "How many evenly spaced values `grid` and `halving` take from a range.", at_least=2, at_most=1000
    )
    start_from: str | None = setting(
        None, "A sweep's id, or `champion`. `search=auto` begins with its encoder and its best points."
    )

    def __post_init__(self) -> None:
        check_limits(self, "search.")
        if self.start_from and not self.needs_budget:
            raise InputError(f"search.start_from is for search=auto; search={self.method} cannot use it")
        if self.samples:
            require(self.trials is not None or self.needs_budget, "search.trials", "at least 1", self.trials)
        elif self.trials is not None:
            raise InputError(
                f"search.trials is for search=tpe and search=auto; search={self.method} takes none"
            )

    @property
    def samples(self) -> bool:
        return method_class(self.method).samples

    @property
    def needs_budget(self) -> bool:
        return method_class(self.method).needs_budget

    def new_method(self, space: Space, seed: int, finished: Sequence[TrialRecord] = ()) -> SearchMethod:
        return method_class(self.method)(space, trials=self.trials or 0, seed=seed, finished=finished)


def method_names() -> list[str]:
    return [*_OWN, *entry_points(group=ENTRY_POINTS).names]


def method_class(name: str) -> type[SearchMethod]:
    if name in _OWN:
        module, attribute = _OWN[name].split(":")
        return getattr(importlib.import_module(f".{module}", __package__), attribute)
    if name not in method_names():
        raise InputError(f"search={name} is unknown or not installed; {suggestion(name, method_names())}")
    return entry_points(group=ENTRY_POINTS)[name].load()
