"""The training loop, which is the same for both engines."""

import math
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..encoders.packing import pack
from .config import TrialConfig
from .learner import Learner
from .results import Epoch
from .workload import Workload

_AUXILIARY_WEIGHT = 0.5
# The first steps build kernels and graphs, so their pace says little of the rest.
_UNTIMED_SHARE = 0.15


class Trial:
    """Trains one configuration. It owns the learner until the next trial begins.

    A trial that would train past its `deadline`, a time as `time.time` gives it, passes through the rest of
    its schedule in fewer steps. So its learning rate has still fallen when it ends.
    """

    def __init__(self, learner: Learner, config: TrialConfig, seed: int, deadline: float = math.inf) -> None:
        self.learner, self.config, self.seed, self.deadline = learner, config, seed, deadline
        self.best: Epoch | None = None
        self._started = time.perf_counter()
        self._epoch, self._train_seconds, self._tokens = 0, 0.0, 0
        self._batches: deque[tuple[int, np.ndarray]] = deque()
        self._own_components = len(learner.workload.task.components)
        self._steps = count_steps(learner.workload, config)
        # The steps that were taken, and the place in the schedule. Only a deadline parts them.
        self._taken, self._step = 0, 0.0
        learner.device.reset_peak_memory()
        learner.reset(config, seed)
        self._first_step = time.time()

    @property
    def progress(self) -> float:
        return min(1, self._step / self._steps)

    def train_epoch(self) -> Epoch:
        """Train up to the next epoch that is validated, and validate it."""
        epoch = self.train_for(math.inf)
        assert epoch
        return epoch

    def train_for(self, seconds: float) -> Epoch | None:
        """Like `train_epoch`, but it pauses and gives None once this time has passed."""
        started = time.perf_counter()
        self.learner.model.train()
        while time.perf_counter() - started < seconds:
            if not self._batches:
                self._epoch += 1
                self._batches += epoch_batches(self.learner.workload, self.config, self.seed, self._epoch)
                self._losses: list[list[Tensor]] = [[] for _ in self.learner.networks]
            component, members = self._batches.popleft()
            self._losses[component].append(self.update(members, component))
            is_cut = self._taken < self._steps <= self._step
            if is_cut or (not self._batches and self.config.is_validated(self._epoch)):
                loss = sum(
                    float(torch.stack(own).mean()) for own in self._losses[: self._own_components] if own
                )
                self._train_seconds += time.perf_counter() - started
                return self._validate(loss, self._taken / self._steps if is_cut else None)
        self._train_seconds += time.perf_counter() - started
        return None

    def _validate(self, train_loss: float, shortened_to: float | None) -> Epoch:
        val_loss, scores = self.learner.validate()
        epoch = Epoch(
            number=self._epoch,
            train_loss=train_loss,
            val_loss=val_loss,
            scores=scores,
            tokens=self._tokens,
            train_seconds=self._train_seconds,
            seconds=time.perf_counter() - self._started,
            peak_memory_bytes=self.learner.device.peak_memory_bytes(),
            shortened_to=shortened_to,
        )
        if not epoch.diverged and (self.best is None or epoch.beats(self.best)):
            self.best, self._best_weights = epoch, self.learner.engine.snapshot()
        return epoch

    def update(self, members: np.ndarray, component: int = 0) -> Tensor:
        """Learn from one batch of a component's sequences. Gives its loss without waiting for the device."""
        engine, sequences = self.learner.engine, self.learner.workload.train[component].sequences
        loss = engine.backward(pack(sequences, members, self.learner.device.torch), component)
        weight = 1 if component < self._own_components else _auxiliary_weight(self.config)
        engine.step(self.config.learning_rate(self._step, self._steps), weight)
        self._taken += 1
        self._step += 1 if self.deadline == math.inf else self._stride()
        self._tokens += int(sequences.lengths[members].sum())
        return loss

    def _stride(self) -> float:
        """How far a step must move in the schedule, to end by the deadline at the pace so far."""
        now = time.time()
        spent, left = now - self._first_step, self.deadline - now
        if spent < _UNTIMED_SHARE * left:
            return 1
        return max(1, (self._steps - self._step) / max(1, 1 + left * self._taken / spent))

    def save_best(self, folder: Path) -> None:
        """Write the best epoch's checkpoint. Training cannot go on afterwards."""
        self.learner.engine.restore(self._best_weights)
        self.learner.save(folder)


def shuffled_batches(count: int, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """The members of an epoch's batches. Every point of a sweep sees the same order."""
    order = np.random.default_rng([seed, epoch]).permutation(count)
    return np.split(order, range(batch_size, count, batch_size))


def epoch_batches(
    workload: Workload, config: TrialConfig, seed: int, epoch: int
) -> list[tuple[int, np.ndarray]]:
    """Each batch belongs to one component, and the components' batches are mixed.

    An auxiliary component has at most as many batches as the task, so that a large corpus cannot take over.
    """
    own = len(workload.task.components)
    sequences = [workload.epoch_sequences(number, epoch) for number in range(len(workload.train))]
    shuffled = [
        [each.start + members for members in shuffled_batches(len(each), config.batch_size, seed, epoch)]
        for each in sequences
    ]
    most = sum(map(len, shuffled[:own])) if _auxiliary_weight(config) else 0
    batches = [
        (n, members) for n, each in enumerate(shuffled) for members in each[: most if n >= own else None]
    ]
    if batches[0][0] == batches[-1][0]:
        return batches
    return [batches[i] for i in np.random.default_rng([seed, epoch, 1]).permutation(len(batches))]


def count_steps(workload: Workload, config: TrialConfig) -> int:
    """Those of a whole trial. Versions of the texts may differ in their number of windows."""
    cycle = min(config.epochs, len(workload.versions[0]))
    return sum(
        len(range(first, config.epochs, cycle)) * len(epoch_batches(workload, config, 0, first + 1))
        for first in range(cycle)
    )


def _auxiliary_weight(config: TrialConfig) -> float:
    return _AUXILIARY_WEIGHT if config.auxiliary_weight is None else config.auxiliary_weight
