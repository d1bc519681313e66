"""Knowledge distillation: a student encoder learns a teacher's class probabilities for each candidate."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..corpus.document import Document
from ..encoders.loading import load_config
from ..encoders.packing import Batch
from ..errors import RunError
from ..tasks.task import IGNORE, Component, Examples
from .config import TrialConfig
from .learner import Learner
from .results import Epoch
from .trial import Trial, epoch_batches
from .workload import Workload

# From a component's number and documents, to its candidates and their class probabilities.
Teacher = Callable[[int, Sequence[Document]], tuple[Examples, Any]]

_BATCH_SIZE = 16
_STEPS, _EPOCHS = 3000, (3, 30)
# Adam's best rate falls about as a network's width grows.
_LR_TIMES_WIDTH = 0.1
_TEXTS_A_CALL = 256
_SECONDS_A_LINE = 15

_log = logging.getLogger(__name__)


def distil(
    teacher: Teacher,
    workload: Workload,
    labelled: Sequence[Document],
    unlabelled: Sequence[Document],
    folder: Path,
    *,
    epochs: int | None = None,
    lr: float | None = None,
    seed: int = 0,
) -> tuple[TrialConfig, Epoch]:
    """Train the workload's encoder, and save the epoch that validation likes best in `folder`."""
    examples, targets = soft_targets(teacher, workload, labelled, unlabelled)
    workload = replace(workload, train=examples)
    config = TrialConfig(
        model=workload.encoder.name,
        lr=lr or _LR_TIMES_WIDTH / load_config(workload.encoder.folder).hidden_size,
        batch_size=_BATCH_SIZE,
        max_length=workload.max_length,
    )
    enough = math.ceil(_STEPS / len(epoch_batches(workload, config, seed, 1)))
    config = replace(config, epochs=epochs or min(max(enough, _EPOCHS[0]), _EPOCHS[1]))
    trial = Trial(_Student(workload, config, targets), config, seed)
    for _ in range(config.epochs):
        epoch = trial.train_epoch()
        if epoch.diverged:
            break
        _log.info(
            "Student, epoch %d of %d: validation F1 %.4f.", epoch.number, config.epochs, epoch.scores.f1
        )
    if trial.best is None:
        raise RunError(f"the student diverged at a learning rate of {config.lr:g}; lower compress.lr")
    trial.save_best(folder)
    return config, trial.best


def soft_targets(
    teacher: Teacher, workload: Workload, labelled: Sequence[Document], unlabelled: Sequence[Document]
) -> tuple[list[Examples], list[np.ndarray]]:
    """For each component, the student's examples and a row of probabilities for each row of its logits.

    Candidates do not depend on the tokenizer, so the teacher's line up with the student's. A later component
    sees the unlabelled texts with what the teacher has found in them so far, such as their entities.
    """
    tokenizer = workload.task.tokenizer(workload.encoder.folder, workload.max_length)
    all_examples, all_rows = [], []
    for number, component in enumerate(workload.task.components):
        gold = component.training_examples(labelled)
        documents = [*gold, *unlabelled]
        probabilities, found = _ask(teacher, number, component, documents)
        examples = component.encode(documents, tokenizer)
        candidates = np.arange(len(probabilities)) if examples.scored is None else examples.scored
        rows = probabilities[candidates]
        # Where there is a label, it counts as much as the teacher.
        known = np.flatnonzero((candidates < examples.bounds[len(gold)]) & (examples.targets != IGNORE))
        rows[known, examples.targets[known]] += 1
        rows[known] /= 2
        all_examples.append(replace(examples, targets=rows.argmax(-1)))
        all_rows.append(rows)
        unlabelled = [
            replace(after, group=before.group)
            for before, after in zip(unlabelled, found[len(gold) :], strict=True)
        ]
    return all_examples, all_rows


def _ask(
    teacher: Teacher, number: int, component: Component, documents: Sequence[Document]
) -> tuple[np.ndarray, list[Document]]:
    tables, found, reported = [], [], time.monotonic()
    for part in batched(documents, _TEXTS_A_CALL):
        examples, probabilities = teacher(number, part)
        tables.append(np.asarray(probabilities))
        found += component.decode(part, examples, probabilities)
        if time.monotonic() - reported > _SECONDS_A_LINE:
            _log.info("The teacher has read %s of %s texts.", f"{len(found):,}", f"{len(documents):,}")
            reported = time.monotonic()
    return np.concatenate(tables), found


class _Student(Learner):
    def __init__(self, workload: Workload, config: TrialConfig, targets: Sequence[np.ndarray]) -> None:
        super().__init__(workload, config)
        # Filler rows have output -1, which reads a last row of zeros.
        self._soft = [
            torch.from_numpy(np.pad(each, ((0, 1), (0, 0)))).to(self.device.torch) for each in targets
        ]

    def loss(self, batch: Batch, component: int) -> Tensor:
        soft = self._soft[component][batch.outputs]

        def cross_entropy(logits: Tensor, _: Tensor) -> Tensor:
            return -(soft * logits.log_softmax(-1)).sum() / soft.sum().clamp(min=1)

        criterion: Any = cross_entropy
        with self.device.autocast():
            logits, hard = self.networks[component](batch), self._targets[component][batch.outputs]
            return self.workload.components[component].loss(logits, hard, criterion)
