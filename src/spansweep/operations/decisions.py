"""The decisions that name a model and no sweep. Each ends by bringing the model's pages up to date.

The gate is imported late, so that a rollback does not wait for torch.
"""

from collections.abc import Sequence

from ..config.composing import Composer
from ..errors import InputError
from ..selection import history
from ..selection.results import Decision
from ..tracking.location import Location
from ..tracking.registry import RegisteredModel, find_version
from ..tracking.store import Store
from .updates import updating_model


def rollback(store: Store, name: str, *, reason: str | None = None) -> history.RolledBack:
    with updating_model(store, name):
        return history.rollback(store, name, reason=reason)


def approve(store: Store, name: str, version: int | None = None) -> Decision:
    from ..stages import promote

    with updating_model(store, name):
        return promote.approve(store, name, version)


def copy(
    store: Store,
    model: str,
    overrides: Sequence[str] = (),
    *,
    to: Location | None = None,
    force: bool = False,
) -> Decision:
    """Register a version in the store `to`, or in its own, and judge it by the gate there.

    The overrides are `registry.*` and `gate.*` settings. The original's gate settings do not apply.
    """
    for override in overrides:
        if override.partition("=")[0].partition(".")[0] not in {"registry", "gate"}:
            raise InputError(f"this command takes only registry and gate settings, not {override}")
    composer = Composer()
    gate, named = composer.load(overrides).gate, composer.changes(overrides).get("registry.name")
    source, number = find_version(store, model)
    name, is_own = str(named or source.name), to in {None, store.location}
    if is_own and name == source.name:
        raise InputError(f"say where {source.name} is to go, with --to STORE or registry.name=NAME")
    from ..selection.copies import copy_version
    from ..stages.promote import promote_copy

    target = RegisteredModel(store if is_own or to is None else Store(to, create=True), name)
    version = copy_version(source, number, target)
    with updating_model(target.store, name):
        return promote_copy(target, version, gate, force=force)
