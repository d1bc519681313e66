"""Run a scheduler's trials on Ray Tune."""

import signal
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.exceptions import RayTaskError
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import ConcurrencyLimiter, Searcher

from ..process import changed_environment, handling
from ..search.scheduler import WORKER_DIED, Scheduler
from ..tracking.records import TrialRecord
from .limits import Limits
from .payload import Payloads
from .placement import Placement
from .ray_internals import actor_of, surviving_the_memory_monitor
from .settings import WORKER_ENVIRONMENT, ClusterSettings
from .worker import BrokenWorker, Worker

# MLflow is the record: Tune writes no logs or snapshots of its own, and leaves signals to spansweep.
_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


def run_trials(
    scheduler: Scheduler,
    payloads: Payloads,
    *,
    placement: Placement,
    scratch: Path,
    on_progress: Callable[[Scheduler], None],
    limits: Limits | None = None,
    environment: Mapping[str, str] = {},
) -> None:
    """Workers of a Ray that someone else started inherit nothing from this process, and get `environment`."""
    # Only a reference goes into a trial's config, which Tune may write to disk, since passwords are in this.
    sent = ray.put(WORKER_ENVIRONMENT | dict(environment))
    clocks = limits or Limits(ClusterSettings())

    def next_config(threads: int) -> Any:
        if (record := scheduler.next_trial()) is None:
            return None if scheduler.is_waiting else Searcher.FINISHED
        point, seed = record.point, record.seed
        return {
            "point": point,
            "payload": payloads(point),
            "seed": seed,
            "deadline": scheduler.deadline(point),
            "threads": threads,
            "environment": sent,
        }

    def run(widest: Placement) -> None:
        share = widest.for_trials(scheduler.remaining)

        def on_step() -> None:
            scheduler.log.raise_failure()
            reason = clocks.tick(running=len(scheduler.running), gpu_share=share.trial_resources["gpu"])
            if reason and (scheduler.running or scheduler.remaining):
                scheduler.stop_reason = reason
            on_progress(scheduler)

        tune.run(
            Worker,
            name="trials",
            # The limit has Tune start all the workers at once, and ask for a point only when one is free.
            search_alg=ConcurrencyLimiter(_Points(partial(next_config, share.threads)), share.workers),
            scheduler=_NewestFirst(),
            num_samples=-1,
            resources_per_trial=share.trial_resources,
            reuse_actors=True,
            callbacks=[_Events(scheduler, on_step)],
            stop=_GiveUp(scheduler),
            storage_path=str(scratch),
            trial_dirname_creator=lambda trial: trial.trial_id,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            raise_on_failed_trial=False,
            verbose=0,
            # In a notebook the default reporter adds an empty display, however low the verbosity.
            progress_reporter=tune.CLIReporter(),
        )

    def run_and_retry() -> None:
        if scheduler.remaining:
            run(placement)
        # A trial can be lost after Tune has been told that no more will come.
        while scheduler.has_queue:
            run(placement)
        while scheduler.queue_retries():
            run(placement.alone)

    # Tune takes SIGUSR1 and never gives it back.
    own_handler = handling([signal.SIGUSR1], signal.getsignal(signal.SIGUSR1))
    with changed_environment(_TUNE_ENVIRONMENT), surviving_the_memory_monitor(), own_handler:
        run_and_retry()
        scheduler.queue_finalists()
        run_and_retry()


class _Stateless:
    """Tune pickles its plug-ins into snapshots. A sweep resumes from MLflow, so they hold nothing for it."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Points(_Stateless, Searcher):
    def __init__(self, next_config: Callable[[], Any]) -> None:
        super().__init__()
        self._next_config = next_config

    def suggest(self, trial_id: str) -> Any:
        return self._next_config()

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass


class _NewestFirst(FIFOScheduler):
    """An older pending trial has a worker on its way. Given a free one instead, it would discard that."""

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        waiting = (trial for trial in reversed(tune_controller.get_trials()) if trial.status == "PENDING")
        return next(waiting, None)


class _Events(_Stateless, tune.Callback):
    def __init__(self, scheduler: Scheduler, on_step: Callable[[], None]) -> None:
        self._scheduler, self._on_step = scheduler, on_step
        self._records: dict[str, TrialRecord] = {}

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._records[trial.trial_id] = self._scheduler.start(trial.config["point"], trial.config["seed"])

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        record = self._records[trial.trial_id]
        record.node = f"{result['hostname']} ({result['node_ip']})"
        record.progress = result.get("progress", 1)
        if self._scheduler.is_hurried and "progress" in result:
            actor_of(trial).hurry.remote()
        if "epoch" in result:
            record.engine = result["engine"]
            # Tune keeps each trial's last result until the end.
            self._scheduler.add_epoch(record, result.pop("epoch"), is_best=result["is_best"])
            if record.outcome:
                # Calls to an actor run in order, so this arrives before Tune's next step.
                uris = self._scheduler.checkpoint_uri(record), self._scheduler.log.tracking_uri
                actor_of(trial).finish.remote(*uris)
        elif "progress" not in result:
            self._scheduler.end(record, saved=result.get("saved", False), error=result.get("error"))
            if "stop_reason" in result:
                self._scheduler.stop_reason = f"on {record.node}, {result['stop_reason']}"

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        record = self._records.get(trial.trial_id) or self._scheduler.start(
            trial.config["point"], trial.config["seed"]
        )
        if record in self._scheduler.running:
            error = trial.get_pickled_error()
            if isinstance(error, RayTaskError) and isinstance(error.cause, BrokenWorker):
                self._scheduler.lose(record, str(error.cause))
            else:
                self._scheduler.lose(record, f"{type(error).__name__}: {WORKER_DIED}")

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        self._on_step()


class _GiveUp(_Stateless, tune.Stopper):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def __call__(self, trial_id: str, result: Any) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._scheduler.stop_reason is not None
