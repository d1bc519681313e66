"""Signs that the search stopped short of the best point, each with what to run next."""

import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ..search.settings import Range
from ..training.settings import Point
from .blocks import Answer
from .landscape import Landscape
from .wording import counted, setting

# The least and the most that are worth trying on each numeric axis.
_LIMITS = {
    "lr": (0, 1),
    "eps": (0, 1),
    "batch_size": (1, 4096),
    "weight_decay": (0, 1),
    "warmup": (0, 1),
    "dropout": (0, 0.9),
    "head_dropout": (0, 0.9),
    "auxiliary_weight": (0, 10),
}
_STEPS = {"lr": 3, "eps": 10}
_LEAST_GAIN = 0.002


def edge_warning(
    landscape: Landscape, point: Point, *, noise: float | None, sweep_id: str, budget: int | None
) -> Iterator[Answer]:
    """`budget` is the number of trials of a search that has one."""
    # The learning rate always counts. On an axis with no shown effect, an edge is as good as the middle.
    slight = {
        e.axis for e in landscape.effects() if not ((e.exceeds(noise) and e.controlled) or e.pruned)
    } - {"lr"}
    found, overrides = [], []
    for name in landscape.axes:
        if name in _LIMITS and name not in slight and (wider := _widened(landscape, name, point)):
            found.append(f"{name}={setting(getattr(point, name))} is {wider[0]}.")
            overrides.append(f"space.{name}={wider[1]}")
    if found:
        overrides += [f"search.trials={2 * budget}"] if budget else []
        yield Answer(
            question="Was the search wide enough?",
            lead="Perhaps not: the winner lies on the edge of the space.",
            text=f"{' '.join(found)} This looks further, and repeats no finished trial:",
            command=shlex.join(["spansweep", "sweep", "--resume", sweep_id, *overrides]),
            tone="warning",
        )


def epochs_warning(
    landscape: Landscape, point: Point, f1_by_epoch: Mapping[int, float], epochs: int
) -> Iterator[Answer]:
    earlier = max((f1 for epoch, f1 in f1_by_epoch.items() if epoch < epochs), default=0)
    gain = f1_by_epoch.get(epochs, 0) - earlier
    if gain >= _LEAST_GAIN:
        yield Answer(
            question="Did it train long enough?",
            lead="Perhaps not: the winner was still improving at the last epoch.",
            text=f"The last of {counted(epochs, 'epoch')} added {gain:.4f} to its validation F1. "
            "To train longer around its point, add these to this sweep's command:",
            command=shlex.join([f"train.epochs={2 * epochs}", *_around(point, landscape.axes)]),
            tone="warning",
        )


def _around(point: Point, axes: list[str]) -> list[str]:
    """A longer schedule may prefer another learning rate. The other axes can stay where they won."""
    rates = [float(f"{point.lr * factor:.4g}") for factor in (0.5, 1, 2)]
    fixed = [name for name in axes if name not in {"model", "lr"}]
    return [f"space.lr={_values(rates)}", *(f"space.{name}={_value(getattr(point, name))}" for name in fixed)]


def _widened(landscape: Landscape, name: str, point: Point) -> tuple[str, str] | None:
    """Which edge the point lies on, and the axis with one step more on that side."""
    axis, value = landscape.space.axes[name], getattr(point, name)
    if value is None:
        return None
    if isinstance(axis, Range):
        low, high = axis.low, axis.high
        place = _place(value, low, high)
        is_low, is_high = place <= 0.1, place >= 0.9
    else:
        tried = [getattr(trial.point, name) for trial in landscape.trials]
        numbers = [each for each in (*axis, *tried) if each is not None]
        low, high = min(numbers), max(numbers)
        is_low, is_high = low < high and value == low, low < high and value == high
    step, (least, most) = _STEPS.get(name, 2), _LIMITS[name]
    further = max(low / step, least) if is_low else min(high * step, most)
    beyond = int(further) if name == "batch_size" else float(f"{further:.2g}")
    if not ((is_low and beyond < low) or (is_high and beyond > high)):
        return None
    if isinstance(axis, Range):
        ends = f"{_value(min(low, beyond))}..{_value(max(high, beyond))}"
        return f"near the {'bottom' if is_low else 'top'} of its range", ends
    values = [beyond, *axis] if is_low else [*axis, beyond]
    return f"the {'lowest' if is_low else 'highest'} value in the grid", _values(values)


def _place(value: float, low: float, high: float) -> float:
    """From 0 at the bottom of a range to 1 at its top."""
    return math.log(value / low) / math.log(high / low) if low > 0 else value / high


def _values(values: list[Any]) -> str:
    return f"[{','.join(map(_value, values))}]"


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return setting(value)
    return "null" if value is None else str(value)
