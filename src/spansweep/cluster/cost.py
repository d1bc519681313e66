"""What a sweep will take, in memory and disk."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from ..encoders.loading import max_tokens
from ..errors import InputError
from ..training.config import TrialConfig
from ..training.device import Device
from ..training.learner import Learner, load_networks
from ..training.parameters import freeze
from ..training.trial import Trial
from ..training.workload import Workload


@dataclass(frozen=True, kw_only=True)
class Footprint:
    checkpoint_bytes: int
    trial_bytes: int

    @classmethod
    def of(cls, workload: Workload, config: TrialConfig) -> Self:
        """Loads the model, so that one which cannot train is refused before any trial starts."""
        networks = load_networks(workload)
        model: Any = networks[0].pretrained
        freeze(model.base_model, config)
        length, limit = workload.max_length, max_tokens(model)
        if limit is not None and length > limit:
            raise InputError(
                f"train.max_length={length}, but {workload.encoder.name} takes at most {limit} tokens"
            )
        weights = 4 * sum(parameter.numel() for parameter in nn.ModuleList(networks).parameters())
        # The tokenizer and the configuration take the rest.
        checkpoint_bytes = weights + 4_000_000
        if Device.choose(workload.settings).is_gpu:
            return cls(checkpoint_bytes=checkpoint_bytes, trial_bytes=_measured_gpu_bytes(workload, config))
        components = [examples.sequences.lengths for examples in workload.train]
        tokens = 1.5 * max(min(config.batch_size, len(lengths)) * lengths.mean() for lengths in components)
        # A layer keeps about 24 vectors a token for the backward pass.
        activations = 4 * 24 * tokens * model.config.hidden_size * model.config.num_hidden_layers
        # The weights, their first and best copies, two of gradients and two moments.
        return cls(checkpoint_bytes=checkpoint_bytes, trial_bytes=int(7 * weights + activations))


def _measured_gpu_bytes(workload: Workload, config: TrialConfig) -> int:
    """The GPU memory of a step on the longest sequences, and of a validation."""
    try:
        whole = replace(config, lr=1e-5, freeze_layers=0, freeze_embeddings=False, lora_rank=0)
        learner = Learner(workload, whole)
        trial = Trial(learner, whole, seed=0)
        learner.model.train()
        for component, examples in enumerate(workload.train):
            trial.update(np.argsort(examples.sequences.lengths)[-config.batch_size :], component)
        learner.validate()
        # Graphs keep their own copy of a step's memory, and each process has a CUDA context.
        return 2 * torch.cuda.max_memory_reserved() + 1_000_000_000
    except torch.OutOfMemoryError:
        return torch.cuda.mem_get_info()[1]


def free_gpu_bytes() -> int:
    """On the fullest GPU, once this process has let go of what it measured with."""
    gc.collect()
    torch.cuda.empty_cache()
    return min(torch.cuda.mem_get_info(index)[0] for index in range(torch.cuda.device_count()))


def disk_bytes(checkpoints: Sequence[int], keep: int | None, workers: int) -> int:
    """The most that a sweep holds at once: those kept, those being written, and the registered copy."""
    largest = sorted(checkpoints, reverse=True)
    return sum(largest[: keep + workers] if keep else largest) + sum(largest[:1])
