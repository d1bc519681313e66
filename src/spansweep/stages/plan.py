"""What a sweep will run and take, worked out before it starts."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import torch

from ..cluster.cost import disk_bytes, estimate_seconds
from ..cluster.hardware import HardwareProbe
from ..cluster.nodes import Nodes
from ..cluster.placement import Placement
from ..config.schema import Config
from ..corpus.segmenter import STANDARD, Segmenter
from ..corpus.splits import AUXILIARY, Splits, sample, text_hashes, unseen
from ..encoders.loading import Pretrained, silence_transformers
from ..encoders.settings import ModelSettings
from ..errors import InputError
from ..results import PlanResult
from ..search.space import distinct
from ..selection.base_models import find_base_model
from ..tasks.auxiliary import auxiliary_components
from ..tasks.task import task_class
from ..tasks.warm_start import describe_start
from ..tracking.location import Location
from ..training.config import TrialConfig
from ..training.device import Device
from ..training.workload import Workload, Workloads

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

    @classmethod
    def make(
        cls,
        config: Config,
        splits: Splits,
        *,
        find: Callable[[ModelSettings], Pretrained],
        nodes: Nodes | None = None,
        format_1: bool = False,
    ) -> Self:
        """For this machine, unless there are `nodes`. A sweep of `format_1` goes on training as it began."""
        silence_transformers()
        settings = config.train
        if config.cluster.gpus == 0:
            if settings.device == "cuda":
                raise InputError("train.device=cuda, but cluster.gpus=0")
            settings = replace(settings, device="cpu")
        encoders = {encoder.name: find(encoder) for encoder in config.encoders}
        # Its labels come from all of train, so that every variant answers in the same classes.
        segmenter = STANDARD if format_1 else Segmenter.fit(splits["train"])
        task = task_class(config.task.name).for_documents(
            splits["train"], config.measure.symmetric, segmenter
        )
        if format_1:
            task = task.as_in_format_1()
        validation = (
            splits["validation"] if format_1 else unseen(splits["validation"], text_hashes(splits["train"]))
        )

        @cache
        def build(variant: TrialConfig) -> Workload:
            train = sample(splits["train"], variant.fraction) if variant.fraction else splits["train"]
            workload = Workload.build(
                replace(task, **dict(variant.task_settings)),
                encoders[variant.model],
                settings,
                variant.max_length,
                train,
                validation,
                auxiliary_components(config.task.auxiliaries, train, splits.get(AUXILIARY, [])),
                variant.mention_swap,
            )
            return replace(workload, trained_heads={}) if format_1 else workload

        def workloads(point: TrialConfig) -> Workload:
            return build(point.variant)

        space = config.space
        points = config.search.new_method(space, config.seed).likely_points()
        finalist_trials = config.finalists.seeds * min(
            config.finalists.count, len(set(map(space.cell, points)))
        )
        probe = (nodes.probe if nodes else HardwareProbe.here)(workloads, space.largest())
        trials = max(len(points), finalist_trials)
        placement = nodes.place(probe, trials) if nodes else probe.place(trials, config.cluster)
        by_size = sorted(probe.footprints.items(), key=lambda item: item[1].checkpoint_bytes)
        checkpoint_bytes = {point.model: footprint.checkpoint_bytes for point, footprint in by_size}
        checkpoints = [checkpoint_bytes[point.model] for point in points]
        return cls(
            finalist_trials=finalist_trials,
            distinct_points=len(points if config.search.trials else distinct(config.space.grid())),
            disk_bytes=disk_bytes(checkpoints, config.checkpoints.keep, placement.workers)
            + finalist_trials * max(checkpoints),
            points=points,
            space_points=len(points) if config.search.trials else int(config.space.size),
            workloads=workloads,
            probed=[workloads(point) for point in probe.footprints],
            device=probe.device,
            hardware=f"a Ray cluster, with nodes like {probe.hardware}" if nodes else probe.hardware,
            placement=placement,
            checkpoint_bytes=checkpoint_bytes,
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


def estimate(location: Location, config: Config, splits: Splits) -> PlanResult:
    plan = Plan.make(config, splits, find=partial(find_base_model, location))
    for note in plan.notes:
        _log.warning("%s", note)
    # Timing trains a few steps in this process, on a worker's share of the cores and from a trial's seed.
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() * plan.device.is_gpu)):
            seconds = estimate_seconds(plan.points, plan.finalist_trials, plan.workloads, plan.placement)
    finally:
        torch.set_num_threads(threads)
    return PlanResult(
        points=plan.space_points,
        distinct_points=plan.distinct_points,
        estimated_seconds=seconds,
        estimated_bytes=plan.disk_bytes,
        trials=len(plan.points),
        finalist_trials=plan.finalist_trials,
        workers=plan.placement.workers,
        device=plan.device.torch.type,
        space=config.space.to_json(),
        names=list(map(config.space.name, plan.points)) if config.search.method == "grid" else [],
    )
