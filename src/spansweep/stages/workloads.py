"""A dataset's splits to the tokens that each variant of a sweep trains on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from ..config.schema import Config
from ..corpus.segmenter import STANDARD, Segmenter
from ..corpus.splits import AUXILIARY, Splits, sample, text_hashes, unseen
from ..encoders.loading import Pretrained
from ..errors import InputError
from ..tasks.auxiliary import auxiliary_components
from ..tasks.task import task_class
from ..training.config import TrialConfig
from ..training.workload import Workload, Workloads


def make_workloads(
    config: Config, splits: Splits, encoder: Callable[[str], Pretrained], *, format_1: bool
) -> Workloads:
    """Each is built when it is first needed. A sweep of `format_1` goes on training as it began."""
    settings = config.train
    if config.cluster.gpus == 0:
        if settings.device == "cuda":
            raise InputError("train.device=cuda, but cluster.gpus=0")
        settings = replace(settings, device="cpu")
    # Its labels come from all of train, so that every variant answers in the same classes.
    segmenter = STANDARD if format_1 else Segmenter.fit(splits["train"])
    task = task_class(config.task.name).for_documents(splits["train"], config.measure.symmetric, segmenter)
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
            encoder(variant.model),
            settings,
            variant.max_length,
            train,
            validation,
            auxiliary_components(config.task.auxiliaries, train, splits.get(AUXILIARY, [])),
            variant.mention_swap,
        )
        return replace(workload, trained_heads={}) if format_1 else workload

    return lambda point: build(point.variant)
