"""Fit a sweep to its budget: which encoders there is time for, and when its trials must end."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from ..cluster.nodes import Nodes
from ..cluster.placement import MOST_THREADS, Placement, usable_cores
from ..cluster.timing import latency_ms, time_steps
from ..config.schema import Config
from ..corpus.splits import Splits
from ..encoders.loading import Pretrained, load_config
from ..encoders.settings import ModelSettings
from ..errors import InputError
from ..search.auto import LEAST_TRIALS, first_point
from ..search.budget import Budget, Timing
from ..search.encoders import Candidates, candidates_for
from ..selection.base_models import find_base_model
from ..setting import format_value
from ..tracking.location import Location
from ..tracking.records import ranked
from ..tracking.registry import find_version
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun
from ..training.config import TrialConfig
from ..training.recipe import BASE_WEIGHTS, EncoderSize
from ..training.workload import Workloads
from ..wording import duration

# Ray and its workers start in about this time.
START_SECONDS = 12
# Ending Ray, registering and writing the report; and saving, copying and loading a base encoder.
_END_SECONDS, _BASE_FILE_SECONDS = 10, 10
_EXPORT_FILES = 6
_MARGIN = 1.2
# Trained on fewer sequences than this, an encoder loses to the next smaller one in the same time.
_LEAST_SEQUENCES = 800
# The first trials of rivals may take this share of the time, and one download this share.
_RIVALS_SHARE, _DOWNLOAD_SHARE = 0.25, 0.25
# What a laptop's CPU does, for a submitter whose speed the cluster cannot measure.
_ASSUMED_FLOPS = 50e9
_EARLIER_POINTS = 3

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What a budget depends on beside the trials. Of the test split, only its size is known."""

    deadline: float
    test_texts: int
    champion: EncoderSize | None = None
    # Then the gate scores both models on the champion's own test texts too.
    champion_has_other_data: bool = False
    # The best points of `search.start_from`.
    earlier: tuple[TrialConfig, ...] = ()

    @classmethod
    def of(
        cls, location: Location, config: Config, deadline: float, test_texts: int, dataset_id: str | None
    ) -> Self:
        found = cls(deadline=deadline, test_texts=test_texts)
        sweep_id = config.search.start_from
        try:
            location.require_readable(may_be_missing=False)
            uri = f"models:/{location.model_name(config.registry.name, config.task.name)}@champion"
            model, number = find_version(Store(location), uri)
            champion = model.version(number)
            sweep_id = champion.sweep_id if sweep_id == "champion" else sweep_id
            size = EncoderSize.of(load_config(find_base_model(location, ModelSettings(name=uri)).folder))
            found = replace(found, champion=size, champion_has_other_data=champion.dataset_id != dataset_id)
        except InputError:
            pass
        if sweep_id == "champion":
            # The first run of a scheduled retrain has none yet.
            _log.warning("There is no champion for search.start_from, so the search starts afresh.")
        elif sweep_id:
            trials = ranked(each for each in SweepRun(Store(location), sweep_id).trials() if each.f1)
            points = dict.fromkeys(each.point for each in trials if each.outcome == "completed")
            if not points:
                raise InputError(f"search.start_from: sweep {sweep_id} has no completed trial that learned")
            found = replace(found, earlier=tuple(points)[:_EARLIER_POINTS])
        return found


class Fitting:
    """Times encoders, on a node that will train if there are `nodes`."""

    def __init__(
        self,
        config: Config,
        splits: Splits,
        circumstances: Circumstances,
        *,
        encoder: Callable[[str], Pretrained],
        workloads: Workloads,
        nodes: Nodes | None,
    ) -> None:
        self._config, self._splits, self._circumstances = config, splits, circumstances
        self._encoder, self._workloads, self._nodes = encoder, workloads, nodes
        self._cores = min(config.cluster.workers or MOST_THREADS, usable_cores())
        self.timings: dict[str, Timing] = {}
        self.explanation: list[str] = []
        if config.space.picks_encoder:
            self._choose(candidates_for(splits["train"]))
        else:
            self.timings = {name: self._time(name) for name in config.space.values("model")}
        quickest = min(self.timings.values(), key=lambda timing: timing.validation_seconds)
        if (missing := quickest.validation_seconds - self.training_seconds(quickest)) > 0:
            assert config.budget_seconds
            raise InputError(
                f"budget={config.budget} leaves no time to train: starting, scoring and registering take "
                f"{duration(config.budget_seconds + missing)} here. Give more time, or fewer texts to score"
            )

    @property
    def end(self) -> float:
        """When the last trial must have ended."""
        return self._circumstances.deadline - max(map(self._finishing_seconds, self.timings.values()))

    def budget(self, placement: Placement, reruns: int) -> Budget:
        # Trials that share a GPU take turns on it.
        sharing = placement.workers / placement.alone.workers if placement.gpus else 1
        timings = {name: each.on(placement.threads).slower(sharing) for name, each in self.timings.items()}
        ready = time.time() + START_SECONDS
        return Budget(self.end, timings, workers=placement.workers, reruns=reruns, ready=ready)

    def training_seconds(self, timing: Timing) -> float:
        """From now on, for trials of this encoder."""
        return self._circumstances.deadline - time.time() - START_SECONDS - self._finishing_seconds(timing)

    def trials_at_once(self, most: int, cores: int) -> int:
        """On a CPU, fewer trials get more threads each, so that the first can reach their usual length."""
        name, timing = next(iter(self.timings.items()))
        point, fewest = self._first(name, timing), max(1, cores // MOST_THREADS)
        for workers in range(most, fewest, -1):
            seconds = timing.on(min(MOST_THREADS, max(1, cores // workers))).trial(point)
            if LEAST_TRIALS * seconds <= self.training_seconds(timing):
                return workers
        return min(most, fewest)

    def _finishing_seconds(self, timing: Timing) -> float:
        """`select` scores validation and test, `promote` validation again, and the gate both models."""
        known = self._circumstances
        test = known.test_texts / len(self._splits["validation"])
        own, champions = 2 + test, 0.0
        if known.champion:
            gate = test * (1 + known.champion_has_other_data)
            own, champions = own + gate, 1 + gate
        if self._config.gate.precision:
            own += test
        # `compress` writes several copies, and scores the champion and, in half the time, its copy.
        files = 1 + _EXPORT_FILES * self._config.compress.enabled
        own += (0.5 + 1.5 * test) * self._config.compress.enabled

        def seconds(passes: float, each: Timing) -> float:
            scoring = each.validation_seconds
            if self._config.cluster.address:
                tokens = (
                    each.tokens
                    * len(self._splits["validation"])
                    / (len(self._splits["train"]) * each.fraction)
                )
                scoring = 2 * each.size.weights * tokens / _ASSUMED_FLOPS
            return passes * scoring + files * _BASE_FILE_SECONDS * each.size.weights / BASE_WEIGHTS

        rival = seconds(champions, timing.of_encoder(known.champion)) if known.champion else 0
        return _END_SECONDS + _MARGIN * (seconds(own, timing) + rival)

    def _choose(self, candidates: Candidates) -> None:
        earlier = [point.model for point in self._circumstances.earlier[:1]]
        if earlier and self._fetch(earlier[0]):
            timing = self._time(earlier[0])
            if not (reason := self._too_slow(earlier[0], timing) or self._too_late(earlier[0], timing)):
                self.timings = {earlier[0]: timing}
                self.explanation.append(f"It keeps the earlier sweep's encoder, {earlier[0]}.")
                return
            self.explanation.append(reason)
        order = dict.fromkeys([candidates.reference, *reversed(candidates.choices)])
        if not (reference := next(filter(self._fetch, order), None)):
            raise InputError(
                f"no encoder could be fetched, such as {candidates.reference}; give model.name=FOLDER"
            )
        timed = {reference: self._time(reference)}
        for name, size in candidates.choices.items():
            nearest = min(timed.values(), key=lambda each: abs(each.size.weights - size.weights))
            # A guess gets the benefit of the doubt, since the encoder's own timing follows.
            reason = "" if name in timed else self._too_slow(name, nearest.of_encoder(size), doubt=1.2)
            if not reason and self._fetch(name):
                timed[name] = timed.get(name) or self._time(name)
                if not (reason := self._too_slow(name, timed[name]) or self._too_late(name, timed[name])):
                    self.timings = {name: timed[name]}
                    break
            self.explanation += [reason] * bool(reason)
        else:
            self.explanation = self.explanation[:1]
            name = min(timed, key=lambda each: timed[each].size.weights)
            smallest = list(candidates.choices)[-1]
            name = smallest if self._fetch(smallest) else name
            self.timings = {name: timed.get(name) or self._time(name)}
        self.explanation.insert(0, f"The texts are {candidates.language}, and the encoder is {name}.")
        if name == next(iter(candidates.choices)):
            self._add_rivals(candidates.rivals, self.timings[name])

    def _add_rivals(self, rivals: dict[str, EncoderSize], chosen: Timing) -> None:
        spent = 0.0
        for name, size in rivals.items():
            guess = chosen.of_encoder(size)
            seconds = guess.trial(self._first(name, guess))
            if spent + seconds <= _RIVALS_SHARE * self.training_seconds(guess) and self._fetch(name):
                timing = self._time(name)
                if not self._too_late(name, timing):
                    self.timings[name], spent = timing, spent + seconds
                    self.explanation.append(f"There is time to try {name} too.")

    def _too_slow(self, name: str, timing: Timing, doubt: float = 1) -> str:
        """Why the budget is too small for this encoder, if it is."""
        point = self._first(name, timing)
        least = timing.trial(point)
        if self._config.space.varies("epochs"):
            epochs = min(point.epochs, _LEAST_SEQUENCES / timing.sequences)
            least = epochs * timing.epoch(point) + timing.validation_seconds
        missing = least - self.training_seconds(timing)
        if missing <= least * (1 - 1 / doubt):
            return ""
        assert self._config.budget_seconds
        minutes = int((self._config.budget_seconds + missing) * 1.1 // 60) + 1
        return f"{format_value(name)} usually scores higher, and needs about budget={minutes}m here."

    def _too_late(self, name: str, timing: Timing) -> str:
        """Why the gate would refuse this encoder's latency, if it would."""
        if not (limit := self._config.gate.max_latency_ms):
            return ""
        point = self._first(name, timing)
        milliseconds = latency_ms(self._workloads(point), point)
        if _MARGIN * milliseconds <= limit:
            return ""
        return f"{format_value(name)} takes {milliseconds:.0f} ms a text, too much for gate.max_latency_ms."

    def _first(self, name: str, timing: Timing) -> TrialConfig:
        point = first_point(self._config.space.with_models([name]), name, timing)
        return replace(point, validations=point.validations or 1)

    def _time(self, name: str) -> Timing:
        space = self._config.space.with_models([name])
        # Of a grid, the dearest variant stands for all, until whole trials correct it.
        point = space.nearest({"batch_size": 8}) if self._config.search.needs_budget else space.largest()[-1]
        point = replace(point, batch_size=space.nearest(point.values | {"batch_size": 8}).batch_size)
        if self._nodes:
            return self._nodes.measure(partial(time_steps, threads=1), self._workloads, [point])
        return time_steps(self._workloads, [point], min(self._cores, MOST_THREADS))

    def _fetch(self, name: str) -> bool:
        """Whether the encoder is here in time. A download that is not goes on, for the next sweep."""
        fetched: Future[Pretrained] = Future()

        def fetch() -> None:
            try:
                fetched.set_result(self._encoder(name))
            except Exception as error:
                fetched.set_exception(error)

        # An executor's thread would keep the process from ending.
        threading.Thread(target=fetch, daemon=True).start()
        try:
            fetched.result(max(5, _DOWNLOAD_SHARE * (self._circumstances.deadline - time.time())))
        except InputError, TimeoutError:
            if (line := f"{name} could not be fetched in time.") not in self.explanation:
                self.explanation.append(line)
            return False
        return True
