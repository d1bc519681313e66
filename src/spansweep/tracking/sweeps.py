"""A sweep's parent run."""

import getpass
import hashlib
import json
import os
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

from mlflow.entities import DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from ..errors import InputError, RunError, check_format
from ..setting import settings_of
from ..tasks.settings import task_spec
from ..training.config import TrialConfig
from . import artifacts
from .drivers import DRIVER_TAG, Driver, heartbeat
from .links import REPORT, with_summary
from .locks import sweep_lock
from .records import TrialRecord
from .retry import Retry
from .store import Store, is_missing
from .trials import TrialLog, read_trial

# From format 2 on, trials fit a segmenter, decode with Viterbi, keep a trained head, and are not validated on
# training texts. A sweep of format 1 resumes without all that, so that its trials stay comparable.
# Format 2 also stores every setting with each trial, where format 1 has the shared ones only in config.json.
FORMAT = 2
_DESCRIPTION = "mlflow.note.content"
# The UI hides tags with this prefix.
_REPORT_BASIS = "mlflow.spansweep.report"
_PACKAGES = ("spansweep", "torch", "transformers", "tokenizers", "ray", "mlflow", "optuna", "numpy")


class SweepRun:
    def __init__(self, store: Store, sweep_id: str, found: Run | None = None) -> None:
        self.store, self.id = store, sweep_id
        self.retry = Retry()
        # Tags that change as the sweep runs, to be stored with each heartbeat.
        self.live_tags: Callable[[], dict[str, str]] = dict
        self._is_taken_over = False
        self.refresh(found)

    def refresh(self, found: Run | None = None) -> None:
        sweep_id = self.id
        try:
            run = found or self.store.client.get_run(sweep_id)
        except MlflowException as error:
            if not is_missing(error):
                raise
            raise InputError(f"there is no sweep {sweep_id} in {self.store.location.shown}") from error
        self.tags: dict[str, str] = run.data.tags
        if self.tags.get("spansweep.kind") != "sweep":
            parent = self.tags.get("mlflow.parentRunId")
            raise InputError(
                f"run {sweep_id} is not a sweep" + (f"; its sweep is {parent}" if parent else "")
            )
        self.format = int(self.tags["spansweep.format"])
        check_format(f"sweep {sweep_id}", self.format, FORMAT)
        self.experiment_id: str = run.info.experiment_id
        self.artifact_uri: str = run.info.artifact_uri
        self.dataset_id = self.tags["dataset_id"]
        self.name: str = run.info.run_name
        self.metrics: dict[str, float] = run.data.metrics
        self.inputs: list[DatasetInput] = list(run.inputs.dataset_inputs) if run.inputs else []
        self.status: str = run.info.status
        self.is_deleted: bool = run.info.lifecycle_stage != "active"
        self.started = datetime.fromtimestamp(run.info.start_time / 1000, UTC)
        self.ended = datetime.fromtimestamp(run.info.end_time / 1000, UTC) if run.info.end_time else None

    @classmethod
    def create(
        cls,
        store: Store,
        *,
        experiment: str,
        name: str,
        dataset_id: str,
        facts: Mapping[str, str],
        key: str | None = None,
    ) -> Self:
        tags = {
            "spansweep.kind": "sweep",
            "spansweep.format": str(FORMAT),
            "mlflow.user": user_name(),
            "dataset_id": dataset_id,
            **package_versions(),
            **facts,
            **({"spansweep.key": _key_digest(key)} if key else {}),
        }
        run = store.client.create_run(store.experiment_id(experiment), run_name=name, tags=tags)
        return cls(store, run.info.run_id, run)

    @classmethod
    def all(cls, store: Store) -> Iterator[Self]:
        """In every experiment, newest first."""
        for run in store.search_runs(None, "tags.`spansweep.kind` = 'sweep'", "DESC"):
            if int(run.data.tags["spansweep.format"]) <= FORMAT:
                yield cls(store, run.info.run_id, run)

    @classmethod
    def if_present(cls, store: Store, sweep_id: str) -> Self | None:
        try:
            run = cls(store, sweep_id)
        except InputError:
            return None
        return None if run.is_deleted else run

    @staticmethod
    def find(store: Store, experiment: str, key: str, dataset_id: str) -> str | None:
        """The id of the sweep that was created with this key, on this dataset."""
        runs = store.search_runs(
            store.experiment_id(experiment), f"tags.`spansweep.key` = '{_key_digest(key)}'"
        )
        return next((run.info.run_id for run in runs if run.data.tags["dataset_id"] == dataset_id), None)

    @property
    def driver(self) -> Driver | None:
        return Driver.of(self.tags.get(DRIVER_TAG), self.store.location.database)

    @property
    def encoder_uris(self) -> dict[str, str]:
        """The encoders that came from the submitter's disk, by name."""
        return dict(json.loads(self.tags.get("spansweep.encoders", "{}")))

    @property
    def encoder_revisions(self) -> dict[str, str]:
        """Of each encoder that the sweep has trained, by name."""
        return dict(json.loads(self.tags.get("encoder_revisions", "{}")))

    @property
    def user(self) -> str | None:
        return self.tags.get("mlflow.user")

    @property
    def ending(self) -> str | None:
        """Why the sweep stopped short, if it did."""
        return self.tags.get("ending")

    @property
    def job_deadline(self) -> float:
        """When the budget of the command that submitted the latest job runs out."""
        return float(self.tags["spansweep.deadline"])

    @property
    def explanation(self) -> list[str]:
        """What the search says of itself, a sentence at a time."""
        return self.tags.get("search_explanation", "").splitlines()

    @property
    def gpu_hours(self) -> float:
        return float(self.tags.get("gpu_hours", 0))

    @property
    def precision(self) -> str:
        return self.tags.get("precision", "fp32")

    @property
    def points(self) -> int:
        return int(self.tags["points"])

    @property
    def planned_trials(self) -> int | None:
        return int(self.tags["planned_trials"]) if "planned_trials" in self.tags else None

    @property
    def winner_runs(self) -> list[str]:
        """The winning run, or the members of an ensemble that won. It is empty until `select` has run."""
        return self.tags.get("winner_runs", self.tags.get("winner", "")).split()

    @property
    def has_report(self) -> bool:
        return artifacts.exists(f"{self.artifact_uri}/{REPORT.partition('/')[0]}", self.store.location.uri)

    @property
    def report_basis(self) -> str | None:
        """What the stored report was written from. One that an earlier release wrote does not say."""
        return self.tags.get(_REPORT_BASIS)

    def record_report(self, basis: str) -> None:
        self.log(tags={_REPORT_BASIS: basis})

    @property
    def job_id(self) -> str | None:
        """That of the latest Ray job, which went to `job_address`."""
        return self.tags.get("ray.job")

    @property
    def job_address(self) -> str:
        return self.tags["ray.address"]

    def record_job(self, address: str, deadline: float | None = None) -> str:
        """Mark the sweep as waiting for a new Ray job, and return the id that the job is to have."""
        number = int(self.tags.get("ray.jobs", 0)) + 1
        job_id = f"sweep-{self.id}-{number}"
        self.log(tags={"ray.job": job_id, "ray.jobs": str(number), "ray.address": address})
        if deadline:
            self.log(tags={"spansweep.deadline": str(deadline)})
        self.set_status("SCHEDULED")
        return job_id

    def record_encoder(self, name: str, uri: str) -> None:
        self.log(tags={"spansweep.encoders": json.dumps(self.encoder_uris | {name: uri})})

    def record_plan(
        self,
        *,
        hardware: str,
        bf16: bool,
        revisions: dict[str, str],
        notes: list[str],
        points: int,
        trials: int,
    ) -> None:
        facts = {
            "version.python": platform.python_version(),
            "hardware": hardware,
            # Of a sweep that resumed on other hardware, the coarser.
            "precision": "bf16" if bf16 else self.precision,
            "encoder_revisions": json.dumps(self.encoder_revisions | revisions),
            "notes": " ".join(notes)[:5000] or "none",
            "points": str(points),
            "planned_trials": str(trials),
        }
        self.retry(lambda: self.log(tags=package_versions() | facts))

    def record_search(self, explanation: list[str], trials: int | None) -> None:
        """`trials` is the number that ran, of a search that could not know it beforehand."""
        counts = dict.fromkeys(("points", "planned_trials"), str(trials)) if trials else {}
        self.retry(lambda: self.log(tags={"search_explanation": "\n".join(explanation)[:5000], **counts}))

    def record_ending(self, ending: str) -> None:
        self.retry(lambda: self.log(tags={"ending": ending}))

    def record_gpu_hours(self, used: Callable[[], float]) -> None:
        """From now on, with each heartbeat and at the end."""
        self.live_tags = lambda: {"gpu_hours": f"{used():.6f}"}

    def discard(self) -> None:
        self.store.client.set_terminated(self.id, "FAILED")
        self.store.client.delete_run(self.id)

    @property
    def is_open(self) -> bool:
        return self.status in {"SCHEDULED", "RUNNING"}

    @property
    def is_running(self) -> bool:
        """Whether a process is driving the sweep, or a cluster is about to."""
        return self.status == "SCHEDULED" or (self.is_open and bool(self.driver and self.driver.is_alive))

    def has_stopped(self) -> bool:
        """Asks the store again, for whoever waits."""
        self.refresh()
        return not self.is_running

    def set_status(self, status: str) -> None:
        self.store.client.update_run(self.id, status)
        self.status = status

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process at a time, on any store, may look whether the sweep is free and take it."""
        with sweep_lock(self.store.client, self.id, self.store.location.database):
            self.refresh()
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """The run is RUNNING for the length of the block, and closed however that ends."""

        this = Driver.this(self.store.location.database)

        def announce() -> None:
            self.log(tags=replace(this, seen=int(time.time())).tags | self.live_tags())

        def beat() -> None:
            # A laptop that slept was taken for gone, and its sweep may have been resumed elsewhere.
            driver = SweepRun(self.store, self.id).driver
            if driver and replace(driver, seen=this.seen) == this:
                announce()
            else:
                self._is_taken_over = True

        status, ending = "FAILED", None
        try:
            announce()
            self.set_status("RUNNING")
            with heartbeat(beat):
                yield
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            self.retry.end()
            raise
        except (InputError, RunError) as error:
            ending = str(error)
            raise
        finally:
            if not self._is_taken_over:
                self.retry(self._close, status, ending)

    def close_abandoned(self, status: str, ending: str) -> None:
        """Close the runs that a driver which is gone left open."""
        if self.is_open:
            self.close_open_trials()
            self._close(status, ending)

    def close_open_trials(self) -> None:
        log = self.trial_log()
        for record in self.trials_with_duplicates():
            if record.outcome is None:
                log.interrupt(record)
        log.close()

    def forget_ending(self) -> None:
        """Before a resume, drop what the tags say of the last driver."""
        for key in self.tags.keys() & {"ending", DRIVER_TAG, "ray.job"}:
            self.store.client.delete_tag(self.id, key)
            del self.tags[key]

    def _close(self, status: str, ending: str | None) -> None:
        if tags := self.live_tags() | ({"ending": ending[:5000]} if ending else {}):
            self.log(tags=tags)
        self.store.client.set_terminated(self.id, status)
        self.status = status

    def trial_log(self) -> TrialLog:
        return TrialLog(
            self.store.client,
            self.experiment_id,
            self.id,
            user=self.user or user_name(),
            inputs=[each for each in self.inputs if each.dataset.name != "test"],
            retry=self.retry,
            before_write=self._refuse_if_taken_over,
        )

    def _refuse_if_taken_over(self) -> None:
        if self._is_taken_over:
            raise RunError(
                f"sweep {self.id} was resumed elsewhere while this process was silent, and goes on there"
            )

    def trials(self) -> list[TrialRecord]:
        """One for each point and seed. A second run of the same is no new evidence."""

        def worth(record: TrialRecord) -> tuple[bool, ...]:
            return (
                record.is_settled,
                record.outcome == "completed",
                record.has_checkpoint,
                record.run_id in self.winner_runs,
            )

        chosen: dict[tuple[TrialConfig, int], TrialRecord] = {}
        for record in self.trials_with_duplicates():
            chosen[record.key] = max(chosen.get(record.key, record), record, key=worth)
        return list(chosen.values())

    def trials_with_duplicates(self) -> list[TrialRecord]:
        """Every child run, oldest first. An earlier release let two drivers train each trial of one sweep."""
        runs = self.store.search_runs(self.experiment_id, f"tags.`mlflow.parentRunId` = '{self.id}'")
        return [read_trial(run, self._shared_settings) for run in runs]

    @cached_property
    def _shared_settings(self) -> dict[str, Any]:
        if self.format > 1:
            return {}
        # A resume rewrites config.json, perhaps with an axis for one of these, but params never change.
        params = self.store.client.get_run(self.id).data.params
        own = task_spec(params["task.name"]).declared
        shared = {name: each.default for name, each in own.items()}
        for name, each in {**settings_of(TrialConfig), **own}.items():
            if each.group != "space" and each.key in params:
                shared[name] = type(each.default)(params[each.key])
        return shared

    def log(
        self,
        *,
        tags: Mapping[str, str] = {},
        metrics: Mapping[str, float] = {},
        params: Mapping[str, str] = {},
    ) -> None:
        now = int(time.time() * 1000)
        self.store.client.log_batch(
            self.id,
            [Metric(key, value, now, 0) for key, value in metrics.items()],
            [Param(key, value) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )
        self.tags |= tags
        self.metrics |= metrics

    def log_inputs(self, inputs: list[DatasetInput]) -> None:
        """Trials that start from now on get them too, but for the test split."""
        self.store.client.log_inputs(self.id, inputs)
        self.inputs = inputs

    def show(self, *, tags: Mapping[str, str | None], metrics: Mapping[str, float], summary: str) -> None:
        """Bring up to date what is derived for the UI. A tag that is None no longer applies."""
        wanted = {**tags, _DESCRIPTION: with_summary(self.tags.get(_DESCRIPTION), summary)}
        for key in self.tags.keys() & {key for key, value in wanted.items() if value is None}:
            self.store.client.delete_tag(self.id, key)
            del self.tags[key]
        self.log(
            tags={key: value for key, value in wanted.items() if value and value != self.tags.get(key)},
            metrics={key: value for key, value in metrics.items() if value != self.metrics.get(key)},
        )

    def write(self, name: str, content: Any) -> None:
        """Store a JSON artifact. Unlike a param or a tag, it is never cut short."""
        self.store.write_json(f"{self.artifact_uri}/{name}", content)

    def read(self, name: str) -> Any:
        return self.store.read_json(f"{self.artifact_uri}/{name}")


def user_name() -> str:
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return f"uid {os.getuid()}"


def _key_digest(key: str) -> str:
    """Any key becomes a word that is safe in a search."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def package_versions() -> dict[str, str]:
    return {f"version.{package}": version(package) for package in _PACKAGES}
