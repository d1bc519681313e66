"""What a worker keeps from one trial to the next."""

import gc
import math
from collections.abc import Callable, Hashable

import torch

from ..encoders.failures import is_cuda_error, is_out_of_memory
from ..encoders.loading import silence_transformers
from ..errors import InputError, first_line
from .config import TrialConfig
from .learner import Learner
from .packed import can_slice
from .results import Epoch
from .trial import Trial
from .workload import Workload


class WorkerCache:
    """Holds one learner, and replaces it only for a trial that needs another."""

    trial: Trial

    def __init__(self, *, threads: int) -> None:
        silence_transformers()
        torch.set_num_threads(threads)
        self._learner: Learner | None = None
        self._holds: Hashable = None
        # Why the fast paths failed, for the variants that then trained without them.
        self._fallbacks: dict[TrialConfig, str] = {}

    def begin(
        self, config: TrialConfig, seed: int, get_workload: Callable[[], Workload], deadline: float = math.inf
    ) -> None:
        """The next call of `train_for` starts this trial."""
        self.deadline = deadline
        self._config, self._seed, self._get_workload = config, seed, get_workload
        self._plain = self._fallbacks.get(config.model_variant)
        vars(self).pop("trial", None)

    def train_for(self, seconds: float = math.inf) -> Epoch | None:
        """As the trial's own. If a fast path raises, the trial starts again in plain PyTorch."""
        try:
            return self._train_for(seconds)
        except Exception as error:
            cause = f"{type(error).__name__}: {first_line(error)}"
            is_plain = self._plain or self._config.engine == "standard"
            if is_plain or isinstance(error, InputError) or is_out_of_memory(cause) or is_cuda_error(cause):
                raise
        self.begin(self._config, self._seed, self._get_workload, self.deadline)
        self._plain = f"the packed engine raised {cause}"
        epoch = self._train_for(seconds)
        self._fallbacks[self._config.model_variant] = self._plain
        return epoch

    def _train_for(self, seconds: float) -> Epoch | None:
        if not hasattr(self, "trial"):
            wanted = (self._config.model_variant, can_slice(self._config), self._plain)
            if self._learner is None or self._holds != wanted:
                self._learner = None
                gc.collect()
                self._learner = Learner(self._get_workload(), self._config, plain=self._plain)
                self._holds = wanted
            self.trial = Trial(self._learner, self._config, self._seed)
        self.trial.deadline = self.deadline
        return self.trial.train_for(seconds)
