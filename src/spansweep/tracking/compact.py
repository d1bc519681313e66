"""NAME-compact, whose alias `champion` is a copy of NAME's champion or absent. NAME's lock covers both."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mlflow.exceptions import MlflowException

from ..errors import InputError
from .store import Store, is_missing

if TYPE_CHECKING:
    from .registry import RegisteredModel

EXPERIMENT = "spansweep-compact"
# The tag of a registered model that holds copies. A model that only has such a name is someone's own.
_COPY_OF = "spansweep.compact_of"

_log = logging.getLogger(__name__)


def copies_of(model: RegisteredModel) -> RegisteredModel:
    """The registered model for its copies, which need not exist yet."""
    refuse_copies(model, "compress")
    copies = _named_after(model)
    if (tags := _tags(copies)) is not None and tags.get(_COPY_OF) != model.name:
        raise InputError(f"{copies.name} is a model of its own, so it cannot hold copies of {model.name}")
    return copies


def refuse_copies(model: RegisteredModel, verb: str) -> None:
    """Only `compress` adds to a compact model, so that nothing gets there past its gate."""
    if source := (_tags(model) or {}).get(_COPY_OF):
        raise InputError(f"{model.name} holds the compact copies of {source}; {verb} {source} itself")


def missing_copy(copies: RegisteredModel) -> str | None:
    """What to do about a compact model that has no champion. None for any other model."""
    source = (_tags(copies) or {}).get(_COPY_OF)
    return source and (
        f"{copies.name} has no copy of the present champion, and no server can start on it. "
        f"To make one: spansweep compress {shlex.quote(source)}"
    )


@contextmanager
def compression_run(store: Store, name: str, params: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """The id of a run for one attempt, and the address for its model."""
    with store.new_run(store.experiment_id(EXPERIMENT), name, {"spansweep.kind": "compression"}) as run:
        for key, value in params.items():
            store.client.log_param(run.info.run_id, key, value)
        yield run.info.run_id, f"{run.info.artifact_uri}/model"


def log_verdict(store: Store, run_id: str, accepted: bool, reason: str, metrics: Mapping[str, float]) -> None:
    store.client.set_tag(run_id, "decision", "accepted" if accepted else "declined")
    store.client.set_tag(run_id, "reason", reason)
    for key, value in metrics.items():
        store.client.log_metric(run_id, key, value)


def register_copy(
    model: RegisteredModel, source: int, files: str, run_id: str, lineage: Mapping[str, str], reason: str
) -> tuple[int, bool]:
    """Add an accepted copy of that version. Gives its number, and whether it has the alias."""
    with model.lock():
        copies = copies_of(model)
        if _tags(copies) is None:
            copies.create(tags={_COPY_OF: model.name})
        number = copies.register(files, run_id, {**lineage, **_source_tags(model, source)})
        copies.record(number, "accepted", reason)
        if is_champion := model.alias("champion") == source:
            model.store.client.set_registered_model_alias(copies.name, "champion", str(number))
        copies.describe()
    return number, is_champion


@contextmanager
def copy_follows(model: RegisteredModel, champion: int) -> Iterator[None]:
    """Around the move of a model's alias to `champion`. Afterwards its newest copy has the alias, if any.

    The old copy loses the alias first, so that an interruption leaves none rather than a wrong one.
    """
    refuse_copies(model, "promote or roll back")
    client, copies = model.store.client, _named_after(model)
    if (_tags(copies) or {}).get(_COPY_OF) != model.name:
        yield
        return
    why = f"{model.uri(champion)} became the champion."
    if before := copies.alias("champion"):
        copies.record(before, "withdrawn", why)
        client.delete_registered_model_alias(copies.name, "champion")
    yield
    wanted = _source_tags(model, champion).items()
    if fitting := [number for number, each in copies.versions().items() if wanted <= each.tags.items()]:
        copies.record(max(fitting), "restored", why)
        client.set_registered_model_alias(copies.name, "champion", str(max(fitting)))
        _log.info("The champion of %s is now its version %d.", copies.name, max(fitting))
    else:
        _log.warning("%s", missing_copy(copies))
    copies.describe()


def _source_tags(model: RegisteredModel, version: int) -> dict[str, str]:
    # A model that is deleted and made again numbers its versions from 1, so the weights must agree too.
    return {"source_uri": model.uri(version), "source_weights": model.version(version).weights or "unknown"}


def _named_after(model: RegisteredModel) -> RegisteredModel:
    return type(model)(model.store, f"{model.name}-compact")


def _tags(model: RegisteredModel) -> dict[str, str] | None:
    """None if there is no such model."""
    try:
        return dict(model.store.client.get_registered_model(model.name).tags)
    except MlflowException as error:
        if not is_missing(error):
            raise
        return None
