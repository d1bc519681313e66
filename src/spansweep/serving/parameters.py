"""The parameters of a request. They are checked without a model, so a mistake is reported at once."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ..errors import InputError, suggestion

_KNOWN = ("precision",)


def asked_precision(params: Any) -> float | None:
    """The precision in `params`, if there is one. Any other parameter is an error."""
    if params is None:
        return None
    if not isinstance(params, Mapping):
        raise InputError(f'params must be like {{"precision": 0.95}}, not a {type(params).__name__}')
    for name in params:
        if name not in _KNOWN:
            raise InputError(f"there is no parameter {name!r}; {suggestion(str(name), _KNOWN)}")
    precision = params.get("precision")
    if precision is None:
        return None
    if not (isinstance(precision, Real) and 0 < precision < 1):  # type: ignore[operator]
        raise InputError(f"precision must be a number above 0 and below 1, such as 0.95, not {precision!r}")
    return float(precision)
