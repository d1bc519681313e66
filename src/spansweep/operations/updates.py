"""Pages brought up to date after work that stands whatever becomes of them.

`report` is imported late, so that neither a rollback nor a sweep waits for Matplotlib.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..config.stored import config_of
from ..errors import RunError
from ..report.summary import show_sweep
from ..tracking.retry import if_possible
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun


def update_sweep(store: Store, sweep_id: str) -> None:
    """A sweep that has neither a report nor a winner yet gets only its summary."""
    with if_possible(sweep_id):
        run = SweepRun(store, sweep_id)
        if run.has_report or run.winner_runs:
            from .report import log_report

            log_report(store, sweep_id)
        else:
            show_sweep(run, config_of(run).space, run.trials())


@contextmanager
def updated_on_failure(store: Store, sweep_id: str | None) -> Iterator[None]:
    """Work that breaks off may have changed what the sweep's pages say."""
    try:
        yield
    except RunError, KeyboardInterrupt:
        if sweep_id:
            update_sweep(store, sweep_id)
        raise


@contextmanager
def updating_model(store: Store, name: str) -> Iterator[None]:
    """Around a decision. One that finds a version broken raises, and is on record all the same."""

    def update() -> None:
        with if_possible(f"models:/{name}"):
            from .report import update_model

            update_model(store, name)

    try:
        yield
    except RunError:
        update()
        raise
    update()
