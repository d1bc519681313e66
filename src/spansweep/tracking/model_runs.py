"""The runs that belong to a registered model and to no sweep: one for its page, and one for each copy."""

from collections.abc import Mapping

from mlflow.entities import RunInfo

from .store import Store
from .sweeps import user_name

EXPERIMENT = "spansweep-models"


def page_run(store: Store, name: str) -> RunInfo:
    """A registered model has no artifacts of its own."""
    experiment_id = store.experiment_id(EXPERIMENT)
    condition = f"tags.`spansweep.kind` = 'model' and tags.registry_name = '{name}'"
    if found := next(store.search_runs(experiment_id, condition), None):
        return found.info
    return _new_run(store, name, {"spansweep.kind": "model", "registry_name": name})


def copy_run(store: Store, name: str, lineage: Mapping[str, str]) -> RunInfo:
    """MLflow takes a version's files only from a run, and the original's may be in another store."""
    shown = {key: lineage[key] for key in ("copied_from", "sweep_id", "run_id", "dataset_id")}
    return _new_run(store, f"copy to {name}", {"spansweep.kind": "copy", "registry_name": name, **shown})


def _new_run(store: Store, name: str, tags: dict[str, str]) -> RunInfo:
    with store.new_run(store.experiment_id(EXPERIMENT), name, tags | {"mlflow.user": user_name()}) as run:
        return run.info
