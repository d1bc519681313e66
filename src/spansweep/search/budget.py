"""How long trials take on this hardware, and whether there is time for one more."""

import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..errors import InputError
from ..tracking.records import TrialRecord
from ..training.config import TrialConfig
from ..training.recipe import STEP_TOKENS, EncoderSize

_UNITS = ("h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
_DURATION = re.compile("".join(rf"(?:(\d+(?:\.\d+)?)(?:{unit}))?" for unit in _UNITS))
# Loading torch, starting Ray, selecting and registering take about this long with no training at all.
_LEAST_SECONDS = 30
_MOST_SECONDS = 30 * 24 * 3600
# Twice the threads are this power of 2 times as fast.
_THREAD_SCALING = 0.8
# Tune's and MLflow's work for each result.
_REPORT_SECONDS = 0.03


def parse_budget(text: str) -> float:
    """The seconds in a text such as `10m`, `90 s` or `1h30m`."""
    match = _DURATION.fullmatch("".join(text.lower().split()))
    if not match:
        raise InputError(f"budget={text} is not a time; write it with units, as in 90s, 10m or 1h30m")
    seconds = sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))
    if seconds < _LEAST_SECONDS:
        raise InputError(
            f"budget={text} is too small for anything; it takes {_LEAST_SECONDS}s to start and end"
        )
    if seconds > _MOST_SECONDS:
        raise InputError(f"budget={text} is more than 30 days")
    return seconds


@dataclass(frozen=True, kw_only=True)
class Timing:
    """A few real steps of one encoder on one set of tokens, scaled up to an epoch and to a validation."""

    size: EncoderSize
    is_gpu: bool
    threads: int
    # Of an epoch, on this share of the training texts.
    fraction: float
    tokens: float
    sequences: float
    # By batch size.
    epoch_seconds: Mapping[int, float]
    validation_seconds: float

    def epoch(self, point: TrialConfig) -> float:
        timed = min(self.epoch_seconds, key=lambda size: abs(math.log(size / point.batch_size)))
        share = (point.fraction or 1) / self.fraction
        return share * self.epoch_seconds[timed] * self._cost(point.batch_size) / self._cost(timed)

    def trial(self, point: TrialConfig) -> float:
        validations = min(point.validations or point.epochs, point.epochs)
        return point.epochs * self.epoch(point) + validations * (self.validation_seconds + _REPORT_SECONDS)

    def on(self, threads: int) -> Self:
        factor = 1 if self.is_gpu else (self.threads / threads) ** _THREAD_SCALING
        return replace(self.slower(factor), threads=threads)

    def of_encoder(self, size: EncoderSize) -> Self:
        """A guess for another encoder. A GPU's time goes with the kernels, and a CPU's with the work."""
        factor = size.layers / self.size.layers if self.is_gpu else (size.weights / self.size.weights) ** 0.85
        return replace(self.slower(factor), size=size)

    def slower(self, factor: float) -> Self:
        epochs = {size: factor * seconds for size, seconds in self.epoch_seconds.items()}
        return replace(self, epoch_seconds=epochs, validation_seconds=factor * self.validation_seconds)

    def _cost(self, batch_size: int) -> float:
        return self.tokens + STEP_TOKENS * self.sequences / batch_size


class Budget:
    """The time that is left for trials. `end` is when the last must have ended, as `time.time` gives it."""

    def __init__(
        self,
        end: float,
        timings: Mapping[str, Timing],
        *,
        workers: int,
        reruns: int = 0,
        ready: float = 0,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`timings` are by encoder. `reruns` is the number of finalists' trials that follow the search.

        `ready` is when the workers will have started.
        """
        self._ready = ready
        self.end, self.timings, self.workers, self._clock = end, dict(timings), workers, clock
        self.rerun_rounds = math.ceil(reruns / workers)

    @property
    def left(self) -> float:
        return self.end - max(self._clock(), self._ready)

    def seconds(self, point: TrialConfig) -> float:
        return self.timings[point.model].trial(point)

    def training_deadline(self, point: TrialConfig) -> float:
        """When a trial must take its last step, to be validated in time."""
        return self.end - 1.2 * self.timings[point.model].validation_seconds

    def observe(self, record: TrialRecord) -> None:
        """Correct the encoder's timing by a whole trial's, which a few steps can only guess."""
        self._ready = 0
        if record.outcome == "completed" and record.epochs and not record.epochs[-1].shortened_to:
            factor = record.seconds / self.seconds(record.point)
            self.timings[record.point.model] = self.timings[record.point.model].slower(factor)
