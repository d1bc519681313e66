"""Registered models: their versions, aliases and history."""

import json
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..corpus.document import Document, Entity, Relation
from ..errors import InputError, check_format, first_line
from .compact import copy_follows, missing_copy, refuse_copies
from .descriptions import describe_model, describe_version
from .events import ROLLED_BACK, Event, read_events, read_format_1
from .links import with_summary
from .location import Location
from .locks import model_lock
from .model_versions import Version
from .store import Store, all_pages, is_missing
from .sweeps import user_name

# Format 1 kept events and all lineage in the versions' tags. The first write to such a model upgrades it.
FORMAT = 2
CARD = "card.json"
# MLflow's table of versions shows every tag of each. It hides only a registered model's, by this prefix.
_HIDDEN = "mlflow.spansweep."
_HISTORY, _LINEAGE = f"{_HIDDEN}history.", f"{_HIDDEN}lineage."
_EARLIER_CHAMPIONS, _PAGE = f"{_HIDDEN}earlier_champions", f"{_HIDDEN}page"
_HIDDEN_LINEAGE = {"encoder", "point", "val_f1", "test_f1", "weights", "test_sample", "origin"}
_FORMAT_1_TAG = re.compile(r"history\.\d+|gate|next_step|unbeaten|rolled_back")
_URI = re.compile(r"(?:models:/)?(\w[\w.\- ]*)(?:@(\w+)|/(\d+|latest))?")


class RegisteredModel:
    """Whatever writes here must hold `lock`, and so must the reads that the write depends on."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self._client, self.name = store, store.client, name

    def create(self, tags: Mapping[str, str] = {}) -> None:
        refuse_copies(self, "promote")
        try:
            self._client.create_registered_model(self.name, {"spansweep.format": str(FORMAT), **tags})
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise

    def exists(self) -> bool:
        return bool(self._client.search_registered_models(f"name = '{self.name}'"))

    def lock(self) -> AbstractContextManager[None]:
        return model_lock(self._client, self.name)

    def versions(self) -> dict[int, ModelVersion]:
        self._stored()
        found = all_pages(partial(self._client.search_model_versions, f"name = '{self.name}'"))
        return {int(each.version): each for each in found}

    def version(self, number: int) -> Version:
        stored = self._stored()
        return self._read_version(self._version(number), stored, self._history(stored))

    def all_versions(self) -> list[Version]:
        """Oldest first."""
        stored = self._stored()
        history = self._history(stored)
        return [self._read_version(each, stored, history) for _, each in sorted(self.versions().items())]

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
        return next((each.number for each in self.all_versions() if each.run_ids == list(run_ids)), None)

    def alias(self, alias: str) -> int | None:
        # A version is an int from SQLite and a str over HTTP.
        number = self._stored().aliases.get(alias)
        return None if number is None else int(number)

    @property
    def requires_approval(self) -> bool:
        """Whether the model's owners ask for approval, whatever a sweep's settings say."""
        return bool(self._stored().tags.get("approval") == "required")

    def register(
        self, source: str, run_id: str, lineage: Mapping[str, str], *, model_id: str | None = None
    ) -> int:
        """`model_id` is that of the logged model whose files are at `source`."""
        self._upgrade()
        # It is made with all its lineage, so that an interruption cannot leave it without.
        made = self._client.create_model_version(self.name, source, run_id, dict(lineage), model_id=model_id)
        self._tidy(made)
        return int(made.version)

    def amend_lineage(self, version: int, facts: Mapping[str, str]) -> None:
        """These are not shown as the version's tags."""
        known = _hidden_lineage(self._stored(), version)
        self._set_tag(f"{_LINEAGE}{version}", json.dumps(known | dict(facts), ensure_ascii=False))

    def read(self, version: int, file: str) -> Any:
        """A JSON file that was packaged with the version."""
        return self.store.read_json(f"{self._version(version).source}/{file}")

    def card(self, version: int) -> dict[str, Any]:
        try:
            return dict(self.read(version, CARD))
        except (OSError, ValueError, MlflowException) as error:
            raise InputError(f"cannot read the card of {self.uri(version)}: {first_line(error)}") from error

    def uri(self, version: int) -> str:
        return f"models:/{self.name}/{version}"

    def record(self, version: int, what: str, why: str, tags: Mapping[str, str] = {}) -> Event:
        """Add to the history who decided what, when and why. `tags` go on the version."""
        return self._append(self._event(version, what, why), tags)

    def record_gate(
        self, version: int, what: str, why: str, *, gate: dict[str, Any], unbeaten: list[int] | None
    ) -> None:
        """A version that becomes champion has `unbeaten`: the champions that it did not outscore."""
        self._append(replace(self._event(version, what, why), gate=gate, unbeaten=unbeaten), {})

    def record_rollback(self, version: int, why: str) -> Event:
        return self.record(version, ROLLED_BACK, why)

    def history(self) -> list[Event]:
        return self._history(self._stored())

    def earlier_champions(self) -> list[int]:
        """The versions that rollbacks would restore, the next one last."""
        tags = self._stored().tags
        stack = json.loads(tags.get("earlier_champions") or tags.get(_EARLIER_CHAMPIONS, "[]"))
        # Someone may have deleted a version or moved the alias by hand.
        usable = {
            each.number for each in self.all_versions() if not (each.is_champion or each.is_rolled_back)
        }
        return [number for number in stack if number in usable]

    def set_challenger(self, version: int) -> None:
        self._client.set_registered_model_alias(self.name, "challenger", str(version))
        self.describe()

    def set_champion(self, version: int, *, remember: bool = True) -> None:
        """The one place where the alias moves. With `remember`, a rollback would undo the move."""
        self._upgrade()
        present = self.alias("champion")
        stack = self.earlier_champions() + ([present] if present and remember else [])
        # In this order, an interruption leaves a stack that is right for whichever version has the alias.
        self._set_tag(_EARLIER_CHAMPIONS, json.dumps(stack))
        with copy_follows(self, version):
            self._client.set_registered_model_alias(self.name, "champion", str(version))
        if self.alias("challenger") == version:
            self._client.delete_registered_model_alias(self.name, "challenger")
        self.describe()

    def set_page(self, page: str) -> None:
        """The address in MLflow's UI to which the model's description leads."""
        if self._stored().tags.get(_PAGE) != page:
            self._set_tag(_PAGE, page)

    def describe(self) -> None:
        """Make the descriptions of the model and its versions say what the history and the aliases do."""
        stored, found, versions = self._stored(), self.versions(), self.all_versions()
        for each in versions:
            if each.events and (text := describe_version(each)) != found[each.number].description:
                self._client.update_model_version(self.name, str(each.number), text)
        text = with_summary(stored.description, describe_model(versions, stored.tags.get(_PAGE)))
        if text != stored.description:
            self._client.update_registered_model(self.name, text)

    def _event(self, version: int, what: str, why: str) -> Event:
        return Event(
            when=datetime.now(UTC).isoformat(timespec="microseconds"),
            who=user_name(),
            version=version,
            what=what,
            why=why,
            champion_before=self.alias("champion"),
        )

    def _append(self, event: Event, tags: Mapping[str, str]) -> Event:
        self._upgrade()
        last = max((key for key in self._stored().tags if key.startswith(_HISTORY)), default="0")
        self._write_event(int(last.removeprefix(_HISTORY)) + 1, event)
        for key, value in {**event.tags, **tags}.items():
            self._client.set_model_version_tag(self.name, str(event.version), key, value)
        return event

    def _write_event(self, number: int, event: Event) -> None:
        self._set_tag(f"{_HISTORY}{number:06}", event.to_tag())

    def _history(self, stored: Any) -> list[Event]:
        if _format(stored) < FORMAT:
            return read_format_1([each.tags for each in self.versions().values()])
        return read_events(stored.tags, _HISTORY)

    def _read_version(self, found: ModelVersion, stored: Any, history: list[Event]) -> Version:
        champion, challenger = (stored.aliases.get(alias) for alias in ("champion", "challenger"))
        return Version(
            name=self.name,
            number=int(found.version),
            source=str(found.source),
            created=datetime.fromtimestamp(found.creation_timestamp / 1000, UTC),
            run_id=found.run_id,
            lineage=found.tags | _hidden_lineage(stored, int(found.version)),
            history=history,
            champion=champion and int(champion),
            challenger=challenger and int(challenger),
        )

    def _upgrade(self) -> None:
        """Nothing is deleted before the new format holds it, so an interruption loses nothing."""
        stored = self._stored()
        if _format(stored) < FORMAT:
            for number, event in enumerate(self._history(stored), 1):
                self._write_event(number, event)
            self._set_tag(_EARLIER_CHAMPIONS, stored.tags.get("earlier_champions", "[]"))
            self._set_tag("spansweep.format", str(FORMAT))
        if "earlier_champions" in stored.tags:
            self._client.delete_registered_model_tag(self.name, "earlier_champions")
        for found in self.versions().values():
            self._tidy(found)

    def _tidy(self, found: ModelVersion) -> None:
        """Leave a sweep's version the few tags that people read. Any other's tags are its maker's."""
        if "sweep_id" not in found.tags:
            return
        keys = _HIDDEN_LINEAGE | ({"members"} if len(found.tags.get("members", "").split()) == 1 else set())
        if hidden := {key: value for key, value in found.tags.items() if key in keys}:
            self.amend_lineage(int(found.version), hidden)
        for key in [*hidden, *filter(_FORMAT_1_TAG.fullmatch, found.tags)]:
            self._client.delete_model_version_tag(self.name, str(found.version), key)

    def _set_tag(self, key: str, value: str) -> None:
        self._client.set_registered_model_tag(self.name, key, value)

    def _version(self, version: int) -> ModelVersion:
        return self._client.get_model_version(self.name, str(version))

    def _stored(self) -> Any:
        with _named(f"the registered model {self.name}"):
            stored = self._client.get_registered_model(self.name)
        check_format(f"the registered model {self.name}", _format(stored), FORMAT)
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

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        items = [
            (replace(d, relations=()).to_json() if self.entities_given else {"text": d.text})
            | {"group": d.group}
            for d in documents
        ]
        answers = self._model.predict(items)
        return [_document(document.text, answer) for document, answer in zip(documents, answers, strict=True)]


def versions_from(store: Store, sweep_id: str) -> list[Version]:
    """The versions, of any name, that are a winner of this sweep or a copy of one."""
    found = store.client.search_model_versions(f"tags.sweep_id = '{sweep_id}'")
    return [
        version
        for name in sorted({each.name for each in found})
        for version in RegisteredModel(store, name).all_versions()
        if version.sweep_id == sweep_id and version.test_sample
    ]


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
    if found is None and (advice := missing_copy(model)):
        raise InputError(advice)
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


@contextmanager
def _named(what: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if not is_missing(error):
            raise
        raise InputError(f"cannot load {what}: {first_line(error)}") from error


def _hidden_lineage(stored: Any, version: int) -> dict[str, str]:
    return dict(json.loads(stored.tags.get(f"{_LINEAGE}{version}", "{}")))


def _format(stored: Any) -> int:
    return int(stored.tags.get("spansweep.format", 0))


def _document(text: str, answer: dict[str, Any]) -> Document:
    return Document(
        text,
        tuple(Entity(e["start"], e["end"], e["type"], e["score"]) for e in answer["entities"]),
        tuple(Relation(r["head"], r["tail"], r["type"], r["score"]) for r in answer["relations"]),
    )
