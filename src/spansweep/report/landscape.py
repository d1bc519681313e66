"""A search's scores over its axes, and how much each axis mattered."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..search.axes import Conditional, Range
from ..search.space import Space
from ..setting import format_value
from ..tracking.records import TrialRecord, ranked

_BANDS = 4
# With no seed noise to compare with, a smaller effect than this is not worth a reader's attention.
SMALL_EFFECT = 0.01


@dataclass(frozen=True, order=True)
class Level:
    """A value of an axis, or a band of a range."""

    position: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Effect:
    """`size` is the F1 lost by fixing the axis at its worst level and taking the best trial there."""

    axis: str
    size: float
    best: Level
    worst: Level
    # Whether two trials that differ only on this axis show half of the size or more, as in any full grid.
    controlled: bool
    # Levels where every trial was pruned. What those would have scored is unknown, so `size` omits them.
    pruned: list[Level]
    # For an axis that depends on another, the case that it was measured in, such as " with model=bert".
    case: str

    def exceeds(self, noise: float | None) -> bool:
        return self.size > (SMALL_EFFECT if noise is None else noise)

    def verdict(self, noise: float | None) -> Literal["mattered", "may matter", "within noise", "small"]:
        if self.exceeds(noise):
            return "mattered" if self.controlled else "may matter"
        if self.pruned:
            return "may matter"
        return "small" if noise is None else "within noise"


def height(trial: TrialRecord) -> float:
    """A diverged trial counts 0, however well it began."""
    return 0.0 if trial.outcome == "diverged" else trial.f1 or 0.0


def all_ranked(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    """As `ranked` orders them, and then those with no score."""
    return [*ranked(trials), *(trial for trial in trials if not trial.best)]


def finished(trials: list[TrialRecord]) -> list[TrialRecord]:
    """Those whose score is final. An early epoch's F1 is often 0 wherever the trial was heading."""
    return [trial for trial in trials if trial.outcome != "pruned"]


class Landscape:
    """The search's trials, best first and pruned ones last. A failed trial says nothing of its point.

    Less data is no choice to tune, so `trials` are those on the largest fraction of the training texts.
    """

    def __init__(self, space: Space, trials: Iterable[TrialRecord]) -> None:
        self.space = space
        self._bands: dict[tuple[str, Range], Range] = {}
        settled = [trial for trial in trials if trial.phase == "search" and trial.is_settled]
        self.at_every_size = sorted(all_ranked(settled), key=lambda trial: trial.outcome == "pruned")
        largest = max((trial.fraction for trial in finished(settled) or settled), default=1)
        self.trials = [trial for trial in self.at_every_size if trial.fraction == largest]
        # A resumed sweep may have narrowed its space, so the trials say what varied.
        # Unless it is an axis of its own, weight decay only follows the optimizer.
        untuned = {"fraction", *["weight_decay"] * space.is_unset("weight_decay")}
        self.axes = [name for name in space.axes if name not in untuned and len(self.groups(name)) > 1]

    def level(self, trial: TrialRecord, name: str) -> Level:
        axis, value = self.space.axis(name, trial.point.values), trial.point.values[name]
        if isinstance(axis, Range) and value in axis:
            return _band(self._banded(name, axis), value)
        if isinstance(value, str):
            listed = self.space.values(name)
            return Level(listed.index(value) if value in listed else len(listed), self._label(value))
        return Level(-1 if value is None else value, format_value(value))

    def _banded(self, name: str, axis: Range) -> Range:
        """An automatic search keeps to a corner of its wide ranges, which would all be one band."""
        if (name, axis) not in self._bands:
            tried = [value for trial in self.at_every_size if (value := trial.point.values[name]) in axis]
            low, high = min(tried, default=axis.low), max(tried, default=axis.high)
            is_corner = low < high and axis.share(high) - axis.share(low) < 0.5
            self._bands[name, axis] = replace(axis, low=low, high=high) if is_corner else axis
        return self._bands[name, axis]

    def _label(self, value: Any) -> str:
        """Encoders go by the last part of their names, unless two share it."""
        alike = [name for name in self.space.values("model") if format_value(name) == format_value(value)]
        return value if len(alike) > 1 else format_value(value)

    def groups(self, *names: str) -> dict[tuple[Level, ...], list[TrialRecord]]:
        """Trials by their levels on these axes, in the axes' order."""
        groups = defaultdict(list)
        for trial in self.trials:
            groups[tuple(self.level(trial, name) for name in names)].append(trial)
        return dict(sorted(groups.items()))

    def levels(self, name: str) -> list[Level]:
        return [level for (level,) in self.groups(name)]

    def effects(self) -> list[Effect]:
        """Largest first."""
        axes = self.axes if finished(self.trials) else []
        within = {name: self._within_case(name) for name in axes}
        effects = [each._effect(name) for name, each in within.items() if name in each.axes]
        return sorted(effects, key=lambda effect: -effect.size)

    @property
    def is_confounded(self) -> bool:
        """Whether the trials are too few to tell the axes apart, and no two show one axis's effect."""
        return 1 < len(self.trials) <= len(self.axes) and not any(
            effect.controlled and effect.size for effect in self.effects()
        )

    def parent(self, name: str) -> str | None:
        """The setting that this one's values depend on."""
        axis = self.space.axes[name]
        return axis.parent if isinstance(axis, Conditional) else None

    def _within_case(self, name: str) -> Landscape:
        """One encoder's learning rates compare only with each other, so the best trial's case is taken."""
        if (parent := self.parent(name)) is None:
            return self
        case = self.trials[0].point.values[parent]
        return Landscape(self.space, (trial for trial in self.trials if trial.point.values[parent] == case))

    def _effect(self, name: str) -> Effect:
        top, parent = self.trials[0], self.parent(name)
        by_level = {level: finished(trials) for (level,), trials in self.groups(name).items()}
        scored = {level: trials for level, trials in by_level.items() if trials}
        best = self.level(top, name)
        worst = min(scored, key=lambda level: (height(scored[level][0]), level == best))
        size = height(top) - height(scored[worst][0])

        # An axis that depends on this one is tuned along with it.
        def rest(trial: TrialRecord) -> tuple[Any, ...]:
            return tuple(
                trial.point.values[other] for other in self.axes if name not in (other, self.parent(other))
            )

        at_worst = {rest(trial): height(trial) for trial in reversed(scored[worst])}
        gaps = [height(t) - at_worst[rest(t)] for t in finished(self.trials) if rest(t) in at_worst]
        return Effect(
            axis=name,
            size=size,
            best=best,
            worst=worst,
            controlled=max(gaps) >= size / 2,
            pruned=[level for level in by_level if level not in scored],
            case=f" with {parent}={self.level(top, parent).label}" if parent else "",
        )


def _band(axis: Range, value: float) -> Level:
    """Bands are equal on the range's scale."""
    edges = [axis.at(i / _BANDS) for i in range(_BANDS + 1)]
    i = sum(value > edge for edge in edges[1:-1])
    if isinstance(axis.low, int):
        # A whole number on an edge is in the lower band alone.
        ends = [str(edges[i] + (i > 0)), str(edges[i + 1])]
    else:
        ends = [format_value(float(f"{edge:.3g}")) for edge in edges[i : i + 2]]
    return Level(edges[i], " to ".join(dict.fromkeys(ends)))
