"""Predictions from a model, however the user names it: by a folder, a URI or a registered name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..corpus.document import Document
from ..encoders.loading import silence_transformers
from ..errors import InputError
from ..serving.predictor import Predictor, chunks
from ..serving.requests import Service
from ..tasks.checkpoint import MANIFEST
from ..tracking.location import Location

if TYPE_CHECKING:
    from ..tracking.registry import LoadedModel


def predict(location: Location, model: str, documents: Iterable[Document]) -> Iterator[Document]:
    """`model` is a checkpoint folder, an MLflow model's URI or folder, or a registered name."""
    run, entities_given = _load(location, model)
    for number, chunk in enumerate(chunks(documents)):
        if entities_given and number == 0 and not any(document.entities for document in chunk):
            raise InputError(
                f"{model} finds the relations between given entities, and the input gives none; "
                'use a labelled file or JSON lines with "text" and "entities", or a model of task=joint'
            )
        yield from run(chunk)


def load_service(location: Location, model: str, device: str | None) -> Callable[..., list[dict[str, Any]]]:
    """The function that answers requests as a registered model does."""
    silence_transformers()
    if folder := _checkpoint_folder(model):
        return Service(str(folder), device or "auto").predict
    return _load_packaged(location, model, device).answer


def _load(location: Location, model: str) -> tuple[Callable[[Sequence[Document]], Iterable[Document]], bool]:
    silence_transformers()
    if folder := _checkpoint_folder(model):
        predictor = Predictor(folder)
        return predictor.predict, predictor.task.measure.entities_given
    loaded = _load_packaged(location, model, None)
    return loaded.predict, loaded.entities_given


def _checkpoint_folder(model: str) -> Path | None:
    folder = Path(model).expanduser()
    return folder if any((folder / name).is_file() for name in (MANIFEST, "config.json")) else None


def _load_packaged(location: Location, model: str, device: str | None) -> LoadedModel:
    # A checkpoint needs no MLflow, which takes a second to import.
    from ..tracking.registry import LoadedModel, find_model

    found = find_model(location, model)
    return (
        LoadedModel(found, device=device)
        if isinstance(found, Path)
        else found[0].load(found[1], device=device)
    )
