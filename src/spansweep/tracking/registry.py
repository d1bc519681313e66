"""Registered models: their versions, aliases and history."""

import json
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..corpus.document import Document, Entity, Relation
from ..errors import InputError, check_format, first_line
from .location import Location
from .locks import model_lock
from .store import Store, is_missing
from .sweeps import user_name

FORMAT = 1
# The width of MLflow's column.
_DESCRIPTION_CHARACTERS = 5000
_URI = re.compile(r"(?:models:/)?(\w[\w.\- ]*)(?:@(\w+)|/(\d+|latest))?")


@dataclass(frozen=True, kw_only=True)
class Event:
    """One line of a model's history."""

    when: str
    who: str
    version: int
    what: str
    why: str
    champion_before: int | None

    def __str__(self) -> str:
        before = f"champion before: {self.champion_before or 'none'}"
        return f"{self.when[:19]}Z, {self.who}: version {self.version} {self.what} ({before}). {self.why}"


@dataclass(frozen=True, kw_only=True)
class Version:
    """What is on record of a version. One that spansweep did not make has only a number and a source."""

    number: int
    source: str
    run_ids: list[str]
    sweep_id: str | None
    dataset_id: str | None
    # The digest of its weights.
    weights: str | None
    decision: str | None
    # The settings that it was last judged with.
    gate: dict[str, Any]

    @property
    def checkpoint_uri(self) -> str:
        return f"{self.source}/artifacts/checkpoint"


class RegisteredModel:
    """Whatever writes here must hold `lock`, and so must the reads that the write depends on."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self._client, self.name = store, store.client, name

    def create(self) -> None:
        try:
            self._client.create_registered_model(self.name, {"spansweep.format": str(FORMAT)})
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise

    def exists(self) -> bool:
        return bool(self._client.search_registered_models(f"name = '{self.name}'"))

    def lock(self) -> AbstractContextManager[None]:
        return model_lock(self._client, self.name)

    def versions(self) -> dict[int, ModelVersion]:
        self._stored()
        return {
            int(each.version): each for each in self._client.search_model_versions(f"name = '{self.name}'")
        }

    def version(self, number: int) -> Version:
        found = self._version(number)
        return Version(
            number=number,
            source=str(found.source),
            run_ids=runs_in(found),
            gate=json.loads(found.tags.get("gate", "{}")),
            **{key: found.tags.get(key) for key in ("sweep_id", "dataset_id", "weights", "decision")},
        )

    def load(self, version: int, *, device: str | None = None) -> LoadedModel:
        with ExitStack() as stack, _named(self.uri(version)):
            loaded = LoadedModel(
                stack.enter_context(self.store.reading(self.version(version).source)), device=device
            )
            # The model imports the code that it carries as it needs it, so a download must last as long.
            weakref.finalize(loaded, stack.pop_all().close)
        return loaded

    def version_of(self, run_ids: Sequence[str]) -> int | None:
        """The version that holds these runs' checkpoints: one, or an ensemble's."""
        return next(
            (number for number, each in self.versions().items() if runs_in(each) == list(run_ids)), None
        )

    def alias(self, alias: str) -> int | None:
        # A version is an int from SQLite and a str over HTTP.
        number = self._stored().aliases.get(alias)
        return None if number is None else int(number)

    @property
    def requires_approval(self) -> bool:
        """Whether the model's owners ask for approval, whatever a sweep's settings say."""
        return bool(self._stored().tags.get("approval") == "required")

    def register(self, source: str, run_id: str, lineage: Mapping[str, str]) -> int:
        return int(self._client.create_model_version(self.name, source, run_id, dict(lineage)).version)

    def read(self, version: int, file: str) -> Any:
        """A JSON file that was packaged with the version."""
        return self.store.read_json(f"{self._version(version).source}/{file}")

    def uri(self, version: int) -> str:
        return f"models:/{self.name}/{version}"

    def record(self, version: int, what: str, why: str, tags: Mapping[str, str] = {}) -> Event:
        """Say on the version who decided what, when and why."""
        now, champion = datetime.now(UTC), self.alias("champion")
        event = Event(
            when=now.isoformat(timespec="microseconds"),
            who=user_name(),
            version=version,
            what=what,
            why=why,
            champion_before=champion,
        )
        events = [*_events(self._version(version)), event]
        latest = {
            f"history.{len(events):04}": json.dumps(asdict(event), ensure_ascii=False),
            "decision": what,
            "reason": why,
            "decided_by": event.who,
            "decided_at": now.isoformat(timespec="seconds"),
            "previous_champion": str(champion or "none"),
        }
        for key, value in {**latest, **tags}.items():
            self._client.set_model_version_tag(self.name, str(version), key, value)
        lines = "\n".join(f"- {markdown_text(str(each))}" for each in reversed(events))
        self._client.update_model_version(self.name, str(version), lines[:_DESCRIPTION_CHARACTERS])
        return event

    def record_gate(
        self,
        version: int,
        what: str,
        why: str,
        *,
        gate: dict[str, Any],
        next_step: str,
        unbeaten: list[int] | None,
    ) -> None:
        """A version that becomes champion has `unbeaten`: the champions that it did not outscore."""
        tags = {"gate": json.dumps(gate), "next_step": next_step or "none"}
        if unbeaten is not None:
            tags |= {"unbeaten": json.dumps(unbeaten), "rolled_back": "false"}
        self.record(version, what, why, tags)

    def record_rollback(self, version: int, why: str) -> Event:
        return self.record(version, "rolled back", why, {"rolled_back": "true"})

    def history(self) -> list[Event]:
        events = (event for version in self.versions().values() for event in _events(version))
        return sorted(events, key=lambda event: event.when)

    def earlier_champions(self) -> list[int]:
        """The versions that rollbacks would restore, the next one last."""
        stack = json.loads(self._stored().tags.get("earlier_champions", "[]"))
        # Someone may have deleted a version or moved the alias by hand.
        usable = self.versions().keys() - {self.alias("champion")}
        return [number for number in stack if number in usable]

    def set_challenger(self, version: int) -> None:
        self._client.set_registered_model_alias(self.name, "challenger", str(version))

    def set_champion(self, version: int, *, remember: bool = True) -> None:
        """With `remember`, a rollback would bring the present champion back."""
        present = self.alias("champion")
        stack = self.earlier_champions() + ([present] if present and remember else [])
        # In this order, an interruption leaves a stack that is right for whichever version has the alias.
        self._client.set_registered_model_tag(self.name, "earlier_champions", json.dumps(stack))
        self._client.set_registered_model_alias(self.name, "champion", str(version))
        if self.alias("challenger") == version:
            self._client.delete_registered_model_alias(self.name, "challenger")

    def _version(self, version: int) -> ModelVersion:
        return self._client.get_model_version(self.name, str(version))

    def _stored(self) -> Any:
        with _named(f"the registered model {self.name}"):
            stored = self._client.get_registered_model(self.name)
        check_format(f"the registered model {self.name}", stored.tags.get("spansweep.format", 0), FORMAT)
        return stored


class LoadedModel:
    """A registered model, loaded and called as a deploy job would."""

    def __init__(self, folder: Path, *, device: str | None = None) -> None:
        """With no `device`, the model chooses."""
        self.device = device
        with _named(str(folder)):
            self._model = mlflow.pyfunc.load_model(
                folder.absolute().as_uri(), model_config={"device": device} if device else None
            )
        self.entities_given = bool((self._model.metadata.metadata or {}).get("entities_given"))

    def answer(self, request: Any, params: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        # MLflow would drop them with a warning, and every label would seem to have met the precision.
        if params and not self._model.metadata.get_params_schema():
            raise InputError("this version has no calibration and takes no parameters; promote a new sweep")
        try:
            return list(self._model.predict(request, None if params is None else dict(params)))
        except MlflowException as error:
            if error.error_code != "INVALID_PARAMETER_VALUE":
                raise
            raise InputError(error.message) from error

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        items = [
            (replace(d, relations=()).to_json() if self.entities_given else {"text": d.text})
            | {"group": d.group}
            for d in documents
        ]
        answers = self._model.predict(items)
        return [_document(document.text, answer) for document, answer in zip(documents, answers, strict=True)]


def runs_in(version: ModelVersion) -> list[str]:
    return str(version.tags.get("members", version.run_id)).split()


def find_version(store: Store, uri: str, number: str | None = None) -> tuple[RegisteredModel, int]:
    """What `models:/NAME@ALIAS` or `models:/NAME/3` names in this store. A name alone means its champion.

    A `number` takes the place of the alias or version in the URI.
    """
    if not (named := _URI.fullmatch(uri)):
        raise InputError(f"{uri} names no registered model; write models:/NAME@champion")
    model = RegisteredModel(store, named[1])
    versions, wanted = model.versions(), number or named[3]
    if wanted == "latest":
        found = max(versions, default=None)
    else:
        found = int(wanted) if wanted and wanted.isdigit() else model.alias(named[2] or "champion")
    if found is None or found not in versions:
        raise InputError(f"{uri}: {model.name} has no such version; see: spansweep history {model.name}")
    return model, found


def find_model(location: Location, model: str) -> Path | tuple[RegisteredModel, int]:
    """An MLflow model's folder, which needs no store, or the version that a URI or a name stands for."""
    folder = Path(model).expanduser()
    if (folder / "MLmodel").is_file():
        return folder
    if not _URI.fullmatch(model):
        raise InputError(
            f"{model} is neither a model's folder nor a registered model, such as models:/NAME@champion"
        )
    return find_version(Store(location), model)


def registered_names(store: Store) -> list[str]:
    """Of the models that spansweep made."""
    return [each.name for each in store.client.search_registered_models() if "spansweep.format" in each.tags]


def is_registered(store: Store, run_id: str) -> bool:
    return bool(store.client.search_model_versions(f"run_id = '{run_id}'"))


def markdown_text(text: str) -> str:
    """Type names come from users' files, and must not become links or markup."""
    return re.sub(r"[\\`*\[\]<>|&~#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


@contextmanager
def _named(what: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if not is_missing(error):
            raise
        raise InputError(f"cannot load {what}: {first_line(error)}") from error


def _events(version: ModelVersion) -> list[Event]:
    tags = sorted(version.tags.items())
    return [Event(**json.loads(value)) for key, value in tags if key.startswith("history.")]


def _document(text: str, answer: dict[str, Any]) -> Document:
    return Document(
        text,
        tuple(Entity(e["start"], e["end"], e["type"], e["score"]) for e in answer["entities"]),
        tuple(Relation(r["head"], r["tail"], r["type"], r["score"]) for r in answer["relations"]),
    )
