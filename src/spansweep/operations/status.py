"""Sweeps, seen from outside: what state they are in, and how to stop one."""

import logging
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any

import psutil

from ..cluster.jobs import Unreachable
from ..config.stored import config_of
from ..errors import InputError, RunError
from ..report.summary import show_sweep
from ..stages.sweep.jobs import SweepJob
from ..tracking.records import ranked
from ..tracking.retry import wait_until
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun
from ..tracking.views import first_page, has_view
from .updates import update_sweep

_STATES = {"SCHEDULED": "queued", "FINISHED": "finished", "FAILED": "failed", "KILLED": "cancelled"}
_POLL_SECONDS = 3
_CLOSING_SECONDS = 60

_log = logging.getLogger(__name__)


def list_sweeps(store: Store, limit: int) -> list[dict[str, Any]]:
    """Newest first, from MLflow alone."""
    return [_heading(run) for run in islice(SweepRun.all(store), limit)]


def status(store: Store, sweep_id: str, *, follow: bool = False) -> dict[str, Any]:
    """With `follow`, once the sweep has ended. Interrupting this leaves the sweep running."""
    run = SweepRun(store, sweep_id)
    try:
        if job := SweepJob.of(run):
            if follow:
                job.follow()
            else:
                job.check()
                for line in job.log():
                    _log.info("%s", line)
    except InputError as error:
        _log.warning("There is no log: %s", error)
    said = None
    while True:
        run.refresh()
        result = _heading(run) | _trials(run)
        if not (follow and run.is_running):
            return result
        if result["trials"] != said:
            said = result["trials"]
            _log.info(", ".join(f"{count} {outcome}" for outcome, count in said.items()) or "No trial yet.")
        time.sleep(_POLL_SECONDS)


def first_view(store: Store, sweep_id: str | None) -> str:
    """The address, within MLflow's UI, of this sweep's trials or the newest sweep's."""
    run = SweepRun(store, sweep_id) if sweep_id else next(SweepRun.all(store), None)
    if run is None:
        return "#/experiments"
    # An earlier release saved none.
    if not (has_view(run) or store.is_read_only):
        show_sweep(run, config_of(run).space, run.trials())
    return first_page(run)


def cancel(store: Store, sweep_id: str) -> dict[str, Any]:
    """Stop the sweep and close its runs. Its finished trials stay, and it can resume."""
    run = SweepRun(store, sweep_id)
    was_open = run.is_open
    if was_open:
        # Where its cluster is gone, so is the job, unless its driver still gives signs of life.
        with suppress(*([] if run.driver and run.is_running else [Unreachable])):
            if job := SweepJob.of(run):
                job.stop()
        if run.driver and run.is_running:
            _terminate_driver(run)
        run.refresh()
        run.close_abandoned("KILLED", "it was cancelled")
        update_sweep(store, sweep_id)
    return _heading(run) | _trials(run) | {"cancelled": was_open}


def _terminate_driver(run: SweepRun) -> None:
    driver = run.driver
    assert driver
    if not driver.is_here:
        raise InputError(f"sweep {run.id} runs on {driver.host}, as process {driver.pid}; cancel it there")
    try:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(driver.pid).terminate()
    except psutil.AccessDenied as error:
        raise InputError(f"sweep {run.id} is another user's process, {driver.pid}") from error
    if not wait_until(run.has_stopped, seconds=_CLOSING_SECONDS, pause=0.2):
        raise RunError(f"process {driver.pid} has not yet closed sweep {run.id}")


def _heading(run: SweepRun) -> dict[str, Any]:
    return {
        "sweep_id": run.id,
        "name": run.name,
        "state": _STATES.get(run.status) or ("running" if run.is_running else "lost"),
        "user": run.user,
        "started": run.started.isoformat(timespec="seconds"),
        "job": run.job_id,
        "gpu_hours": run.gpu_hours,
        "ending": run.ending,
    }


def _trials(run: SweepRun) -> dict[str, Any]:
    trials = run.trials()
    best = ranked(record for record in trials if record.phase == "search")
    return {
        "planned_trials": run.planned_trials,
        "trials": dict(Counter(record.outcome or "running" for record in trials)),
        "best": {"run_id": best[0].run_id, "name": best[0].name, "f1": best[0].f1} if best else None,
    }
