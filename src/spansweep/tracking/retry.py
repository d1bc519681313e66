"""A command fails at once when the store is down. A sweep under way has more to lose, and waits."""

import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tenacity import Retrying, retry_if_exception, retry_if_not_result, stop_after_delay, wait_fixed

from ..errors import first_line
from .location import without_passwords
from .mlflow_internals import is_outage

_PAUSE_SECONDS = 3

_log = logging.getLogger(__name__)


class Retry:
    def __init__(self, seconds: float = 1800) -> None:
        self._seconds = seconds

    def __call__[T](self, call: Callable[..., T], *arguments: Any) -> T:
        """Repeat the call until the outage ends. It must be safe to repeat."""
        return Retrying(
            retry=retry_if_exception(is_outage),
            stop=lambda state: (state.seconds_since_start or 0) >= self._seconds,
            wait=wait_fixed(_PAUSE_SECONDS),
            reraise=True,
        )(call, *arguments)

    def end(self) -> None:
        """The user wants out: no call waits from now on, on any thread."""
        self._seconds = 0


@contextmanager
def if_possible(subject: str) -> Iterator[None]:
    """For writing what is only derived. A sweep or a decision stands, whatever becomes of its pages."""
    try:
        yield
    except Exception as error:
        where = ", where spansweep is installed in full" * isinstance(error, ModuleNotFoundError)
        _log.warning(
            "The pages of %s could not be brought up to date: %s. To write them%s: spansweep report %s",
            subject,
            without_passwords(first_line(error)).rstrip("."),
            where,
            shlex.quote(subject),
        )


def wait_until(holds: Callable[[], bool], *, seconds: float, pause: float) -> bool:
    """Whether it came to hold in time."""
    return Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(pause),
        retry_error_callback=lambda _: False,
    )(holds)
