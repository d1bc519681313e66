"""A registered model's past: reading it, and going back to it."""

from dataclasses import dataclass

from ..errors import InputError
from ..tracking.compact import refuse_copies
from ..tracking.events import RESTORED, Event
from ..tracking.registry import RegisteredModel
from ..tracking.settings import RegistrySettings
from ..tracking.store import Store

# An event must fit in a tag.
_REASON_CHARACTERS = 2000


@dataclass(frozen=True, kw_only=True)
class History:
    name: str
    champion: int | None
    challenger: int | None
    events: list[Event]


@dataclass(frozen=True, kw_only=True)
class RolledBack:
    """`version` is the champion now."""

    name: str
    version: int
    rolled_back: int


def open_model(store: Store, name: str) -> RegisteredModel:
    if name.startswith("models:"):
        raise InputError(f"give the registered model's name alone, and not the URI {name}")
    # The name goes into a search, so it must be one that promotion would have accepted.
    RegistrySettings(name=name)
    model = RegisteredModel(store, name)
    if not model.versions():
        raise InputError(f"the registered model {name} has no versions")
    return model


def history(store: Store, name: str) -> History:
    model = open_model(store, name)
    return History(
        name=name,
        champion=model.alias("champion"),
        challenger=model.alias("challenger"),
        events=model.history(),
    )


def rollback(store: Store, name: str, *, reason: str | None = None) -> RolledBack:
    """Restore the champion before. No model is loaded, so this works when the champion does not."""
    if len(reason or "") > _REASON_CHARACTERS:
        raise InputError(f"the reason may have up to {_REASON_CHARACTERS:,} characters")
    model = open_model(store, name)
    refuse_copies(model, "roll back")
    with model.lock():
        champion, earlier = model.alias("champion"), model.earlier_champions()
        if champion is None or not earlier:
            raise InputError(f"{name} has no earlier champion to restore")
        restored, why = earlier[-1], reason or "No reason was given."
        model.record_rollback(champion, why)
        model.record(restored, RESTORED, f"Version {champion} was rolled back. {why}")
        model.set_champion(restored, remember=False)
    return RolledBack(name=name, version=restored, rolled_back=champion)
