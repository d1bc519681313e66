"""The connection to MLflow."""

import fcntl
import json
import logging
import os
import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from ..errors import InputError
from . import artifacts
from .database import create_database, needs_creating
from .location import Location, make_private_folder
from .relocation import former_roots, relocate
from .server import connect

# A shorter wait for a lock is not worth a line.
_QUIET_SECONDS = 1

_log = logging.getLogger(__name__)


class Store:
    def __init__(self, location: Location, *, create: bool = False) -> None:
        self.location = location
        self._artifacts = root = location.artifacts
        location.require_readable(may_be_missing=create)
        if root is None:
            connect(location)
        elif not root.parent.exists():
            make_private_folder(root.parent)
            root.mkdir(exist_ok=True)
        if create:
            self.require_writable()
        with self.lock("create"):
            if root and not self.is_read_only:
                # In a folder of the user's own, this is the only one that spansweep may make private.
                make_private_folder(root)
            if root and location.database:
                self._make_usable(location.database, root)
            self.client = MlflowClient(location.uri, location.uri)

    def _make_usable(self, database: Path, root: Path) -> None:
        _warn_of_escapes(root.parent)
        if needs_creating(database):
            self.require_writable()
            create_database(database, root)
        former = former_roots(database, root)
        was = former and artifacts.local_path(former[0].removesuffix("artifacts"))
        if self.is_read_only:
            if former:
                raise InputError(
                    f"the store in {root.parent} is read-only, and its records still point to {was}; "
                    "run `spansweep status` once while it is writable at this path, or use a writable copy"
                )
            return
        # A mount can show one folder at two paths. Both see this lock, and a copy does not.
        in_use = os.open(database.with_name(".open.lock"), os.O_RDWR | os.O_CREAT, 0o666)
        weakref.finalize(self, os.close, in_use)
        if former:
            try:
                fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
                relocate(database, root, former)
            except BlockingIOError as error:
                raise InputError(
                    f"the store in {root.parent} is in use by a process that knows it as {was}; "
                    "use that path, or wait until the process has ended"
                ) from error
            finally:
                fcntl.flock(in_use, fcntl.LOCK_UN)
        fcntl.flock(in_use, fcntl.LOCK_SH)

    @property
    def is_read_only(self) -> bool:
        database = self.location.database
        if database is None:
            return False
        return not all(os.access(path, os.W_OK) for path in (database.parent, database) if path.exists())

    def require_writable(self) -> None:
        if self.is_read_only:
            raise InputError(f"the store {self.location.shown} is read-only; work on a writable copy of it")

    def holds(self, uri: str) -> bool:
        """False for files outside a local store's folder, which a copy of it shares with the original."""
        if not (self.location.database and self._artifacts):
            return True
        path = artifacts.local_path(uri)
        if path is None or not self._artifacts.exists():
            return False
        return any(each.exists() and each.samefile(self._artifacts) for each in path.resolve().parents)

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        """Excludes other processes on a local store. A server offers no lock, and readers need none."""
        database = self.location.database
        if database is None or self.is_read_only:
            yield
            return
        lock = FileLock(database.with_name(f".{purpose}.lock"))
        try:
            held = lock.acquire(timeout=_QUIET_SECONDS)
        except Timeout:
            _log.warning("Waiting for another spansweep command, which holds %s.", lock.lock_file)
            held = lock.acquire()
        with held:
            yield

    def reading(self, uri: str) -> AbstractContextManager[Path]:
        return artifacts.reading(uri, self.location.uri)

    def writing(self, uri: str) -> AbstractContextManager[Path]:
        return artifacts.writing(uri, self.location.uri)

    def read_json(self, uri: str) -> Any:
        with self.reading(uri) as path:
            return json.loads(path.read_bytes())

    def write_json(self, uri: str, content: Any) -> None:
        # MlflowClient.log_dict remembers a run's address by its id, which the copies of a store share.
        artifacts.write_text(uri, json.dumps(content, indent=2, default=str), self.location.uri)

    def curve(self, run_id: str, key: str) -> dict[int, float]:
        """A metric by epoch. Where a resumed trial logged an epoch twice, the later value counts."""
        history = self.client.get_metric_history(run_id, key)
        return {metric.step: metric.value for metric in sorted(history, key=lambda m: (m.step, m.timestamp))}

    @contextmanager
    def new_run(self, experiment_id: str, name: str, tags: dict[str, str]) -> Iterator[Run]:
        """A run that is FINISHED only if the block, which writes its files, ends without an error."""
        run, status = self.client.create_run(experiment_id, run_name=name, tags=tags), "FAILED"
        try:
            yield run
            status = "FINISHED"
        finally:
            self.client.set_terminated(run.info.run_id, status)

    def experiment_id(self, name: str) -> str:
        with self.lock("create"):
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                try:
                    # Given only a database, MLflow would put artifacts in ./mlruns.
                    return self.client.create_experiment(
                        name,
                        self._artifacts.as_uri() if self._artifacts else None,
                        # Otherwise the UI opens it as one for language model applications.
                        {"mlflow.experimentKind": "custom_model_development"},
                    )
                except MlflowException as error:
                    if error.error_code != "RESOURCE_ALREADY_EXISTS":
                        raise
                    experiment = self.client.get_experiment_by_name(name)
        assert experiment is not None
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {name} was deleted; restore it or set tracking.experiment"
            )
        return str(experiment.experiment_id)

    def artifact_root(self, experiment: str) -> str:
        return str(self.client.get_experiment(self.experiment_id(experiment)).artifact_location)

    def search_runs(self, experiment_id: str | None, condition: str, order: str = "ASC") -> Iterator[Run]:
        """Every match, oldest first, through all pages. With no experiment, in all of them."""
        everywhere = (each.experiment_id for each in all_pages(self.client.search_experiments))
        ids = [experiment_id] if experiment_id else list(everywhere)
        return all_pages(partial(self.client.search_runs, ids, condition, order_by=[f"start_time {order}"]))


def all_pages(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        if not (token := page.token):
            return


@cache
def _warn_of_escapes(folder: Path) -> None:
    # mlflow.pyfunc.load_model decodes a local path twice, and then reports a missing MLmodel file.
    if escape := re.search("%[0-9A-Fa-f]{2}", str(folder)):
        _log.warning("MLflow cannot load models from a path with %s in it; rename %s.", escape[0], folder)


def is_missing(error: MlflowException) -> bool:
    return error.error_code in {"RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"}
