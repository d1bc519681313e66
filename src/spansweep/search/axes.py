"""The values that a search may give one setting: a list, a range, or either of them by another setting."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError, require, suggestion
from ..setting import Setting


@dataclass(frozen=True)
class Range:
    """Written `low..high`. Both ends are included. They are ints for a setting that takes whole numbers."""

    low: float
    high: float
    log: bool = False

    def at(self, share: float) -> float:
        """The value that lies this share of the way up, on the range's scale."""
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return math.floor(value + 0.5) if isinstance(low, int) else min(max(float(f"{value:.4g}"), low), high)

    def share(self, value: float) -> float:
        """The inverse of `at`."""
        scale: Callable[[float], float] = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def spaced(self, count: int) -> tuple[float, ...]:
        return tuple(
            dict.fromkeys([self.low, *(self.at(i / (count - 1)) for i in range(1, count - 1)), self.high])
        )

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def __contains__(self, value: Any) -> bool:
        return value is not None and self.low <= value <= self.high


Values = tuple[Any, ...] | Range


@dataclass(frozen=True)
class Conditional:
    """Written `{PARENT:{VALUE:AXIS,...}}`, or only `{VALUE:AXIS,...}` where the parent is the encoder."""

    parent: str
    cases: dict[Any, Values]


Axis = Values | Conditional


def parse_axis(given: Any, name: str, settings: Mapping[str, Setting], encoder: Callable[[Any], str]) -> Axis:
    """`encoder` gives the encoder that a value of `model` stands for."""

    def value_of(value: Any, setting: Setting) -> Any:
        return encoder(value) if setting.name == "model" else _parse_value(value, setting)

    def values_of(given: Any) -> Values:
        if isinstance(given, str) and ".." in given and name != "model":
            return _parse_range(given, settings[name])
        require(given != [], settings[name].key, "one value or more", "[]")
        listed = given if isinstance(given, list | tuple) else [given]
        return tuple(dict.fromkeys(value_of(each, settings[name]) for each in listed))

    if isinstance(given, str) and given.startswith('{"'):
        try:
            given = json.loads(given)
        except ValueError as error:
            raise InputError(f"{settings[name].key}={given}: {error}") from None
    if not isinstance(given, dict):
        return values_of(given)
    parent, cases = next(iter(given.items())) if len(given) == 1 else (None, None)
    if not isinstance(cases, dict):
        parent, cases = "model", given
    if (parent := str(parent).rpartition(".")[2]) not in settings:
        raise InputError(
            f"{settings[name].key} depends on {parent}, which is unknown; {suggestion(parent, settings)}"
        )
    return Conditional(
        parent,
        {
            value_of(None if key == "null" else key, settings[parent]): values_of(v)
            for key, v in cases.items()
        },
    )


def axis_json(axis: Axis) -> Any:
    if isinstance(axis, Conditional):
        return {axis.parent: {value: axis_json(case) for value, case in axis.cases.items()}}
    return f"{axis.low}..{axis.high}" if isinstance(axis, Range) else list(axis)


def validation_error(key: str, problem: Any) -> InputError:
    """One of pydantic's errors, as a sentence about a key."""
    if problem["type"] == "literal_error":
        choices = re.findall("'(.*?)'", problem["ctx"]["expected"])
        return InputError(
            f"{key}={problem['input']} is unknown; {suggestion(str(problem['input']), choices)}"
        )
    return InputError(f"{key}={problem['input']}: {problem['msg'][0].lower()}{problem['msg'][1:]}")


_adapter = cache(TypeAdapter)


def _parse_value(value: Any, setting: Setting) -> Any:
    if value is None and NoneType not in get_args(setting.type):
        return setting.default
    try:
        value = _adapter(setting.type).validate_python(value)
    except ValidationError as error:
        problem = validation_error(setting.key, error.errors()[0])
        # A shell expands the braces of an unquoted mapping into such pieces.
        hint = "; if it is part of a mapping, put the whole override in quotes" * (":" in str(value))
        raise InputError(f"{problem}{hint}") from None
    setting.check(setting.key, value)
    return value


def _parse_range(text: str, setting: Setting) -> Range:
    require(setting.scale != "unordered", setting.key, "a value or a list", f"the range {text}")
    low, high = (_parse_value(end, setting) for end in text.split("..", 1))
    require(low < high, setting.key, "a range from low to high", text)
    return Range(low, high, log=setting.scale == "log")
