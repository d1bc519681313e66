"""Turn a checkpoint into an MLflow model that loads without spansweep installed."""

import tempfile
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, Object, ParamSchema, ParamSpec, Property, Schema

from ..serving.bundle import bundle_source
from ..tasks.checkpoint import is_compact, member_folders, read_task

FORMAT = 1


def package_model(
    checkpoint: Path, files: Mapping[str, str], destination: Path, *, entities_given: bool
) -> None:
    """`files` go beside the MLmodel file, by name."""
    # MLflow asks for an input example, from which it would infer the schema that `_signature` leaves out.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        source = Path(scratch, "source")
        task = read_task(member_folders(checkpoint)[0]).name
        requirements = bundle_source(task, source, compact=is_compact(checkpoint))
        mlflow.pyfunc.save_model(
            str(destination),
            python_model=str(source / "serving" / "pyfunc.py"),
            artifacts={"checkpoint": str(checkpoint), "source": str(source)},
            signature=_signature(),
            model_config={"device": "auto"},
            # A local suffix such as +cpu names a build that a package index does not offer.
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in requirements],
            metadata={"spansweep_format": FORMAT, "entities_given": entities_given},
        )
    for name, text in files.items():
        (destination / name).write_text(text, encoding="utf-8")


def _signature() -> ModelSignature:
    """No inputs: any input schema makes MLflow reject or misread some of the shapes that callers send."""
    label = [Property("type", DataType.string), Property("score", DataType.double)]
    label.append(Property("review", DataType.boolean, required=False))
    entity = [
        Property("start", DataType.long),
        Property("end", DataType.long),
        Property("text", DataType.string),
    ]
    relation = [Property("head", DataType.long), Property("tail", DataType.long)]
    columns = {"entities": entity, "relations": relation}
    return ModelSignature(
        outputs=Schema([ColSpec(Array(Object(own + label)), name) for name, own in columns.items()]),
        params=ParamSchema([ParamSpec("precision", DataType.double, None)]),
    )
