"""The `space`, `search`, `cluster` and `finalists` settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from ..errors import InputError, require
from ..tasks.settings import Head
from ..tracking.settings import require_server
from ..training.settings import Optimizer, Schedule


@dataclass(frozen=True)
class Range:
    """Written `low..high`. Both ends are included."""

    low: float
    high: float


def _parse_axis(value: Any, parse_values: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """A list without repeats, from a list or from one value; or a range."""
    if isinstance(value, str) and ".." in value and info.field_name in _RULES:
        low, high = parse_values(value.split("..", 1))
        require(low < high, f"space.{info.field_name}", "a range from low to high", value)
        return Range(low, high)
    values = parse_values(value if isinstance(value, list | tuple) else [value])
    require(bool(values), f"space.{info.field_name}", "one value or more", "[]")
    return tuple(dict.fromkeys(values))


_AXIS = WrapValidator(_parse_axis)
_FRACTION = ("at least 0 and below 1", lambda value: 0 <= value < 1)
_POSITIVE = ("a number above 0", lambda value: 0 < value < math.inf)
_RULES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "lr": _POSITIVE,
    "eps": _POSITIVE,
    "batch_size": _POSITIVE,
    "weight_decay": ("a number from 0 up", lambda value: 0 <= value < math.inf),
    "warmup": ("a share of the steps, from 0 to 1", lambda value: 0 <= value <= 1),
    "dropout": _FRACTION,
    "head_dropout": _FRACTION,
    "auxiliary_weight": ("a number from 0 up", lambda value: 0 <= value < math.inf),
}


@dataclass(frozen=True, kw_only=True)
class Space:
    """Each axis is a list of values or, if numeric, a `Range`. A None leaves the choice to `make_point`."""

    model: Annotated[tuple[str | None, ...], _AXIS] = (None,)
    fraction: Annotated[tuple[float | None, ...], _AXIS] = (None,)
    head: Annotated[tuple[Head | None, ...], _AXIS] = (None,)
    encoders: Annotated[tuple[int | None, ...], _AXIS] = (None,)
    typed: Annotated[tuple[bool | None, ...], _AXIS] = (None,)
    lr: Annotated[tuple[float, ...], _AXIS]
    eps: Annotated[tuple[float, ...], _AXIS] = (1e-8,)
    batch_size: Annotated[tuple[int, ...], _AXIS] = (32,)
    optimizer: Annotated[tuple[Optimizer, ...], _AXIS] = ("adamw",)
    weight_decay: Annotated[tuple[float | None, ...], _AXIS] = (None,)
    warmup: Annotated[tuple[float, ...], _AXIS] = (0.1,)
    schedule: Annotated[tuple[Schedule, ...], _AXIS] = ("linear",)
    dropout: Annotated[tuple[float | None, ...], _AXIS] = (None,)
    head_dropout: Annotated[tuple[float | None, ...], _AXIS] = (None,)
    auxiliary_weight: Annotated[tuple[float | None, ...], _AXIS] = (None,)

    def __post_init__(self) -> None:
        for share in self.fraction:
            require(share is None or 0 < share <= 1, "data.fraction", "above 0 and at most 1", share)
        for count in self.encoders:
            require(count in (None, 1, 2), "space.encoders", "1 or 2", count)
        for name, (rule, holds) in _RULES.items():
            axis = self.axes[name]
            for value in (axis.low, axis.high) if isinstance(axis, Range) else axis:
                require(value is None or holds(value), f"space.{name}", rule, value)

    @property
    def axes(self) -> dict[str, tuple[Any, ...] | Range]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def size(self) -> float:
        return math.prod(math.inf if isinstance(axis, Range) else len(axis) for axis in self.axes.values())

    def to_json(self) -> dict[str, Any]:
        return {
            name: f"{a.low}..{a.high}" if isinstance(a, Range) else list(a) for name, a in self.axes.items()
        }


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """`trials` is the budget of `tpe`."""

    method: Literal["grid", "halving", "tpe"]
    trials: int | None = None

    def __post_init__(self) -> None:
        if self.method == "tpe":
            require((self.trials or 0) >= 1, "search.trials", "at least 1", self.trials)
        elif self.trials is not None:
            raise InputError(f"search.trials is the budget of search=tpe; search={self.method} takes none")


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    """With no `address`, a sweep runs on this machine. conf/cluster says what each setting does."""

    address: str | None = None
    tracking_uri: str | None = None
    workers: int | None = None
    gpus: int | None = None
    trials_per_gpu: int | None = None
    gpu_hours: float | None = None
    wait_minutes: float = 30

    def __post_init__(self) -> None:
        require_server("cluster.address", self.address, "RAY_AUTH_TOKEN")
        require_server("cluster.tracking_uri", self.tracking_uri, "MLFLOW_TRACKING_PASSWORD")
        for name in ("workers", "trials_per_gpu", "gpu_hours", "wait_minutes"):
            value = getattr(self, name)
            require(value is None or 0 < value < math.inf, f"cluster.{name}", "above 0", value)
        require(self.gpus is None or self.gpus >= 0, "cluster.gpus", "0 or more", self.gpus)


@dataclass(frozen=True, kw_only=True)
class FinalistSettings:
    """A sweep ends by training its best `count` points on `seeds` new seeds each."""

    count: int = 3
    seeds: int = 3

    def __post_init__(self) -> None:
        require(self.count >= 0, "finalists.count", "0 or more", self.count)
        require(self.seeds >= 1, "finalists.seeds", "at least 1", self.seeds)
