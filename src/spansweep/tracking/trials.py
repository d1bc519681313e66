"""A trial's child run: how it is written, and read back."""

import hashlib
import json
import re
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, cast

from mlflow import MlflowClient
from mlflow.entities import DatasetInput, Metric, Param, Run, RunTag

from ..setting import settings_of
from ..training.config import TrialConfig
from ..training.results import Epoch, Outcome
from . import artifacts
from .records import TrialRecord
from .retry import Retry

INTERRUPTED = "interrupted"
_ENGINE_TAGS = ("engine", "engine_reason", "precision", "cuda_graphs", "shortened")


def read_trial(run: Run, defaults: Mapping[str, Any] = {}) -> TrialRecord:
    """`defaults` are for the settings that an earlier release did not store with each trial."""
    tags, metrics = run.data.tags, run.data.metrics
    stored = {
        name: value
        for name, value in json.loads(tags["spansweep.point"]).items()
        if value is not None or name in settings_of(TrialConfig)
    }
    return TrialRecord(
        point=TrialConfig.of({**defaults, **stored}),
        name=run.info.run_name,
        seed=int(tags["spansweep.seed"]),
        phase=cast(Any, tags["phase"]),
        run_id=run.info.run_id,
        checkpoint_uri=f"{run.info.artifact_uri}/checkpoint",
        outcome=None if run.info.status == "RUNNING" else cast(Outcome | None, tags.get("outcome")),
        error=tags.get("error"),
        has_checkpoint=tags.get("checkpoint") == "kept",
        node=tags.get("node"),
        engine={name: tags[name] for name in _ENGINE_TAGS if name in tags},
        seconds=metrics.get("trial_seconds", 0),
        best={key: value for key, value in metrics.items() if key.startswith("best_")},
    )


def type_key(prefix: str, name: str) -> str:
    """A metric key for a type. MLflow drops a whole batch for one key with punctuation in it."""
    escaped = re.sub(r"[^\w\- ]", lambda match: f"_u{ord(match[0]):04x}", name)
    if len(escaped) > 200:
        escaped = f"{escaped[:180]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return f"{prefix}/{escaped}"


class TrialLog:
    """Writes trials' runs in order, on a thread of its own, so that no worker waits for the store."""

    def __init__(
        self,
        client: MlflowClient,
        experiment_id: str,
        sweep_id: str,
        *,
        user: str,
        inputs: Sequence[DatasetInput] = (),
        retry: Retry | None = None,
        before_write: Callable[[], None] = lambda: None,
    ) -> None:
        self._inputs = list(inputs)
        self._before_write = before_write
        self._retry = retry or Retry()
        self._failure: Exception | None = None
        self._asked_for: set[TrialRecord] = set()
        self._client, self._experiment_id = client, experiment_id
        self.tracking_uri: str = client.tracking_uri
        self._tags = {"mlflow.parentRunId": sweep_id, "mlflow.user": user}
        self._thread = ThreadPoolExecutor(1, "mlflow")
        self._pending: deque[Future[None]] = deque()
        self._opened: dict[TrialRecord, Future[None]] = {}
        self._logged_before: set[tuple[str, int, float]] = set()

    def start(self, record: TrialRecord) -> None:
        """Open the record's run, or reopen it if it has one from before an interruption."""
        self._opened[record] = self._later(self._start, record, _now())

    def checkpoint_uri(self, record: TrialRecord) -> str:
        self._opened[record].result()
        return record.checkpoint_uri

    def epoch(self, record: TrialRecord, epoch: Epoch) -> None:
        self._later(self._epoch, record, epoch, _now())

    def end(self, record: TrialRecord) -> None:
        self._opened.pop(record, None)
        self._later(self._end, record, record.has_checkpoint, _now())

    def interrupt(self, record: TrialRecord) -> None:
        """Close the run of a trial that did not end."""
        record.outcome, record.error, record.best = "failed", INTERRUPTED, {}
        if record.checkpoint_uri:
            self.drop_checkpoint(record)
        self.end(record)

    def drop_checkpoint(self, record: TrialRecord) -> None:
        record.has_checkpoint = False
        if artifacts.local_path(record.checkpoint_uri):
            # The files go at once, since a full disk would stop the queue.
            artifacts.delete(record.checkpoint_uri)
        else:
            self._later(artifacts.delete, record.checkpoint_uri, self.tracking_uri)
        self._later(self._client.set_tag, record.run_id, "checkpoint", "not kept")

    def raise_failure(self) -> None:
        while self._pending and self._pending[0].done():
            self._pending.popleft().result()

    def wait(self) -> None:
        while self._pending:
            self._pending.popleft().result()

    def close(self) -> None:
        self._thread.shutdown()
        self.raise_failure()

    def _later(self, write: Callable[..., Any], *arguments: Any) -> Future[None]:
        self._pending.append(self._thread.submit(self._write, write, *arguments))
        return self._pending[-1]

    def _write(self, write: Callable[..., Any], *arguments: Any) -> None:
        # After a lost write, a later one could mark a trial complete that lacks a metric.
        if self._failure:
            raise self._failure
        try:
            self._before_write()
            self._retry(write, *arguments)
        except Exception as error:
            self._failure = error
            raise

    def _start(self, record: TrialRecord, now: int) -> None:
        if record.run_id:
            self._client.update_run(record.run_id, "RUNNING")
            for key in {"outcome", "error"} & self._client.get_run(record.run_id).data.tags.keys():
                self._client.delete_tag(record.run_id, key)
            history = self._client.get_metric_history(record.run_id, "train_loss")
            self._logged_before |= {(record.run_id, metric.step, metric.value) for metric in history}
        else:
            tags = self._tags | {
                "phase": record.phase,
                "spansweep.seed": str(record.seed),
                "spansweep.point": json.dumps(record.point.values),
            }
            info = self._create_run(record, tags, now).info
            record.run_id, record.checkpoint_uri = info.run_id, f"{info.artifact_uri}/checkpoint"
        params = record.point.values | {"seed": record.seed}
        self._client.log_batch(
            record.run_id, params=[Param(k, str(v)) for k, v in params.items() if v is not None]
        )
        if self._inputs:
            self._client.log_inputs(record.run_id, self._inputs)

    def _create_run(self, record: TrialRecord, tags: dict[str, str], now: int) -> Run:
        # A server that went down may have made the run without answering.
        if record in self._asked_for:
            for run in self._client.search_runs([self._experiment_id], f"attributes.start_time = {now}"):
                if all(run.data.tags.get(key) == tags[key] for key in tags.keys() - {"mlflow.user"}):
                    return run
        self._asked_for.add(record)
        return self._client.create_run(self._experiment_id, now, tags, record.name)

    def _epoch(self, record: TrialRecord, epoch: Epoch, now: int) -> None:
        if (record.run_id, epoch.number, epoch.train_loss) in self._logged_before:
            return
        scores = epoch.scores
        values = {
            "train_loss": epoch.train_loss,
            "val_loss": epoch.val_loss,
            "val_precision": scores.precision,
            "val_recall": scores.recall,
            "val_f1": scores.f1,
            "val_macro_f1": scores.macro_f1,
        } | {type_key("val_f1", name): each.f1 for name, each in scores.by_type.items()}
        values |= {f"val_{name}_f1": each.f1 for name, each in scores.others.items()}
        self._client.log_batch(
            record.run_id, [Metric(key, value, now, epoch.number) for key, value in values.items()]
        )

    def _end(self, record: TrialRecord, has_checkpoint: bool, now: int) -> None:
        # A trial that broke off has no best score, or it could top a reviewer's sort.
        values = dict(record.best) if record.outcome != "failed" else {}
        if values and record.epochs:
            for name, each in record.best_epoch.scores.by_type.items():
                values[type_key("best_val_precision", name)] = each.precision
                values[type_key("best_val_recall", name)] = each.recall
        if record.epochs:
            last = record.epochs[-1]
            values |= {
                "train_seconds": last.train_seconds,
                "trial_seconds": last.seconds,
                "tokens_per_second": last.tokens / last.train_seconds,
                "peak_memory_bytes": last.peak_memory_bytes,
            }
        tags = {
            "outcome": record.outcome,
            "checkpoint": "kept" if has_checkpoint else "not kept",
            "error": record.error,
            "node": record.node,
            **record.engine,
        }
        self._client.log_batch(
            record.run_id,
            [Metric(key, value, now, 0) for key, value in values.items()],
            tags=[RunTag(key, value) for key, value in tags.items() if value],
        )
        # Pruning is the search at work, and the UI draws a KILLED run as it does a failed one.
        status = "FINISHED" if record.outcome in {"completed", "pruned"} else "FAILED"
        self._client.set_terminated(record.run_id, "KILLED" if record.error == INTERRUPTED else status, now)


def _now() -> int:
    return int(time.time() * 1000)
