"""A version's files as a logged model, on which MLflow 3 builds its views of models and their lineage."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModelOutput, Metric

from . import artifacts
from .registry import RegisteredModel


@dataclass(frozen=True)
class LoggedModel:
    """The files of a version to be, which the run `run_id` made."""

    model: RegisteredModel
    run_id: str
    id: str
    uri: str

    @classmethod
    @contextmanager
    def create(
        cls, model: RegisteredModel, run_id: str, params: Mapping[str, Any]
    ) -> Iterator[tuple[LoggedModel, Path]]:
        """Gives an empty folder for the files too. If the block fails, nothing is left."""
        client = model.store.client
        made = client.create_logged_model(
            client.get_run(run_id).info.experiment_id,
            # A registered model's name may hold a full stop, and a logged model's may not.
            name=model.name.replace(".", "_"),
            source_run_id=run_id,
            params={name: str(value) for name, value in params.items() if value is not None},
        )
        logged = cls(model, run_id, made.model_id, made.artifact_location)
        try:
            with model.store.writing(logged.uri) as folder:
                yield logged, folder
        except BaseException:
            client.delete_logged_model(logged.id)
            raise
        client.finalize_logged_model(logged.id, "READY")

    def register(self, lineage: Mapping[str, str], test_scores: Mapping[str, float]) -> int:
        """The version that has these members' checkpoints: a new one, unless another process came first."""
        model, client = self.model, self.model.store.client
        with model.lock():
            earlier = model.version_of(lineage["members"].split())
            version = earlier or model.register(self.uri, self.run_id, lineage, model_id=self.id)
        if earlier:
            client.delete_logged_model(self.id)
            artifacts.delete(self.uri, model.store.location.uri)
            return earlier
        # A server sets this tag itself, and a database that is opened directly does not.
        versions = json.dumps([{"name": model.name, "version": version}])
        client.set_logged_model_tags(self.id, {"mlflow.modelVersions": versions})
        client.log_outputs(self.run_id, [LoggedModelOutput(self.id, 0)])
        # MLflow shows a model's metric on its run too, where an ensemble's must not pass for the run's own.
        prefix = "ensemble_test" if len(lineage["members"].split()) > 1 else "test"
        on = {"model_id": self.id, "dataset_name": "test", "dataset_digest": lineage["dataset_id"]}
        now = int(time.time() * 1000)
        client.log_batch(
            self.run_id,
            [Metric(f"{prefix}_{key}", value, now, 0, **on) for key, value in test_scores.items()],
        )
        return version
