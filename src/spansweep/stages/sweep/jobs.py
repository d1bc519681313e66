"""A sweep as a job on a Ray cluster: submit it, follow its log, stop it."""

import hashlib
import logging
import os
import time
from pathlib import Path
from typing import Self

from ...cluster.jobs import STOP_SECONDS, Job, Jobs, Unreachable
from ...config.schema import Config
from ...encoders.files import encoder_files
from ...errors import InputError, RunError
from ...tracking import artifacts
from ...tracking.retry import wait_until
from ...tracking.server import node_environment
from ...tracking.store import Store
from ...tracking.sweeps import SweepRun
from .opening import claimed

_POLL_SECONDS = 1
_UNREACHABLE_SECONDS = 600
# How `spansweep` begins the message that it ends with.
_FAILURE = "spansweep: "

_log = logging.getLogger(__name__)


def check_shared(store: Store, config: Config) -> None:
    if not store.location.is_server:
        raise InputError(
            f"a cluster's nodes cannot reach {store.location.shown}; "
            "add tracking=server, and set MLFLOW_TRACKING_URI to an MLflow server"
        )
    if artifacts.local_path(root := store.artifact_root(config.tracking.experiment)):
        raise InputError(
            f"the experiment {config.tracking.experiment} keeps its artifacts in {root}, a folder that nodes "
            "do not share; give the MLflow server an --artifacts-destination, and use a new experiment"
        )


class SweepJob:
    """The latest job of a sweep. Each resume is a new one."""

    def __init__(self, run: SweepRun, jobs: Jobs, job_id: str) -> None:
        self._run, self._jobs, self.id = run, jobs, job_id

    @classmethod
    def of(cls, run: SweepRun, address: str | None = None) -> Self | None:
        if not run.job_id:
            return None
        # Each person may reach the cluster by an address of their own.
        return cls(
            run, Jobs(address or os.environ.get("RAY_API_SERVER_ADDRESS") or run.job_address), run.job_id
        )

    @classmethod
    def submit(cls, run: SweepRun, config: Config, jobs: Jobs, deadline: float | None = None) -> Self:
        environment = node_environment(run.store.location, run.artifact_uri)
        environment["MLFLOW_TRACKING_URI"] = config.cluster.tracking_uri or run.store.location.uri
        environment |= {name: os.environ[name] for name in ["HF_TOKEN"] if name in os.environ}
        try:
            # Before the claim, which is for a few short requests.
            _upload_encoders(run, config)
        except BaseException:
            run.refresh()
            if not run.is_running:
                run.close_abandoned("FAILED", "it was not submitted")
            raise
        with claimed(run, config):
            try:
                job_id = run.record_job(jobs.address, deadline)
                jobs.submit(job_id, f"exec python -m spansweep drive {run.id}", environment)
            except BaseException:
                # If the request got through, the job finds its sweep closed, and ends.
                run.close_abandoned("FAILED", "it was not submitted")
                raise
        return cls(run, jobs, job_id)

    def check(self) -> Job:
        """The job's state. If it has ended and left runs open, they are closed."""
        job = self._jobs.job(self.id)
        if not job.has_ended:
            return job
        run = self._run
        run.retry(run.refresh)
        if run.is_open:
            # A submitter holds the lock until the cluster knows its job, so this second answer is final.
            with run.locked():
                job = self._jobs.job(self.id)
                # A job that this cluster does not know may be another cluster's.
                unknown = job.status == "LOST" and run.driver and run.is_running
                if job.has_ended and run.job_id == self.id and not unknown:
                    run.close_abandoned("KILLED" if job.status == "STOPPED" else "FAILED", _cause(job))
        return job

    def log(self) -> list[str]:
        """Whole lines only, without the failure, which is reported once, as an error."""
        lines = self._jobs.log(self.id).split("\n")[:-1]
        return [line for line in lines if not line.startswith(_FAILURE)]

    def follow(self) -> Job:
        shown, answered = 0, time.monotonic()
        while True:
            try:
                job = self.check()
                lines = self.log()
            except Unreachable as error:
                if time.monotonic() - answered > _UNREACHABLE_SECONDS:
                    raise RunError(f"{error}. Sweep {self._run.id} may still be running") from error
            else:
                for line in lines[shown:]:
                    _log.info("%s", line)
                shown, answered = max(shown, len(lines)), time.monotonic()
                if job.has_ended:
                    return job
            time.sleep(_POLL_SECONDS)

    def raise_failure(self, job: Job) -> None:
        if job.status == "SUCCEEDED":
            return
        cause = _cause(job)
        if job.exit_code == 2:
            raise InputError(f"on the cluster: {cause}")
        hint = "" if "--resume" in cause else f". Continue with: spansweep sweep --resume {self._run.id}"
        raise RunError(f"sweep {self._run.id} did not finish: {cause}{hint}")

    def stop(self) -> None:
        self._jobs.stop(self.id)
        if not wait_until(lambda: self.check().has_ended, seconds=2 * STOP_SECONDS, pause=_POLL_SECONDS / 4):
            raise RunError(f"Ray has not yet stopped job {self.id}; see spansweep status {self._run.id}")


def _cause(job: Job) -> str:
    """Ray's message on a failed job ends with the job's last lines."""
    if job.status == "STOPPED":
        return "it was cancelled"
    lines = job.message.strip().splitlines() or [job.status]
    if said := [line for line in lines if line.startswith(_FAILURE)]:
        return said[-1].removeprefix(_FAILURE)
    if job.exit_code and (job.exit_code < 0 or job.exit_code > 128):
        return "its driver was killed, perhaps out of memory"
    return lines[-1].rstrip(".")


def _upload_encoders(run: SweepRun, config: Config) -> None:
    """An encoder in a folder of this machine goes with the sweep, once. Hub encoders the driver fetches."""
    for encoder in config.encoders:
        folder = Path(encoder.name).expanduser()
        if folder.is_dir() and encoder.name not in run.encoder_uris:
            uri = f"{run.artifact_uri}/encoders/{hashlib.sha256(encoder.name.encode()).hexdigest()[:16]}"
            with run.store.writing(uri) as target:
                for path in encoder_files(folder, encoder.name):
                    (target / path.name).symlink_to(path.resolve())
            run.record_encoder(encoder.name, uri)
