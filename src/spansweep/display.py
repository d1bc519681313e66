"""What people see while they wait: the log's lines, and a sweep's progress in a terminal or a notebook."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table

from .tracking.records import ranked
from .wording import counted, duration

if TYPE_CHECKING:
    from .search.scheduler import Scheduler

_LEADERS = 5


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A StreamHandler would keep the stream that it was given, and a live table replaces that.
        print(self.format(record), file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_log() -> None:
    """Print the `spansweep` logger's lines on standard error. This is for a program's entry point."""
    logger = logging.getLogger("spansweep")
    logger.addHandler(_HANDLER)
    logger.setLevel(logging.INFO)


def console(*, stderr: bool) -> Console:
    """Prints labels and paths as they are, never as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def table(*headings: str, rows: Iterable[Iterable[Any]]) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for i, heading in enumerate(headings):
        result.add_column(heading, justify="right" if i else "left", overflow="fold")
    for row in rows:
        result.add_row(*(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row))
    return result


class SweepProgress:
    """One table that updates itself in a terminal or a notebook, and elsewhere a line now and then."""

    def __init__(self, *, shown: bool = True, on_start: Callable[[str], None] | None = None) -> None:
        self._shown, self._on_start = shown, on_start
        self._console = console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._is_live = self._console.is_terminal or self._console.is_jupyter
        self._scheduler: Scheduler | None = None
        self._cell: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._live.stop()
        if self._scheduler and kind is None:
            show = self._draw if self._console.is_jupyter else self._console.print
            show(self._leaders(self._scheduler))

    def start(self, sweep_id: str, trials: int | None, end: float | None = None) -> None:
        """`trials` is None if only the time is known. `end` is the `time.time` when a budget ends them."""
        self._points, self._end = trials, end
        self._drawn = self._started = time.monotonic()
        if self._on_start:
            self._on_start(sweep_id)

    def update(self, scheduler: Scheduler) -> None:
        if not self._shown:
            return
        self._scheduler, now = scheduler, time.monotonic()
        if not scheduler.ended and not scheduler.running:
            self._started = now
        if now - self._drawn < (0.5 if self._is_live else 15):
            return
        self._drawn = now
        ended = sum(record.is_settled for record in scheduler.records.values()) + sum(
            bool(r.error) for r in scheduler.ended
        )
        share = sum(record.progress for record in scheduler.running if not record.outcome)
        spent, left = now - self._started, max(0, self._end - time.time()) if self._end else math.inf
        if self._points and (done := len(scheduler.ended) + share):
            left = min(left, spent * max(0, self._points - ended - share) / done)
        status = f"{ended} of {self._points} trials" if self._points else f"{counted(ended, 'trial')} ended"
        status += f", {duration(spent)} so far" + (
            f", about {duration(left)} left" if left < math.inf else ""
        )
        if self._is_live:
            bar = ProgressBar(total=1, completed=spent / (spent + left or 1), width=60)
            self._draw(Group(status, bar, "", self._leaders(scheduler)))
        else:
            best = ranked(scheduler.records.values())[:1]
            status += "".join(f"; best F1 {record.f1:.4f} at {record.name}" for record in best)
            self._console.print(status, soft_wrap=True)

    def _leaders(self, scheduler: Scheduler) -> Table:
        leaders = ranked(record for record in scheduler.records.values() if record.outcome)[:_LEADERS]
        running = sorted((record for record in scheduler.running if not record.outcome), key=lambda r: r.name)
        rows = [
            [
                r.name,
                r.outcome
                or f"epoch {min(int(r.progress * r.point.epochs) + 1, r.point.epochs)}/{r.point.epochs}",
                "" if r.f1 is None else r.f1,
                duration(r.seconds),
            ]
            for r in leaders + running[:_LEADERS]
        ]
        return table("point", "state", "val F1", "time", rows=rows)

    def _draw(self, content: Group | Table) -> None:
        if not self._console.is_jupyter:
            self._live.start()
            self._live.update(content, refresh=True)
            return
        # In a notebook rich's Live needs ipywidgets, and IPython's own display does not.
        from IPython.display import DisplayHandle

        # A Group has no HTML form, and a Padding has.
        shown = Padding(content)
        if self._cell is None:
            self._cell = DisplayHandle()
            self._cell.display(shown)
        else:
            self._cell.update(shown)
