"""Links from Kubeflow's UI to MLflow's."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from kfp import dsl

from ..tracking.location import Location
from ..tracking.relocation import DATASETS_EXPERIMENT
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun


def datasets_url(location: Location) -> str:
    return _url(location, f"experiments/{Store(location).experiment_id(DATASETS_EXPERIMENT)}/runs")


def run_url(location: Location, sweep_id: str, run_id: str | None = None) -> str:
    return _url(
        location, f"experiments/{SweepRun(Store(location), sweep_id).experiment_id}/runs/{run_id or sweep_id}"
    )


def version_url(location: Location, name: str, version: int) -> str:
    return _url(location, f"models/{quote(name, safe='')}/versions/{version}")


def show(summary: dsl.Markdown, text: str, url: str | None = None) -> None:
    # A name or a reason may hold anything, and must stay text.
    plain = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
    link = f"\n[Open in MLflow](<{url}>)\n" if url else ""
    Path(summary.path).write_text(f"{plain}\n{link}", encoding="utf-8")


def _url(location: Location, page: str) -> str:
    """A browser seldom reaches the server by the name that a pod uses."""
    own = location.shown if location.uri.startswith("http") else "http://127.0.0.1:5000"
    return f"{(os.environ.get('SPANSWEEP_MLFLOW_UI') or own).rstrip('/')}/#/{page}"
