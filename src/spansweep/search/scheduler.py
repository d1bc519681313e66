"""The driver's decisions: what runs next, when a trial ends, whose checkpoint stays, and when to give up."""

import math
import re
from collections import Counter, deque
from collections.abc import Callable, Sequence

from ..encoders.failures import is_out_of_memory
from ..tracking.records import TrialRecord, ranked
from ..tracking.trials import TrialLog
from ..training.config import TrialConfig
from ..training.results import Epoch
from .budget import Budget
from .method import SearchMethod

WORKER_DIED = "its worker died, perhaps out of memory"
_FAILURES_ALIKE = 3
_FAILURES_IN_A_ROW = 8
# A trial that loses its worker more often is taken to be the cause.
_MOST_LOSSES = 2


class Scheduler:
    """Every trial of a sweep, kept in step with MLflow. It knows nothing of Ray."""

    def __init__(
        self,
        *,
        method: SearchMethod,
        log: TrialLog,
        earlier: Sequence[TrialRecord],
        seed: int,
        finalists: Callable[[Sequence[TrialRecord]], list[tuple[TrialConfig, int]]],
        keep: int | None,
        budget: Budget | None = None,
        name: Callable[[TrialConfig], str] | None = None,
    ) -> None:
        self.log = log
        self.records = {record.key: record for record in earlier}
        self.running: set[TrialRecord] = set()
        self.ended: list[TrialRecord] = []
        self.stop_reason: str | None = None
        self._method, self._space, self._seed, self._finalists = method, method.space, seed, finalists
        self._keep, self._budget, self._name = keep, budget, name or method.space.name
        # Once it is out of time, the trials under way go on, and no other starts.
        self.is_out_of_time = False
        # Whether the trials under way are to end at once, with what they have learned so far.
        self.is_hurried = False
        self.skipped_finalists = False
        self._queue: deque[tuple[TrialConfig, int]] = deque()
        self._assigned: dict[tuple[TrialConfig, int], TrialRecord] = {}
        self._asked: set[TrialRecord] = set()
        self._losses: Counter[tuple[TrialConfig, int]] = Counter()
        # Trials that the method gave, and whose result it will hear from a later attempt.
        self._untold: set[tuple[TrialConfig, int]] = set()
        self._retried: set[tuple[TrialConfig, int]] = set()
        self._failures_in_a_row = 0
        self._holders = [record for record in self.of_phase("search") if record.has_checkpoint]

    @property
    def remaining(self) -> int:
        """The most trials that `next_trial` may still give."""
        return 0 if self.stop_reason or self.is_out_of_time else len(self._queue) + self._method.remaining

    @property
    def has_queue(self) -> bool:
        return bool(self._queue and self.remaining)

    @property
    def has_checkpoint(self) -> bool:
        return any(record.outcome == "completed" for record in self._holders)

    @property
    def is_waiting(self) -> bool:
        """Whether more trials may follow from those under way."""
        return bool(self.remaining and self._asked)

    def of_phase(self, phase: str) -> list[TrialRecord]:
        return [record for record in self.records.values() if record.phase == phase]

    def next_trial(self) -> TrialRecord | None:
        if self._queue and self._has_time(self._queue[0][0]):
            record = self._assign(*self._queue.popleft())
            if record.key in self._untold:
                self._untold.remove(record.key)
                self._asked.add(record)
            return record
        point = None if self.is_out_of_time else self._method.ask()
        if point is None or not (self._method.needs_budget or self._has_time(point)):
            return None
        record = self._assign(point, self._seed)
        self._asked.add(record)
        return record

    def deadline(self, point: TrialConfig) -> float:
        """When a trial of this point must take its last step."""
        return self._budget.training_deadline(point) if self._budget else math.inf

    def hurry(self) -> None:
        self.is_out_of_time = self.is_hurried = True

    def _has_time(self, point: TrialConfig) -> bool:
        """Until some trial has a result, one that is too long starts all the same, and is shortened."""
        if budget := self._budget:
            is_needed = not self.has_checkpoint and len(self.running) + len(self._assigned) < budget.workers
            self.is_out_of_time |= budget.left < (0 if is_needed else budget.seconds(point))
        return not self.is_out_of_time

    def start(self, point: TrialConfig, seed: int) -> TrialRecord:
        """A worker has taken a trial that `next_trial` gave."""
        record = self._assigned.pop((point.computation, seed))
        if unfinished := self.records.get(record.key):
            self.log.wait()
            record.point = unfinished.point
            record.run_id, record.checkpoint_uri = unfinished.run_id, unfinished.checkpoint_uri
        self.records[record.key] = record
        self.running.add(record)
        self.log.start(record)
        return record

    def add_epoch(self, record: TrialRecord, epoch: Epoch, *, is_best: bool) -> None:
        """Sets the record's outcome if this is its last epoch."""
        record.add(epoch, is_best=is_best)
        self.log.epoch(record, epoch)
        if epoch.diverged:
            record.outcome = "diverged"
        elif epoch.shortened_to:
            # Beside trials of full length, a point is not to be judged by a part of its own.
            is_usable = self._method.needs_budget or not self.has_checkpoint
            record.outcome = "completed" if is_usable else "pruned"
            record.engine |= {"shortened": f"to {epoch.shortened_to:.0%} of its steps"}
        elif epoch.number == record.point.epochs or _is_out_of_patience(record):
            record.outcome = "completed"
        elif record in self._asked and self._method.prunes(record):
            record.outcome = "pruned"

    def checkpoint_uri(self, record: TrialRecord) -> str | None:
        """Where to save the record's checkpoint; None if it would be deleted at once."""
        limited = self._keep and record.phase == "search"
        if not record.best or (limited and record not in ranked([*self._holders, record])[: self._keep]):
            return None
        return self.log.checkpoint_uri(record)

    def end(self, record: TrialRecord, *, saved: bool = False, error: str | None = None) -> None:
        if error:
            record.outcome, record.error, record.best = "failed", error, {}
        record.has_checkpoint = saved
        self.running.remove(record)
        self.ended.append(record)
        self.log.end(record)
        if self._budget:
            self._budget.observe(record)
        if self._will_retry(record):
            self._tell_later(record)
        elif record in self._asked:
            self._asked.remove(record)
            self._method.tell(record)
        if saved and record.phase == "search":
            self._holders.append(record)
            self._trim_checkpoints()
        if error:
            self._consider_stopping(record, error)
        else:
            self._failures_in_a_row = 0

    def lose(self, record: TrialRecord, error: str) -> None:
        """The trial's worker or node is gone. It starts again next, and the method hears only that result."""
        self._losses[record.key] += 1
        if self._losses[record.key] > _MOST_LOSSES:
            self.end(record, error=error)
            return
        self.running.remove(record)
        self.log.interrupt(record)
        self._queue.append((record.point, record.seed))
        self._tell_later(record)

    def queue_retries(self) -> bool:
        """Line up, once each, the trials that ran out of memory. True if anything is queued."""
        if not self.stop_reason:
            for record in list(filter(self._will_retry, self.ended)):
                self.ended.remove(record)
                self._retried.add(record.key)
                self._queue.append((record.point, record.seed))
        return self.has_queue

    def queue_finalists(self) -> bool:
        """Line up the finalists' re-runs that have no result yet. True if there is anything to run."""
        reruns = [
            (point, seed)
            for point, seed in self._finalists(self.of_phase("search"))
            if not ((r := self.records.get((point.computation, seed))) and (r.is_settled or r in self.ended))
        ]
        if (budget := self._budget) and reruns:
            # Some finalists' re-runs alone would decide between points that were not treated alike.
            slowest = max(budget.seconds(point) for point, _ in reruns)
            self.skipped_finalists = math.ceil(len(reruns) / budget.workers) * slowest > budget.left
        if not self.skipped_finalists:
            self._queue += reruns
        return bool(self.remaining)

    def close(self) -> None:
        """Close the runs of trials that did not end, and wait until everything is written."""
        for record in self.running:
            self.log.interrupt(record)
        self._trim_checkpoints()
        self.log.close()

    def _assign(self, point: TrialConfig, seed: int) -> TrialRecord:
        record = TrialRecord(point=point, name=self._name(point), seed=seed)
        if seed != self._seed:
            record.phase, record.name = "finalist", f"{record.name} seed={seed}"
        self._assigned[record.key] = record
        return record

    def _will_retry(self, record: TrialRecord) -> bool:
        return _ran_out_of_memory(record) and record.key not in self._retried

    def _tell_later(self, record: TrialRecord) -> None:
        if record in self._asked:
            self._asked.remove(record)
            self._untold.add(record.key)

    def _trim_checkpoints(self) -> None:
        if self._keep:
            order = ranked(self._holders)
            self._holders = order[: self._keep]
            for record in order[self._keep :]:
                self.log.drop_checkpoint(record)

    def _consider_stopping(self, failed: TrialRecord, error: str) -> None:
        self._failures_in_a_row += not self._may_be_too_large(failed)
        if "No space left on device" in error or "Disk quota exceeded" in error:
            self.stop_reason = "the disk is full; free some space or lower checkpoints.keep"
        elif len(self.ended) >= _FAILURES_ALIKE and all(record.error for record in self.ended):
            # Sizes and addresses differ between errors with one cause.
            causes = {re.sub(r"\w*\d\w*", "", record.error or "") for record in self.ended}
            if len(causes) == 1 and not (_ran_out_of_memory(self.ended[0]) and self._smaller_may_fit()):
                self.stop_reason = f"the first {len(self.ended)} trials all failed with {error}"
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW and not self.stop_reason:
            self.stop_reason = f"{self._failures_in_a_row} trials in a row failed, the last with {error}"

    def _may_be_too_large(self, failed: TrialRecord) -> bool:
        """Whether the trial's own size may explain its failure, which then says nothing of the others."""
        if self._will_retry(failed) and WORKER_DIED not in (failed.error or ""):
            return True
        point = failed.point
        return _ran_out_of_memory(failed) and not any(
            each.is_settled
            and each.point.variant == point.variant
            and each.point.batch_size >= point.batch_size
            for each in self.records.values()
        )

    def _smaller_may_fit(self) -> bool:
        small = min(self._space.values("batch_size")) * (2 if self._method.samples else 1)
        too_large = {record.point.model for record in self.ended if record.point.batch_size <= small}
        return too_large != set(self._space.values("model"))


def _is_out_of_patience(record: TrialRecord) -> bool:
    patience = record.point.patience
    return patience is not None and record.epochs[-1].number - record.best["best_epoch"] >= patience


def _ran_out_of_memory(record: TrialRecord) -> bool:
    return is_out_of_memory(record.error or "")
