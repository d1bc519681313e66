"""A space is an axis for each setting of a trial. Its points are `TrialConfig`s."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ..encoders.settings import AUTO
from ..errors import InputError, suggestion
from ..setting import Setting, format_value, settings_of
from ..tasks.settings import TaskSpec
from ..training.config import TrialConfig
from .axes import Axis, Conditional, Range, Values, axis_json, parse_axis

_ALWAYS_NAMED = ("lr", "eps", "batch_size", "optimizer")
# The points that differ only in minor settings.
Cell = tuple[Any, ...]


def trial_settings(task: TaskSpec) -> dict[str, Setting]:
    """Those that cost the most to change come first, so that a grid changes them least often."""
    own = {name: replace(each, invalidates="tokens") for name, each in task.declared.items()}
    for name in own.keys() & settings_of(TrialConfig).keys():
        raise InputError(
            f"the task declares a setting named {name}, which every trial has already; rename it"
        )
    settings = {**settings_of(TrialConfig), **own}.values()
    return {
        s.name: s for s in sorted(settings, key=lambda s: ("tokens", "model", "nothing").index(s.invalidates))
    }


@dataclass(frozen=True)
class Space:
    """A setting that does not vary has an axis of one value. A conditional axis comes after its parent."""

    axes: dict[str, Axis]
    settings: Mapping[str, Setting] = field(compare=False, repr=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any], task: TaskSpec, encoder: Callable[[Any], str]) -> Self:
        settings = trial_settings(task)
        parsed = {n: parse_axis(given.get(n, s.default), n, settings, encoder) for n, s in settings.items()}
        axes = {}
        for name, axis in parsed.items():
            if isinstance(axis, Conditional):
                axes[axis.parent] = parsed[axis.parent]
                axis = _for_parent(axis, parsed[axis.parent], settings[name].key)
            axes[name] = axis
        return cls(axes, settings)

    def axis(self, name: str, values: Mapping[str, Any]) -> Values:
        """What a setting may be in a point that has these values for the settings before it."""
        axis = self.axes[name]
        return axis.cases.get(values[axis.parent], ()) if isinstance(axis, Conditional) else axis

    def cases(self, name: str) -> list[Values]:
        axis = self.axes[name]
        return list(axis.cases.values()) if isinstance(axis, Conditional) else [axis]

    def values(self, name: str) -> list[Any]:
        """Every listed value of a setting, and the ends of its ranges."""
        listed = ((case.low, case.high) if isinstance(case, Range) else case for case in self.cases(name))
        return list(dict.fromkeys(value for case in listed for value in case))

    def varies(self, name: str) -> bool:
        return len(self.values(name)) > 1

    def is_unset(self, name: str) -> bool:
        """Such a setting may still differ between points, as weight decay follows the optimizer."""
        return self.axes[name] == (None,)

    def draw(self, choose: Callable[[str, Values], Any]) -> TrialConfig:
        """The point whose values `choose` picks, given each setting's name and what it may be."""
        values: dict[str, Any] = {}
        for name in self.axes:
            values[name] = choose(name, self.axis(name, values))
        return TrialConfig.of(values)

    def nearest(self, wanted: Mapping[str, Any]) -> TrialConfig:
        """The point that is nearest to these values, and to the defaults of the settings that they lack."""

        def choose(name: str, axis: Values) -> Any:
            value = wanted.get(name, self.settings[name].default)
            if isinstance(axis, Range):
                return axis.at(0.5) if value is None else axis.nearest(value)
            numbers = [each for each in axis if isinstance(each, int | float)]
            if value in axis or not (numbers and isinstance(value, int | float)):
                return axis[axis.index(value) if value in axis else 0]
            scale: Callable[[float], float] = math.log if self.settings[name].scale == "log" else float
            return min(numbers, key=lambda each: abs(scale(each) - scale(value)))

        return self.draw(choose)

    @property
    def picks_encoder(self) -> bool:
        """Whether the encoder is left to the search."""
        return self.axes["model"] == (AUTO,)

    def with_models(self, names: Iterable[str]) -> Self:
        return replace(self, axes=self.axes | {"model": tuple(names)})

    def grid(self) -> list[TrialConfig]:
        """Every combination, of a space that has no range."""
        return list(map(TrialConfig.of, self._combinations(lambda name, axis: axis)))

    def largest(self) -> list[TrialConfig]:
        """For each listed variant, the point with every number at its highest. No other needs more memory."""

        def choices(name: str, axis: Values) -> Iterable[Any]:
            if isinstance(axis, Range):
                return [axis.high]
            is_parent = any(
                isinstance(each, Conditional) and each.parent == name for each in self.axes.values()
            )
            return axis if is_parent or self.settings[name].invalidates == "tokens" else ordered(axis)[-1:]

        return list(map(TrialConfig.of, self._combinations(choices)))

    def listed(self, count: int) -> Self:
        """With this many evenly spaced values in place of each range."""

        def spaced(axis: Any) -> Any:
            if isinstance(axis, Conditional):
                return replace(axis, cases={value: spaced(case) for value, case in axis.cases.items()})
            return axis.spaced(count) if isinstance(axis, Range) else axis

        return replace(self, axes={name: spaced(axis) for name, axis in self.axes.items()})

    @property
    def size(self) -> float:
        def count(axis: Values) -> float:
            return math.inf if isinstance(axis, Range) else len(axis)

        total = 1.0
        for name, axis in self.axes.items():
            if not isinstance(axis, Conditional):
                own = [
                    each
                    for each in self.axes.values()
                    if isinstance(each, Conditional) and each.parent == name
                ]
                sizes = (math.prod(count(each.cases[value]) for each in own) for value in self.values(name))
                total *= sum(sizes) if own else count(axis)
        return total

    @cached_property
    def named_axes(self) -> list[str]:
        """Those that tell this space's points apart."""
        return [name for name in self.axes if name in _ALWAYS_NAMED or self.varies(name)]

    @cached_property
    def cell_axes(self) -> list[str]:
        return [name for name in self.axes if not (self.settings[name].minor or self._follows_minor(name))]

    def name(self, point: TrialConfig) -> str:
        # An automatic search sets these two beyond the space.
        beyond = [
            name for name in ("model", "fraction") if point.values[name] not in self.axis(name, point.values)
        ]
        names = dict.fromkeys([*beyond, *self.named_axes])
        return " ".join(self._label(name, point.values[name]) for name in names)

    def cell(self, point: TrialConfig) -> Cell:
        return tuple(point.values[name] for name in self.cell_axes)

    def to_json(self) -> dict[str, Any]:
        return {name: axis_json(axis) for name, axis in self.axes.items()}

    def _follows_minor(self, name: str) -> bool:
        axis = self.axes[name]
        return self.is_unset(name) or (isinstance(axis, Conditional) and self.settings[axis.parent].minor)

    def _label(self, name: str, value: Any) -> str:
        # A word such as `adamw` or an encoder's name says by itself what it is.
        if isinstance(value, str) and self.settings[name].group == "space":
            return format_value(value)
        return f"{'bs' if name == 'batch_size' else name}={format_value(value)}"

    def _combinations(self, choices: Callable[[str, Any], Iterable[Any]]) -> Iterator[dict[str, Any]]:
        found: list[dict[str, Any]] = [{}]
        for name in self.axes:
            found = [each | {name: value} for each in found for value in choices(name, self.axis(name, each))]
        return iter(found)


def distinct(points: Iterable[TrialConfig]) -> list[TrialConfig]:
    """The first of each set of points that are the same computation."""
    first: dict[TrialConfig, TrialConfig] = {}
    for point in points:
        first.setdefault(point.computation, point)
    return list(first.values())


def ordered(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values), key=lambda value: (value is not None, value))


def _for_parent(axis: Conditional, parent: Axis, key: str) -> Conditional:
    """Cases for other values are dropped, so that one file can hold the learning rates of many encoders."""
    if not isinstance(parent, tuple):
        raise InputError(f"{key} depends on {axis.parent}, which must then be a plain list of values")
    for value in (each for each in parent if each not in axis.cases):
        hint = suggestion(str(value), map(str, axis.cases)).replace("choose from", "it has them for")
        if axis.parent == "model" and not hint.endswith("?"):
            hint += f". To depend on another setting, write '{key}={{SETTING:{{VALUE:...}}}}'"
        raise InputError(f"{key} has no values for {axis.parent}={value}; {hint}")
    return replace(axis, cases={value: axis.cases[value] for value in parent})
