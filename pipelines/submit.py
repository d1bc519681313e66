"""The pipeline as a run, or a recurring run, on a Kubeflow install."""

import io
import json
import logging
import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from kfp import Client
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from ..components.settings import DEFERRED, pack
from ..config.composing import BUNDLED, Composer
from ..config.schema import Config
from ..corpus.settings import as_list
from ..corpus.splits import AUXILIARY, SPLITS
from ..errors import InputError, RunError, first_line, require
from ..formats.sources import hub, remote
from ..process import changed_environment
from ..tracking.settings import require_server
from .search import compile_pipeline

_CRON_FIELD = r"[\w*?/,-]+"
# An older backend accepts the run, and then fails its first step on the `optional` of a Secret's variables.
_OLDEST_BACKEND = (2, 15)


@dataclass(frozen=True, kw_only=True)
class Kubeflow:
    host: str
    namespace: str | None = None
    token_file: Path | None = None

    def __post_init__(self) -> None:
        require_server("--host", self.host, "the file that --token-file names")


def cluster_config(overrides: Sequence[str], folder: Path | None) -> Config:
    """The configuration as pods will need it: on Ray unless it says otherwise, and with no file from here."""
    chosen = any(override.startswith("cluster=") for override in overrides)
    with changed_environment(DEFERRED):
        config = Composer(folder).load(overrides if chosen else ["cluster=ray", *overrides])
    if config.registry.name is None:
        raise InputError("a cluster's store is shared, so give registry.name=NAME")
    if not config.data.train:
        raise InputError("data.train is not set; give s3://BUCKET/KEY, or try experiment=demo")
    for split in (*SPLITS, AUXILIARY, "unlabelled"):
        names = getattr(config.data, split)
        for name in [names] if isinstance(names, str) and not names.startswith("[") else as_list(names):
            if name.startswith(remote.WEB_PREFIXES):
                remote.split_checksum(name)
            elif not name.startswith((remote.S3_PREFIX, hub.PREFIX, str(BUNDLED))):
                raise InputError(f"data.{split}={name}: pods cannot read this machine's files; put it in S3")
    if len(as_list(config.data.labels)) == 1:
        raise InputError(f"data.labels={config.data.labels}: pods cannot read that file; list the names")
    for encoder in config.encoders:
        if Path(encoder.name).is_dir():
            raise InputError(f"model.name={encoder.name}: pods cannot read this machine's folders")
    if (student := config.compress.student) and Path(student).is_dir():
        raise InputError(f"compress.student={student}: pods cannot read this machine's folders")
    return config


def submit(config: Config, kubeflow: Kubeflow, *, image: str, schedule: str | None = None) -> dict[str, str]:
    """The new run's id, and its page in Kubeflow's UI."""
    require(bool(re.fullmatch(r"\S+", image)), "--image", "an image's name", repr(image))
    cron = None if schedule is None else _six_fields(schedule)
    token = kubeflow.token_file.read_text().strip() if kubeflow.token_file else None
    with tempfile.TemporaryDirectory() as folder, _explained(kubeflow.host):
        compile_pipeline(package := Path(folder, "spansweep.yaml"))
        client = Client(kubeflow.host, namespace=kubeflow.namespace or "kubeflow", existing_token=token)
        _require_backend(client, kubeflow.host)
        experiment = client.create_experiment(config.tracking.experiment, namespace=kubeflow.namespace)
        run = {
            "experiment_id": experiment.experiment_id,
            "job_name": config.registry.name,
            "pipeline_package_path": str(package),
            "params": {"image": image, "settings": pack(config)},
        }
        if cron:
            # A run that is late or still going must not queue up others behind it.
            created = client.create_recurring_run(
                **run, cron_expression=cron, max_concurrency=1, no_catchup=True
            )
            page, run_id = "recurringrun", created.recurring_run_id
        else:
            page, run_id = "runs", client.run_pipeline(**run).run_id
    ui = os.environ.get("KF_PIPELINES_UI_ENDPOINT") or kubeflow.host
    return {"url": f"{ui.rstrip('/')}/#/{page}/details/{run_id}", "id": run_id}


def _require_backend(client: Client, host: str) -> None:
    """A build that tells no version is let through."""
    # kfp's model of this answer leaves the version out, so the JSON is read as it came.
    answer = client.healthzs.healthz_service_get_healthz(_preload_content=False)
    # The API server has one name for it, and the UI's server, which stands in front, another.
    found = re.search(rb'"(?:tag_name|apiServerTagName)":\s*"v?(\d+)\.(\d+)\.', answer.data)
    if found and (version := (int(found[1]), int(found[2]))) < _OLDEST_BACKEND:
        has, needs = (".".join(map(str, each)) for each in (version, _OLDEST_BACKEND))
        raise InputError(
            f"{host} runs Kubeflow Pipelines {has}, and the pipeline needs {needs} or later; "
            "upgrade it, or use `spansweep run cluster=ray`, which needs no Kubeflow"
        )


def _six_fields(schedule: str) -> str:
    """Kubeflow's cron starts with seconds, so it would run the usual `0 2 * * *` every hour."""
    fields = schedule.split()
    valid = len(fields) == 5 and all(re.fullmatch(_CRON_FIELD, field) for field in fields)
    require(valid, "--schedule", "five cron fields, such as '0 2 * * 1'", repr(schedule))
    return " ".join(["0", *fields])


@contextmanager
def _explained(host: str) -> Iterator[None]:
    # The client prints links, warns of its own version, and logs a traceback for each retry.
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            yield
    except ApiException as error:
        if error.status in (401, 403):
            raise InputError(f"{host} refused access; check --token-file and --namespace") from None
        raise RunError(f"{host} answered {error.status}: {_message(error)}") from None
    except (HTTPError, TimeoutError) as error:
        raise RunError(f"cannot reach Kubeflow Pipelines; check --host {host}. {first_line(error)}") from None
    finally:
        logging.disable(logging.NOTSET)


def _message(error: ApiException) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except ValueError, LookupError, TypeError:
        return str(error.reason)
