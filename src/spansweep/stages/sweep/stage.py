"""A dataset and a configuration to a run for each point."""

import logging
import time
from contextlib import suppress

from ...cluster.jobs import Jobs, Unreachable
from ...config.schema import Config
from ...display import SweepProgress
from ...results import SweepResult
from ...tracking.drivers import SILENCE_SECONDS
from ...tracking.records import TrialRecord
from ...tracking.retry import wait_until
from ...tracking.store import Store
from ...tracking.sweeps import SweepRun
from ...tracking.views import trials_link
from .jobs import SweepJob, check_shared
from .opening import check_resumable, create_run, log_interruption, still_running

_log = logging.getLogger(__name__)


def sweep(
    store: Store,
    config: Config,
    dataset_id: str | None,
    progress: SweepProgress,
    *,
    resume: str | None = None,
    key: str | None = None,
    started: float | None = None,
) -> SweepResult:
    """Train the space's points where `config.cluster` says. A sweep on a cluster reports only in the log.

    A budget counts from `started`, or from now. It leaves time to select and promote afterwards.
    """
    deadline = _deadline(config, started)
    jobs = _connect(store, config)
    if key and dataset_id and not resume:
        resume = SweepRun.find(store, config.tracking.experiment, key, dataset_id)
    run, dataset_id, job = _earlier(store, config, dataset_id, resume, rejoin=bool(key))
    if jobs and not job:
        run = run or create_run(store, config, dataset_id, key)
        job = SweepJob.submit(run, config, jobs, deadline)
    if run and job:
        records = _follow(run, job)
    else:
        # A process that only submits never imports torch.
        from .drive import drive_here

        run, records = drive_here(store, config, dataset_id, run, key, progress, deadline)
    # A resume may have narrowed an axis, whose earlier trials still differ along it.
    varied = [name for name in config.space.axes if len({r.point.values.get(name) for r in records}) > 1]
    return SweepResult(
        sweep_id=run.id,
        records=records,
        axes=list(
            dict.fromkeys([*["model"] * config.space.picks_encoder, *config.space.named_axes, *varied])
        ),
        explanation=run.explanation,
        skipped=max(0, run.points - sum(record.phase == "search" for record in records)),
        ending=run.ending,
        link=trials_link(run),
    )


def detach(
    store: Store,
    config: Config,
    dataset_id: str | None,
    *,
    resume: str | None = None,
    started: float | None = None,
) -> str:
    """Hand the sweep to the cluster, and give its id at once."""
    jobs = _connect(store, config)
    assert jobs
    run, dataset_id, _ = _earlier(store, config, dataset_id, resume, rejoin=False)
    run = run or create_run(store, config, dataset_id, None)
    SweepJob.submit(run, config, jobs, _deadline(config, started))
    return run.id


def _deadline(config: Config, started: float | None) -> float | None:
    return config.budget_seconds and (started or time.time()) + config.budget_seconds


def _connect(store: Store, config: Config) -> Jobs | None:
    if not config.cluster.address:
        return None
    check_shared(store, config)
    return Jobs(config.cluster.address)


def _earlier(
    store: Store, config: Config, dataset_id: str | None, resume: str | None, *, rejoin: bool
) -> tuple[SweepRun | None, str, SweepJob | None]:
    """The sweep to resume, its dataset and, with `rejoin`, its job if that is still running."""
    if not resume:
        assert dataset_id
        return None, dataset_id, None
    run = SweepRun(store, resume)
    check_resumable(run, config, dataset_id or run.dataset_id)
    if run.is_open:
        # Where its cluster is gone, the driver's heartbeat decides.
        with suppress(Unreachable):
            if (job := SweepJob.of(run, config.cluster.address)) and not job.check().has_ended:
                if rejoin:
                    return run, run.dataset_id, job
                raise still_running(run)
    # A driver that was killed on another machine looks alive until it has been silent for long enough.
    if not wait_until(run.has_stopped, seconds=SILENCE_SECONDS if rejoin else 0, pause=5):
        raise still_running(run)
    return run, run.dataset_id, None


def _follow(run: SweepRun, job: SweepJob) -> list[TrialRecord]:
    try:
        _log.info("Sweep %s is Ray job %s. Ctrl-C cancels it; losing this machine does not.", run.id, job.id)
        job.raise_failure(job.follow())
    except KeyboardInterrupt:
        run.retry.end()
        job.stop()
        log_interruption(run)
        raise
    run.retry(run.refresh)
    return run.retry(run.trials)
