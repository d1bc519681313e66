"""Signs that the search stopped short of the best point, each with what to run next."""

import json
import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..search.axes import Axis, Conditional, Range, axis_json
from ..setting import format_value
from ..training.config import TrialConfig
from ..wording import counted
from .blocks import Answer
from .landscape import Landscape

_STEPS = {"lr": 3, "eps": 10}
_LEAST_GAIN = 0.002


def edge_warning(
    landscape: Landscape, point: TrialConfig, *, noise: float | None, sweep_id: str, budget: int | None
) -> Iterator[Answer]:
    """`budget` is the number of trials of a search that has one."""
    # Where everything changed at once, nothing says that the winner won by its edge.
    if landscape.is_confounded:
        return
    # The learning rate always counts. On an axis with no shown effect, an edge is as good as the middle.
    slight = {
        e.axis for e in landscape.effects() if not ((e.exceeds(noise) and e.controlled) or e.pruned)
    } - {"lr"}
    found, overrides = [], []
    for name in landscape.axes:
        if name not in slight and (wider := _widened(landscape, name, point)):
            found.append(f"{name}={format_value(point.values[name])} is {wider[0]}.")
            overrides.append(f"{landscape.space.settings[name].key}={_typed(wider[1])}")
    if found:
        overrides += [f"search.trials={2 * budget}"] if budget else []
        yield Answer(
            "Was the search wide enough?",
            "Perhaps not: the winner lies on the edge of the space.",
            f"{' '.join(found)} This looks further, and repeats no finished trial:",
            command=shlex.join(["spansweep", "sweep", "--resume", sweep_id, *overrides]),
            tone="warning",
        )


def epochs_warning(
    landscape: Landscape, point: TrialConfig, f1_by_epoch: Mapping[int, float]
) -> Iterator[Answer]:
    epochs = point.epochs
    earlier = max((f1 for epoch, f1 in f1_by_epoch.items() if epoch < epochs), default=0)
    gain = f1_by_epoch.get(epochs, 0) - earlier
    # Where a longer training was tried and lost, the sweep has answered the question.
    if gain >= _LEAST_GAIN and all(trial.point.epochs <= epochs for trial in landscape.trials):
        yield Answer(
            "Did it train long enough?",
            "Perhaps not: the winner was still improving at the last epoch.",
            f"The last of {counted(epochs, 'epoch')} added {gain:.4f} to its validation F1. "
            "To train longer around its point, add these to this sweep's command:",
            command=shlex.join([f"train.epochs={2 * epochs}", *_around(point, landscape)]),
            tone="warning",
        )


def _around(point: TrialConfig, landscape: Landscape) -> list[str]:
    """A longer schedule may prefer another learning rate. The other axes can stay where they won."""
    rates = tuple(float(f"{point.lr * factor:.4g}") for factor in (0.5, 1, 2))
    # The rates that suit one encoder, if each has its own, suit no other.
    free = {"model", "lr", "epochs"} - {landscape.parent("lr")}
    fixed = [landscape.space.settings[name] for name in landscape.axes if name not in free]
    return [f"space.lr={_typed(rates)}", *(f"{each.key}={_value(point.values[each.name])}" for each in fixed)]


def _widened(landscape: Landscape, name: str, point: TrialConfig) -> tuple[str, Axis] | None:
    """Which edge the point lies on, and the axis with one step more on that side."""
    space, value = landscape.space, point.values[name]
    setting, axis = space.settings[name], space.axis(name, point.values)
    # The encoder limits the settings that shape it, such as its window, in ways that are not known here.
    if value is None or not axis or setting.scale == "unordered" or setting.invalidates != "nothing":
        return None
    if isinstance(axis, Range):
        low, high = axis.low, axis.high
        is_low, is_high = axis.share(value) <= 0.1, axis.share(value) >= 0.9
    else:
        tried = [t.point.values[name] for t in landscape.trials if space.axis(name, t.point.values) is axis]
        numbers = [each for each in (*axis, *tried) if each is not None]
        low, high = min(numbers), max(numbers)
        is_low, is_high = low < high and value == low, low < high and value == high
    step = _STEPS.get(name, 2)
    further = low / step if is_low else min(high * step, setting.at_most or math.inf)
    beyond = int(further) if isinstance(value, int) else float(f"{further:.2g}")
    if not (setting.allows(beyond) and ((is_low and beyond < low) or (is_high and beyond > high))):
        return None
    wider: Axis
    if isinstance(axis, Range):
        edge, wider = (
            f"near the {'bottom' if is_low else 'top'} of its range",
            Range(min(low, beyond), max(high, beyond)),
        )
    else:
        edge = f"the {'lowest' if is_low else 'highest'} value in the grid"
        wider = (beyond, *axis) if is_low else (*axis, beyond)
    if isinstance(whole := space.axes[name], Conditional):
        return edge, replace(whole, cases=whole.cases | {point.values[whole.parent]: wider})
    return edge, wider


def _typed(axis: Axis) -> str:
    """As an override takes it."""
    return axis_json(axis) if isinstance(axis, Range) else _value(axis_json(axis))


def _value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
