"""A candidate against the champion, on test texts that neither learned from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..corpus.document import Document
from ..corpus.splits import Splits, text_hash
from ..errors import first_line
from ..scoring.measure import Measure
from ..tracking.registry import LoadedModel, RegisteredModel
from . import checks
from .results import Check, Comparison
from .settings import GateSettings
from .versions import read_trained


@dataclass(frozen=True, kw_only=True)
class Contest:
    checks: list[Check] = field(default_factory=list)
    comparison: Comparison | None = None
    # The compared champion's, on the candidate's validation split.
    predictions: list[Document] | None = None
    # The champions, present and past, that the candidate did not outscore. The best past champion is
    # always the present one or among these, so a gate never has to load them all.
    unbeaten: list[int] = field(default_factory=list)


class _UnusableError(Exception):
    """A champion that cannot be read or run."""


def hold_contest(
    model: RegisteredModel,
    version: int,
    candidate: LoadedModel,
    champion: int,
    splits: Splits,
    settings: GateSettings,
    measure: Measure,
) -> Contest:
    versions = model.versions()
    earlier = json.loads(versions[champion].tags.get("unbeaten", "[]"))
    standing = {number for number, each in versions.items() if each.tags.get("rolled_back") != "true"} - {
        version
    }
    champions = [champion, *(number for number in earlier if number in standing)]
    try:
        return _contest(model, version, candidate, champions, splits, settings, measure)
    except _UnusableError as error:
        remedy = "Repair that version, or compare the two yourself."
        return Contest(checks=[checks.check("champion", False, str(error), remedy)], unbeaten=champions)


def _contest(
    model: RegisteredModel,
    version: int,
    candidate: LoadedModel,
    champions: list[int],
    splits: Splits,
    settings: GateSettings,
    measure: Measure,
) -> Contest:
    champion, test = champions[0], splits["test"]
    own, rivals = read_trained(model, version), {}
    for number in [champion] if settings.margin is None else champions:
        with _using(number):
            rivals[number] = read_trained(model, number)
    found = [checks.coverage(own.task, own.types, rivals[champion].task, rivals[champion].types)]
    if own.task != rivals[champion].task:
        return Contest(checks=found)
    seen = own.seen.union(*(rival.seen for rival in rivals.values()))
    # Copies of one text would pass for independent evidence, unless they ask about other entities.
    unique = {(text_hash(d.text), measure.entities_given and (d.entities, d.pairs)): d for d in test}
    fair = [document for (key, _), document in unique.items() if key not in seen]
    found.append(checks.enough_texts(fair, len(test), settings, measure))
    if not found[-1].passed:
        return Contest(checks=found, unbeaten=champions)
    on_test, on_validation = {}, {}
    for number in rivals:
        with _using(number):
            rival = LoadedModel(model.uri(number))
            on_test[number], on_validation[number] = rival.predict(fair), rival.predict(splits["validation"])
    scores = {number: measure.score(fair, predicted) for number, predicted in on_test.items()}
    best = max(scores, key=lambda number: scores[number].f1)
    comparison = checks.compare(
        fair,
        candidate.predict(fair),
        on_test[best],
        version=best,
        left_out=len(test) - len(fair),
        measure=measure,
    )
    ours = comparison.candidate
    found += [
        checks.lead(comparison, settings),
        checks.types_hold(ours, [scores[champion], scores[best]], settings),
    ]
    return Contest(
        checks=found,
        comparison=comparison,
        predictions=on_validation[best],
        unbeaten=[number for number in champions if number not in scores or scores[number].f1 > ours.f1],
    )


@contextmanager
def _using(version: int) -> Iterator[None]:
    """A version runs its own code and may fail in any way. --force must still be able to replace it."""
    try:
        yield
    except Exception as error:
        raise _UnusableError(
            f"Champion version {version} cannot be compared with it: {first_line(error)}."
        ) from error
