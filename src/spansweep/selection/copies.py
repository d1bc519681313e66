"""A version under another name or in another store, with all that a gate there needs to judge it."""

import json
import shutil
from dataclasses import asdict, dataclass
from typing import Self

from ..errors import InputError
from ..tracking.compact import refuse_copies
from ..tracking.datasets import copy_dataset
from ..tracking.logged_models import LoggedModel
from ..tracking.model_runs import copy_run
from ..tracking.model_versions import Version
from ..tracking.registry import RegisteredModel
from ..tracking.sweeps import SweepRun
from . import checks
from .results import Check
from .versions import read_winner

# The rest of a version's tags are its decisions, and what its owners have added.
_LINEAGE = ("sweep_id", "run_id", "encoder", "point", "val_f1", "test_f1", "weights", "test_sample")


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a copy must know of its sweep, and of its original when it was last copied."""

    precision: str
    sweep_format: int
    rolled_back: bool

    @classmethod
    def of(cls, copy: Version) -> Self:
        return cls(**json.loads(copy.lineage["origin"]))

    @property
    def objections(self) -> list[Check]:
        """A rollback must not be undone by way of another name."""
        remedy = "Fix what caused the rollback, and sweep again."
        return [checks.check("origin", False, "Its original was rolled back.", remedy)] * self.rolled_back


def copy_version(source: RegisteredModel, number: int, target: RegisteredModel) -> int:
    """The copy's version, which is made unless the target has one from the same runs."""
    original = source.version(number)
    refuse_copies(source, "compress it there after you copy")
    if not (original.test_sample and original.dataset_id):
        raise InputError(f"{original} is not the winner of a sweep, so no gate could judge a copy of it")
    winner, origin = read_winner(source, number), json.dumps(asdict(_origin(source, original)))
    target.create()
    if existing := target.version_of(original.run_ids):
        if not target.version(existing).copied_from:
            raise InputError(
                f"{target.name} version {existing} is this model already; "
                f"to judge it again: spansweep promote {original.sweep_id}"
            )
        with target.lock():
            target.amend_lineage(existing, {"origin": origin})
        return existing
    lineage = {key: original.lineage[key] for key in _LINEAGE} | {
        "members": " ".join(original.run_ids),
        "dataset_id": copy_dataset(source.store, original.dataset_id, target.store),
        "copied_from": original.uri
        + f" in {source.store.location.shown}" * (source.store is not target.store),
        "origin": origin,
    }
    with source.store.reading(original.source) as files:
        run = copy_run(target.store, target.name, lineage)
        with LoggedModel.create(target, run.run_id, winner.params) as (logged, folder):
            shutil.copytree(files, folder, dirs_exist_ok=True)
    return logged.register(lineage, {name: each.value for name, each in winner.test_intervals.items()})


def _origin(source: RegisteredModel, original: Version) -> Origin:
    if original.copied_from:
        earlier = Origin.of(original)
        # Its own registry has the later word, once someone has forced it in there.
        overruled = any(event.makes_champion for event in original.events)
        rolled_back = original.is_rolled_back or (earlier.rolled_back and not overruled)
        return Origin(precision=earlier.precision, sweep_format=earlier.sweep_format, rolled_back=rolled_back)
    run = SweepRun(source.store, str(original.sweep_id))
    return Origin(precision=run.precision, sweep_format=run.format, rolled_back=original.is_rolled_back)
