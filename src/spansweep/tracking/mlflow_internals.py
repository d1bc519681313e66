"""The one file that uses MLflow's private parts: a few internal modules, and the wording of its errors.

pyproject.toml has an upper pin for them, and tests/tracking/test_mlflow_internals.py fails when they change.
Each import is late, so that a worker that writes to a local store never pays for it.
"""

import errno
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import InputError, RunError, first_line
from .location import without_passwords

# SQLite, safetensors and shutil each wrap the system's error in their own.
_DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")


def artifact_repository(uri: str, tracking_uri: str | None) -> Any:
    """MLflow's public calls cannot delete an artifact, or upload to an address without asking for its run."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(uri, tracking_uri)


def create_tables(uri: str, artifact_root: str) -> None:
    """MlflowClient offers no way to keep the default experiment out of ./mlruns, or to close the file."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(uri, artifact_root).engine.dispose()


def ui_application(uri: str, artifact_root: str) -> Any:
    """What `mlflow server` runs, as an ASGI application. That command can put nothing in front of it."""
    # They are read on import. Job execution is for tracing features, and takes gigabytes.
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifact_root,
        _MLFLOW_SGI_NAME="uvicorn",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    with warnings.catch_warnings(action="ignore"):
        from mlflow.server.asgi import app
        from mlflow.server.handlers import initialize_backend_stores

        # Otherwise the UI's first requests import it at once, and one fails on the unfinished module.
        with suppress(ImportError):
            import mlflow.server.auth  # noqa: F401

    # The UI asks for such a link before each file, and then fetches the file without one.
    logging.getLogger("mlflow.server.handlers").addFilter(
        lambda r: "Presigned download" not in r.getMessage()
    )
    initialize_backend_stores(uri, uri, artifact_root)
    return app


def credentials(uri: str) -> Any:
    """The user's name, password and token, which may come from ~/.mlflow/credentials too."""
    from mlflow.utils.credentials import get_default_host_creds

    return get_default_host_creds(uri)


def ask_server(uri: str) -> Any:
    """The raw response to one small request. MlflowClient would retry, and then hide the status."""
    from mlflow.utils.rest_utils import http_request

    path = "/api/2.0/mlflow/experiments/search"
    return http_request(credentials(uri), path, "GET", params={"max_results": 1}, max_retries=0, timeout=15)


def is_outage(error: BaseException) -> bool:
    import botocore.exceptions as s3
    import requests
    from mlflow.exceptions import MlflowException, RestException

    if isinstance(error, requests.HTTPError):
        return error.response is not None and error.response.status_code >= 500
    if isinstance(error, MlflowException):
        # A local database's errors have the same codes, and waiting does not mend a full disk.
        from_server = isinstance(error, RestException) or error.message.startswith("API request to")
        return from_server and error.get_http_status_code() >= 500
    return isinstance(error, requests.RequestException | s3.ConnectionError | s3.HTTPClientError)


@contextmanager
def explained_errors() -> Iterator[None]:
    """Turn a failure of the store, the disk or S3 into an error that names its cause and what to do."""
    try:
        yield
    except InputError, RunError:
        raise
    except Exception as error:
        if "attempt to write a readonly database" in str(error):
            raise InputError("the MLflow store is read-only; work on a writable copy of it") from error
        if cause := _cause(error):
            raise RunError(without_passwords(cause)) from error
        raise


def _cause(error: Exception) -> str | None:
    library = type(error).__module__
    if any(words in str(error) for words in _DISK_FULL):
        return "the disk is full; free some space. Finished trials are kept, and `sweep --resume` goes on"
    if "/mlflow-artifacts/" in str(error):
        return (
            "the MLflow server did not store or give a file; check this user's permissions, and the "
            f"server's --artifacts-destination and S3 credentials: {first_line(error)}"
        )
    if library.startswith("boto"):
        return f"S3 (AWS_ENDPOINT_URL and the AWS keys) failed: {first_line(error)}"
    if library.startswith(("mlflow", "sqlalchemy", "sqlite3")):
        return f"the MLflow store (MLFLOW_TRACKING_URI) failed: {first_line(error)}"
    return str(error) if isinstance(error, OSError) else None
