"""The process that drives a sweep's trials: the command itself, or a Ray job on a cluster."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from ...cluster.embedded import embedded_ray
from ...cluster.limits import Limits
from ...cluster.nodes import Nodes, joined_cluster, joined_nodes
from ...cluster.payload import payloads
from ...cluster.tune import run_trials
from ...config.schema import Config
from ...config.stored import config_of
from ...display import SweepProgress
from ...encoders.loading import Pretrained, fetch
from ...encoders.settings import ModelSettings
from ...errors import InputError, RunError
from ...process import handling
from ...search.finalists import finalist_trials
from ...search.scheduler import Scheduler
from ...selection.base_models import find_base_model
from ...selection.ranking import Criterion
from ...tracking import artifacts
from ...tracking.datasets import count_texts, load_splits
from ...tracking.records import TrialRecord
from ...tracking.server import node_environment
from ...tracking.store import Store
from ...tracking.sweeps import SweepRun
from ...wording import counted, duration
from ..budgeting import Circumstances
from ..plan import LONG_SECONDS, Plan
from .jobs import check_shared
from .opening import claimed, create_run, log_interruption, refuse_changes

# A process has one Ray. A second sweep would take the first one's for the caller's, and lose it midway.
_ONE_AT_A_TIME = threading.Lock()

_log = logging.getLogger(__name__)


def drive_here(
    store: Store,
    config: Config,
    dataset_id: str,
    run: SweepRun | None,
    key: str | None,
    progress: SweepProgress,
    deadline: float | None,
) -> tuple[SweepRun, list[TrialRecord]]:
    """On the Ray that the caller has started, or an embedded one. A sweep that cannot start leaves no run."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        if (machines := joined_nodes()) > 1:
            check_shared(store, config)
        nodes = stack.enter_context(joined_cluster(config.cluster)) if machines else None
        if run:
            plan = _plan_of(run, config, partial(_find_as_recorded, run), nodes, deadline)
        else:
            splits = load_splits(store, dataset_id, "train", "validation")
            find, known = (
                partial(find_base_model, store.location),
                _circumstances(store, config, dataset_id, deadline),
            )
            plan = Plan.make(config, splits, find=find, nodes=nodes, circumstances=known)
        _check_disk(store, config, plan, run.trials() if run else [])
        run = run or create_run(store, config, dataset_id, key)
        with claimed(run, config):
            stack.enter_context(run.running())
        return run, _drive(run, config, plan, progress, nodes)


def drive_job(store: Store, sweep_id: str, progress: SweepProgress) -> None:
    """Inside the Ray job that `submit` made for this sweep."""
    run = SweepRun(store, sweep_id)
    with ExitStack() as stack:
        with run.locked():
            if run.status != "SCHEDULED":
                raise RunError(f"sweep {run.id} is not waiting for a job")
            stack.enter_context(run.running())
        config = config_of(run)
        uploaded = run.encoder_uris

        def find(model: ModelSettings) -> Pretrained:
            if model.name not in uploaded:
                return _find_as_recorded(run, model)
            folder = stack.enter_context(store.reading(uploaded[model.name]))
            return replace(fetch(ModelSettings(name=str(folder))), name=model.name)

        nodes = stack.enter_context(joined_cluster(config.cluster))
        plan = _plan_of(run, config, find, nodes, run.job_deadline if config.budget else None)
        _drive(run, config, plan, progress, nodes)


def _circumstances(
    store: Store, config: Config, dataset_id: str, deadline: float | None
) -> Circumstances | None:
    if not deadline:
        return None
    return Circumstances.of(
        store.location, config, deadline, count_texts(store, dataset_id, "test"), dataset_id
    )


def _plan_of(
    run: SweepRun,
    config: Config,
    find: Callable[[ModelSettings], Pretrained],
    nodes: Nodes | None,
    deadline: float | None,
) -> Plan:
    splits = load_splits(run.store, run.dataset_id, "train", "validation")
    known = _circumstances(run.store, config, run.dataset_id, deadline)
    plan = Plan.make(config, splits, find=find, nodes=nodes, format_1=run.format == 1, circumstances=known)
    # A folder, unlike a Hub repository, keeps no earlier revision.
    before = run.encoder_revisions
    changed = [name for name, revision in plan.revisions.items() if before.get(name, revision) != revision]
    refuse_changes(run, [f"{name} was at revision {before[name]}" for name in changed])
    return plan


def _drive(
    run: SweepRun, config: Config, plan: Plan, progress: SweepProgress, nodes: Nodes | None
) -> list[TrialRecord]:
    precisions, planned = config.space.values("precision"), len(plan.points) + plan.finalist_trials
    run.record_plan(
        hardware=plan.hardware,
        bf16="bf16" in precisions or ("auto" in precisions and plan.device.bf16),
        revisions=plan.revisions,
        notes=plan.notes,
        points=plan.space_points,
        trials=planned,
    )
    for note in plan.notes:
        _log.warning("%s", note)
    for line in plan.explanation:
        _log.info("%s", line)
    if (
        not (plan.budget or nodes)
        and plan.may_take_hours()
        and (seconds := plan.estimate_seconds()) > LONG_SECONDS
    ):
        _log.warning(
            "This sweep will take about %s on this CPU. For the best model in a time of your choice, "
            "press Ctrl-C and add an override such as budget=30m.",
            duration(seconds),
        )
    # A driver that was killed leaves its runs open.
    run.close_open_trials()
    earlier = run.retry(run.trials)
    settled = [record for record in earlier if record.is_settled and record.phase == "search"]
    limits = Limits(config.cluster, gpu_hours=run.gpu_hours)
    if plan.placement.gpus:
        run.record_gpu_hours(lambda: limits.gpu_hours)
    criterion = Criterion(config.select, run.store, plan.probed[0].gold, config.measure)
    method = plan.new_method(settled)
    scheduler = Scheduler(
        method=method,
        log=run.trial_log(),
        earlier=earlier,
        seed=config.seed,
        finalists=partial(
            finalist_trials,
            space=config.space,
            settings=config.finalists,
            seed=config.seed,
            order=criterion.order,
        ),
        keep=config.checkpoints.keep,
        budget=plan.budget,
        name=config.space.name,
    )
    try:
        where = f"{plan.placement.workers} at a time on the {'GPU' if plan.device.is_gpu else 'CPU'}"
        size = f"budget={config.budget}" if method.needs_budget else counted(planned, "trial")
        _log.info("Sweep %s: %s, %s.", run.id, size, where)
        progress.start(
            run.id, None if method.needs_budget else planned, plan.budget.end if plan.budget else None
        )
        if scheduler.remaining or scheduler.queue_finalists():
            ray = nullcontext(nodes.scratch) if nodes else embedded_ray(plan.placement)
            with ray as scratch, _keeping_a_model(scheduler) if plan.budget else nullcontext():
                run_trials(
                    scheduler,
                    nodes.payloads if nodes else payloads(plan.workloads, with_encoders=False),
                    placement=plan.placement,
                    scratch=scratch,
                    on_progress=progress.update,
                    limits=limits,
                    environment=node_environment(run.store.location, run.artifact_uri),
                )
    except KeyboardInterrupt:
        run.retry.end()
        log_interruption(run)
        if scheduler.has_checkpoint:
            _log.warning("To use the best so far: spansweep promote %s", run.id)
        raise
    finally:
        scheduler.close()
    trials = scheduler.of_phase("search")
    if plan.budget:
        said = [*plan.explanation, *method.explain()]
        said += ["There was no time to train the finalists on other seeds."] * scheduler.skipped_finalists
        run.record_search(said, len(trials) if method.needs_budget else None)
        if not trials:
            raise RunError(f"budget={config.budget} ran out before a trial could start")
        if scheduler.is_out_of_time and not method.needs_budget:
            run.record_ending(
                f"budget={config.budget} ran out. Continue with: spansweep sweep --resume {run.id}"
            )
    if scheduler.stop_reason:
        ending = f"{scheduler.stop_reason}. Continue with: spansweep sweep --resume {run.id}"
        if not limits.is_spent:
            raise RunError(ending)
        ending = f"the sweep stopped early: {ending} cluster.gpu_hours=MORE"
        if not any(record.outcome == "completed" for record in trials):
            raise RunError(ending)
        run.record_ending(ending)
    if all(record.outcome == "failed" for record in trials):
        raise RunError(f"every trial of sweep {run.id} failed, the last with {trials[-1].error}")
    return list(scheduler.records.values())


@contextmanager
def _keeping_a_model(scheduler: Scheduler) -> Iterator[None]:
    """A small budget has one long trial, so the first Ctrl-C lets it save what it has learned."""

    def interrupt(number: int, frame: object) -> None:
        if scheduler.is_hurried or scheduler.has_checkpoint or not any(r.progress for r in scheduler.running):
            raise KeyboardInterrupt
        scheduler.hurry()
        _log.warning("Scoring and saving the trials under way. Press Ctrl-C again to give them up.")

    with handling([signal.SIGINT], interrupt):
        yield
    if scheduler.is_hurried:
        raise KeyboardInterrupt


def _check_disk(store: Store, config: Config, plan: Plan, earlier: list[TrialRecord]) -> None:
    free = artifacts.free_bytes(store.artifact_root(config.tracking.experiment))
    held = sum(
        plan.checkpoint_bytes.get(record.point.model, 0) for record in earlier if record.has_checkpoint
    )
    needed = plan.disk_bytes - held
    if free is not None and needed > free:
        raise InputError(
            f"this sweep's checkpoints need {needed / 1e9:.2f} GB, and {free / 1e9:.2f} GB is free; "
            "set checkpoints.keep lower (3 keeps the best three) or free some space"
        )


def _find_as_recorded(run: SweepRun, model: ModelSettings) -> Pretrained:
    """The commit or the version that the sweep began with, whatever has become the newest since."""
    revision = run.encoder_revisions.get(model.name, model.revision)
    return find_base_model(run.store.location, replace(model, revision=revision))
