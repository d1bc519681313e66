"""The Ray Tune trainable. Its process outlives a trial, and keeps the tokens and the pretrained weights."""

import gc
import os
from typing import Any

import ray
from ray import tune

from ..encoders.failures import is_cuda_error
from ..errors import first_line
from ..tracking import artifacts
from ..tracking.location import without_passwords
from ..tracking.retry import Retry

# The driver hears of a trial's progress this often at least, and can reach the worker only between steps.
_STEP_SECONDS = 5


class BrokenWorker(Exception):
    """This process can train no more. Tune replaces a worker whose step raises."""


class Worker(tune.Trainable):
    """Each step trains a while, until the driver calls `finish`; the step after that ends the trial."""

    def setup(self, config: dict[str, Any]) -> None:
        os.environ.update(ray.get(config["environment"]))
        # At the default threshold the collector takes a fifth of the time of importing transformers.
        gc.set_threshold(100_000)
        import torch

        from ..training.cache import WorkerCache

        # The moments of rarely seen words decay into denormal numbers, which a CPU handles slowly.
        torch.set_flush_denormal(True)
        self._cache = WorkerCache(threads=config["threads"])
        gc.freeze()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._cache.begin(
            new_config["point"], new_config["seed"], new_config["payload"].open, new_config["deadline"]
        )
        self._finishing = False
        return True

    def finish(self, checkpoint_uri: str | None, tracking_uri: str) -> None:
        self._finishing, self._checkpoint_uri, self._tracking_uri = True, checkpoint_uri, tracking_uri

    def hurry(self) -> None:
        self._cache.deadline = 0

    def step(self) -> dict[str, Any]:
        try:
            return self._end() if self._finishing else self._epoch()
        except Exception as error:
            return self._failure(error)

    def _failure(self, error: Exception) -> dict[str, Any]:
        import torch

        from ..encoders.device import gpu_problem
        from ..training.device import UnusableGpu

        message = f"{type(error).__name__}: {without_passwords(first_line(error))}"
        if isinstance(error, UnusableGpu):
            return {"done": True, "error": message, "stop_reason": str(error)}
        if is_cuda_error(message) or (torch.cuda.is_initialized() and gpu_problem()):
            raise BrokenWorker(message) from None
        # Reported, not raised: a new process takes seconds, and this one is sound.
        return {"done": True, "error": message}

    def _epoch(self) -> dict[str, Any]:
        epoch, trial = self._cache.train_for(_STEP_SECONDS), self._cache.trial
        if epoch is None:
            return {"progress": trial.progress}
        state = {"progress": trial.progress, "engine": trial.learner.describe()}
        return {"epoch": epoch, "is_best": epoch is trial.best, **state}

    def _end(self) -> dict[str, Any]:
        if self._checkpoint_uri:
            with artifacts.writing(self._checkpoint_uri, self._tracking_uri, Retry()) as folder:
                self._cache.trial.save_best(folder)
        return {"done": True, "saved": bool(self._checkpoint_uri)}
