"""What a sweep will run and take, worked out before it starts."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

from ..cluster.cost import disk_bytes
from ..cluster.hardware import HardwareProbe
from ..cluster.nodes import Nodes
from ..cluster.placement import Placement
from ..cluster.timing import estimate_seconds
from ..config.schema import MAX_POINTS, Config
from ..corpus.splits import Splits
from ..encoders.loading import Pretrained, load_config, silence_transformers
from ..encoders.settings import ModelSettings
from ..results import PlanResult
from ..search.budget import Budget
from ..search.method import SearchMethod
from ..search.space import distinct
from ..selection.base_models import find_base_model
from ..tasks.warm_start import describe_start
from ..tracking.location import Location
from ..tracking.records import TrialRecord
from ..training.config import TrialConfig
from ..training.device import Device
from ..training.recipe import EncoderSize
from ..training.workload import Workload, Workloads
from ..wording import duration
from .budgeting import Circumstances, Fitting
from .workloads import make_workloads

LONG_SECONDS = 2 * 3600
_SLOW_CORE_FLOPS = 20e9

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`points` are those to train; for a method that adapts, a stand-in sample of as many."""

    points: list[TrialConfig]
    space_points: int
    distinct_points: int
    finalist_trials: int
    workloads: Workloads
    # One for each listed variant.
    probed: list[Workload]
    device: Device
    hardware: str
    placement: Placement
    # The largest, by encoder.
    checkpoint_bytes: dict[str, int]
    disk_bytes: int
    # From the trials that are finished.
    new_method: Callable[[Sequence[TrialRecord]], SearchMethod]
    budget: Budget | None
    # Why it has these encoders, if it chose them.
    explanation: list[str]

    @classmethod
    def make(
        cls,
        config: Config,
        splits: Splits,
        *,
        find: Callable[[ModelSettings], Pretrained],
        nodes: Nodes | None = None,
        format_1: bool = False,
        circumstances: Circumstances | None = None,
    ) -> Self:
        """For this machine, unless there are `nodes`. A sweep with a budget has `circumstances`."""
        silence_transformers()

        @cache
        def encoder(name: str) -> Pretrained:
            return find(config.encoder(name))

        workloads = make_workloads(config, splits, encoder, format_1=format_1)
        space, reruns = config.space, config.finalists.count * config.finalists.seeds
        fitting, budget = None, None
        if circumstances:
            fitting = Fitting(
                config, splits, circumstances, encoder=encoder, workloads=workloads, nodes=nodes
            )
            space = space.with_models(fitting.timings)
            # Until the placement is known.
            budget = fitting.budget(Placement(workers=1, threads=1), reruns)

        def new_method(finished: Sequence[TrialRecord] = ()) -> SearchMethod:
            method = config.search.new_method(space, config.seed, finished)
            if budget and circumstances:
                method.use_budget(budget, circumstances.earlier)
            return method

        def place(trials: int) -> Placement:
            return nodes.place(probe, trials) if nodes else probe.place(trials, config.cluster)

        largest = new_method().largest()
        probe = (
            nodes.measure(HardwareProbe.here, workloads, largest)
            if nodes
            else HardwareProbe.here(workloads, largest)
        )
        if fitting and config.search.needs_budget:
            placement = place(config.search.trials or MAX_POINTS)
            if placement.cores:
                placement = placement.for_trials(fitting.trials_at_once(placement.workers, placement.cores))
            budget = fitting.budget(placement, reruns)
            points, finalist_trials = new_method().likely_points(), reruns
        else:
            points = new_method().likely_points()
            finalist_trials = min(reruns, config.finalists.seeds * len(set(map(space.cell, points))))
            placement = place(max(len(points), finalist_trials))
            budget = fitting.budget(placement, 0) if fitting else None
        by_size = sorted(probe.footprints.items(), key=lambda item: item[1].checkpoint_bytes)
        checkpoint_bytes = {point.model: footprint.checkpoint_bytes for point, footprint in by_size}
        checkpoints = [checkpoint_bytes[point.model] for point in points]
        return cls(
            finalist_trials=finalist_trials,
            distinct_points=len(points if config.search.samples else distinct(config.space.grid())),
            disk_bytes=disk_bytes(checkpoints, config.checkpoints.keep, placement.workers)
            + finalist_trials * max(checkpoints),
            points=points,
            space_points=len(points) if config.search.samples else int(config.space.size),
            workloads=workloads,
            probed=[workloads(point) for point in probe.footprints],
            device=probe.device,
            hardware=f"a Ray cluster, with nodes like {probe.hardware}" if nodes else probe.hardware,
            placement=placement,
            checkpoint_bytes=checkpoint_bytes,
            new_method=new_method,
            budget=budget,
            explanation=fitting.explanation if fitting else [],
        )

    @property
    def revisions(self) -> dict[str, str]:
        return {each.encoder.name: each.encoder.revision for each in self.probed}

    @property
    def notes(self) -> list[str]:
        """What a user may not expect: a GPU that stays idle, and what is kept of a trained model."""
        notes = [f"Trials train on the CPU, because {self.device.gpu_problem}."] * bool(
            self.device.gpu_problem
        )
        for workload in self.probed:
            notes += describe_start(workload.task, workload.encoder, workload.trained_heads)
        return list(dict.fromkeys(notes))

    def estimate_seconds(self) -> float:
        return estimate_seconds(self.points, self.finalist_trials, self.workloads, self.placement)

    def may_take_hours(self) -> bool:
        """By its multiplications alone, on a slow CPU. Timing it would delay a short sweep."""
        weights = {
            each.encoder.name: EncoderSize.of(load_config(each.encoder.folder)).weights
            for each in self.probed
        }
        tokens = {
            each.encoder.name: sum(len(own.sequences.ids) for own in each.train) for each in self.probed
        }
        flops = sum(6 * weights[point.model] * tokens[point.model] * point.epochs for point in self.points)
        cores = self.placement.workers * self.placement.threads
        return not self.device.is_gpu and flops / (cores * _SLOW_CORE_FLOPS) > LONG_SECONDS


def estimate(location: Location, config: Config, splits: Splits) -> PlanResult:
    allowed = config.budget_seconds
    circumstances = None
    if allowed:
        circumstances = Circumstances.of(location, config, time.time() + allowed, len(splits["test"]), None)
    plan = Plan.make(config, splits, find=partial(find_base_model, location), circumstances=circumstances)
    for note in [*plan.notes, *plan.explanation]:
        _log.warning("%s", note)
    seconds = allowed if allowed and config.search.needs_budget else plan.estimate_seconds()
    if allowed and seconds > allowed:
        _log.warning("The whole sweep would take %s, and the budget will cut it short.", duration(seconds))
    return PlanResult(
        points=plan.space_points,
        distinct_points=plan.distinct_points,
        estimated_seconds=min(seconds, allowed or seconds),
        estimated_bytes=plan.disk_bytes,
        trials=len(plan.points),
        finalist_trials=plan.finalist_trials,
        workers=plan.placement.workers,
        device=plan.device.torch.type,
        space=config.space.to_json(),
        names=list(map(config.space.name, plan.points)) if config.search.method == "grid" else [],
    )
