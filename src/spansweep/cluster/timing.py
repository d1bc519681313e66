"""Time a few real steps, to tell how long trials and predictions will take."""

import gc
import math
import statistics
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ..encoders.loading import silence_transformers
from ..search.budget import Timing
from ..serving.latency import median_latency_ms
from ..tasks.inference import forward, infer, inference_batches
from ..training.config import TrialConfig
from ..training.learner import Learner
from ..training.recipe import EncoderSize
from ..training.trial import Trial, epoch_batches
from ..training.workload import Workload, Workloads
from .placement import Placement

# Imports, Ray and the workers' start.
_START_SECONDS = 10
_TIMING_SECONDS = 0.75


def estimate_seconds(
    points: Sequence[TrialConfig], reruns: int, workloads: Workloads, placement: Placement
) -> float:
    """Times each model at each batch size, on one worker's share of the machine."""
    trials: list[float] = []
    for variant in dict.fromkeys(point.model_variant for point in points):
        own = [point for point in points if point.model_variant == variant]
        timing = time_steps(workloads, [variant], placement.threads, {point.batch_size for point in own})
        trials += map(timing.trial, own)
    # Trials that share a GPU take turns on it.
    at_once = (placement.alone if placement.gpus else placement).workers
    rounds = math.ceil(len(trials) / at_once) + math.ceil(reruns / at_once)
    return _START_SECONDS + rounds * statistics.mean(trials)


def time_steps(
    workloads: Workloads, points: Sequence[TrialConfig], threads: int, batch_sizes: Collection[int] = ()
) -> Timing:
    """Of the one point's model, at its own batch size unless others are given."""
    (point,), workload = points, workloads(points[0])
    with _as_a_worker(threads):
        learner = Learner(workload, point)
        sequences = [workload.epoch_sequences(number, 1) for number in range(len(workload.train))]
        return Timing(
            size=EncoderSize.of(learner.networks[0].pretrained.config),
            is_gpu=learner.device.is_gpu,
            threads=threads,
            fraction=point.fraction or 1,
            tokens=sum(
                int(e.sequences.bounds[own.stop]) for e, own in zip(workload.train, sequences, strict=True)
            ),
            sequences=sum(map(len, sequences)),
            epoch_seconds={
                size: _epoch_seconds(learner, replace(point, lr=1e-5, batch_size=size))
                for size in batch_sizes or [point.batch_size]
            },
            validation_seconds=_validation_seconds(learner),
        )


def latency_ms(workload: Workload, point: TrialConfig) -> float:
    """What the gate would measure here. Later components start from the gold labels."""
    with _as_a_worker(torch.get_num_threads()):
        learner = Learner(workload, point)
        tokenizer = workload.task.tokenizer(workload.encoder.folder, workload.max_length)

        def predict(documents: Any) -> Any:
            for component, network in zip(workload.task.components, learner.networks, strict=False):
                yield component.decode(documents, *forward(component, network, tokenizer, documents))

        return median_latency_ms(predict, workload.gold)


@contextmanager
def _as_a_worker(threads: int) -> Iterator[None]:
    """Timing trains in this process, whose threads and random numbers are the caller's."""
    silence_transformers()
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized())):
            yield
    finally:
        torch.set_num_threads(before)
        # An engine refers to its learner, so only the collector frees a model that was timed earlier.
        gc.collect()


def _epoch_seconds(learner: Learner, point: TrialConfig) -> float:
    trial = Trial(learner, point, seed=0)
    learner.model.train()
    batches = epoch_batches(learner.workload, point, seed=0, epoch=1)
    tokens = [
        int(learner.workload.train[component].sequences.lengths[members].sum())
        for component, members in batches
    ]
    seconds: list[float] = []
    for component, members in batches:
        # A shape's first step builds its kernels and its second a CUDA graph, which a worker does only once.
        for _ in range(1 + learner.device.is_gpu):
            float(trial.update(members, component))
        seconds.append(_seconds(lambda: float(trial.update(members, component))))  # noqa: B023
        if sum(seconds) > _TIMING_SECONDS:
            break
    return sum(seconds) * sum(tokens) / sum(tokens[: len(seconds)])


def _validation_seconds(learner: Learner) -> float:
    total = 0.0
    for component, examples in enumerate(learner.workload.validation):
        batches = list(inference_batches(examples.sequences, learner.device.torch))
        seconds, tokens = 0.0, 0
        # They are in order of length, and the middle one is the most usual.
        for batch in batches[len(batches) // 2 :: -max(1, len(batches) // 4)]:
            run = partial(infer, learner.networks[component], [batch], len(examples.targets))
            with learner.device.autocast():
                first = _seconds(run)
                seconds += first if first > _TIMING_SECONDS else _seconds(run)
            tokens += batch.shape.tokens
            if seconds > _TIMING_SECONDS:
                break
        # A later component runs twice: from the gold labels, and from the predicted ones.
        total += (2 if component else 1) * seconds * len(examples.sequences.ids) / max(1, tokens)
    return total


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
