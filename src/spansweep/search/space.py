"""The points of a space, and their names."""

import itertools
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from ..training.settings import DEFAULT_WEIGHT_DECAY, Point, Variant
from .settings import Range, Space

_ALWAYS_NAMED = ("lr", "eps", "batch_size", "optimizer")


def make_point(values: Mapping[str, Any]) -> Point:
    decay = values["weight_decay"]
    return Point(
        **{**values, "weight_decay": DEFAULT_WEIGHT_DECAY[values["optimizer"]] if decay is None else decay}
    )


def grid_points(space: Space) -> list[Point]:
    """Every combination. The variant changes least often, since a worker holds one at a time."""
    axes: dict[str, Any] = space.axes
    return [make_point(dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]


def variants(space: Space) -> list[Variant]:
    axes = {field.name: getattr(space, field.name) for field in fields(Variant)}
    return [Variant(**dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]


def distinct(points: list[Point]) -> list[Point]:
    """The first of each set of points that are the same computation."""
    first: dict[Point, Point] = {}
    for point in points:
        first.setdefault(point.computation, point)
    return list(first.values())


def named_axes(space: Space) -> list[str]:
    """The axes that tell this space's points apart."""
    return [
        name for name, a in space.axes.items() if name in _ALWAYS_NAMED or isinstance(a, Range) or len(a) > 1
    ]


def point_name(point: Point, space: Space) -> str:
    return " ".join(_label(axis, getattr(point, axis)) for axis in named_axes(space))


def _label(axis: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"{axis}={str(value).lower()}"
    if isinstance(value, str):
        return value.rstrip("/").rpartition("/")[2]
    return f"{'bs' if axis == 'batch_size' else axis}={'own' if value is None else format(value, '.4g')}"


def cell(point: Point, space: Space) -> Point:
    """Equal for points that differ only in epsilon and optimizer, which seldom matter."""
    decay = 0 if space.weight_decay == (None,) else point.weight_decay
    return replace(point, eps=0, optimizer="adam", weight_decay=decay)
