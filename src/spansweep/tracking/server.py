"""A shared MLflow server: whether it lets this user in, and what a node needs to reach it."""

import os
from functools import cache

from mlflow.exceptions import MlflowException

from ..errors import InputError
from ..process import LIBRARY_DEFAULTS
from .location import Location
from .mlflow_internals import ask_server, credentials

_CREDENTIALS = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"


@cache
def connect(location: Location) -> None:
    setting = "tracking.uri or MLFLOW_TRACKING_URI (on a cluster's nodes, cluster.tracking_uri)"
    try:
        response = ask_server(location.uri)
    except MlflowException as error:
        raise InputError(f"no MLflow server answers at {location.shown}; check {setting}") from error
    if response.status_code == 403 and "Host header" in response.text:
        raise InputError(f"{location.shown} refuses this host name; add it to the server's --allowed-hosts")
    if response.status_code in {401, 403}:
        raise InputError(f"{location.shown} refused the credentials; check {_CREDENTIALS}")
    if not response.ok or "json" not in response.headers.get("Content-Type", ""):
        raise InputError(f"{location.shown} does not answer as MLflow does; check {setting}")


def node_environment(location: Location, artifact_uri: str) -> dict[str, str]:
    """What another machine needs to use this store as this user. S3's keys go only if it needs them."""
    names = [*LIBRARY_DEFAULTS, "MLFLOW_TRACKING_TOKEN"]
    if artifact_uri.startswith("s3://"):
        aws = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "DEFAULT_REGION", "ENDPOINT_URL")
        names += ["MLFLOW_S3_ENDPOINT_URL", *(f"AWS_{name}" for name in aws)]
    user = credentials(location.uri)
    environment = {name: os.environ.get(name) for name in names}
    environment |= {"MLFLOW_TRACKING_USERNAME": user.username, "MLFLOW_TRACKING_PASSWORD": user.password}
    return {name: value for name, value in environment.items() if value}
