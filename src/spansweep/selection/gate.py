"""A candidate against the champion, on test texts that neither learned from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from ..corpus.document import Document
from ..corpus.splits import SPLITS, Splits, text_hashes, unseen
from ..errors import first_line
from ..scoring.calibration import read_calibration
from ..scoring.measure import Measure
from ..tracking.datasets import load_split
from ..tracking.registry import LoadedModel, RegisteredModel
from . import checks
from .results import Check, Comparison
from .settings import GateSettings
from .versions import Trained, read_trained


@dataclass(frozen=True, kw_only=True)
class GateResult:
    checks: list[Check] = field(default_factory=list)
    comparison: Comparison | None = None
    champion_texts: Comparison | None = None
    # The compared champion's, on the candidate's validation split.
    predictions: list[Document] | None = None
    # The champions, present and past, that the candidate did not outscore. The best past champion is
    # always the present one or among these, so a gate never has to load them all.
    unbeaten: list[int] = field(default_factory=list)


class _UnusableError(Exception):
    """A champion that cannot be read or run."""


def run_gate(
    model: RegisteredModel,
    version: int,
    candidate: LoadedModel,
    champion: int,
    splits: Splits,
    settings: GateSettings,
    measure: Measure,
) -> GateResult:
    earlier = model.version(champion).unbeaten
    standing = {each.number for each in model.all_versions() if not each.is_rolled_back}
    champions = [champion, *(number for number in earlier if number in standing - {version})]
    try:
        return _judge(model, version, candidate, champions, splits, settings, measure)
    except _UnusableError as error:
        remedy = "Repair that version, or compare the two yourself."
        return GateResult(checks=[checks.check("champion", False, str(error), remedy)], unbeaten=champions)


def review_checks(
    model: RegisteredModel,
    version: int,
    candidate: LoadedModel,
    test: Sequence[Document],
    settings: GateSettings,
    measure: Measure,
) -> list[Check]:
    """What `gate.precision` and `gate.max_review` require, by the thresholds that the version carries."""
    if settings.precision is None:
        return []
    with model.store.reading(model.version(version).checkpoint_uri) as checkpoint:
        calibration = read_calibration(checkpoint)
    texts = unseen(test, read_trained(model, version).seen)
    return checks.at_precision(texts, candidate.predict(texts), calibration, settings, measure)


def _judge(
    model: RegisteredModel,
    version: int,
    candidate: LoadedModel,
    champions: list[int],
    splits: Splits,
    settings: GateSettings,
    measure: Measure,
) -> GateResult:
    champion, test = champions[0], splits["test"]
    own, rivals = read_trained(model, version), {}
    for number in [champion] if settings.margin is None else champions:
        with _using(number):
            rivals[number] = read_trained(model, number)
    found = [checks.coverage(own.task, own.types, rivals[champion].task, rivals[champion].types)]
    if own.task != rivals[champion].task:
        return GateResult(checks=found)
    seen = own.seen.union(*(rival.seen for rival in rivals.values()))
    fair = unseen(measure.without_copies(test), seen)
    found.append(checks.enough_texts(fair, len(test), settings, measure))
    if not found[-1].passed:
        return GateResult(checks=found, unbeaten=champions)
    ours, comparisons, on_validation, champion_texts = candidate.predict(fair), {}, {}, None
    for number, trained in rivals.items():
        compare = partial(
            checks.compare, version=number, measure=measure, new_types=own.types - trained.types
        )
        with _using(number):
            rival = model.load(number, device=candidate.device)
            theirs, on_validation[number] = rival.predict(fair), rival.predict(splits["validation"])
        comparisons[number] = compare(fair, ours, theirs, left_out=len(test) - len(fair))
        if number == champion:
            with _using(number):
                stored = load_split(model.store, model.versions()[number].tags["dataset_id"], "test")
                texts, learned = _champion_texts(stored, splits, own, trained, settings, measure)
                # The lead is judged on the candidate's own test texts already.
                theirs = rival.predict(texts) if text_hashes(texts) != text_hashes(fair) else []
            if theirs:
                champion_texts = compare(
                    texts, candidate.predict(texts), theirs, left_out=len(stored) - len(texts)
                )
    best = min(comparisons.values(), key=lambda each: each.gap.value)
    found += [checks.lead(best, settings), checks.types_hold([comparisons[champion], best], settings)]
    if champion_texts:
        found.append(checks.holds_up(champion_texts, comparisons[champion], settings, learned=learned))
    return GateResult(
        checks=found,
        comparison=best,
        champion_texts=champion_texts,
        predictions=on_validation[best.version],
        unbeaten=[
            number for number in champions if number not in rivals or comparisons[number].gap.value < 0
        ],
    )


def _champion_texts(
    test: Sequence[Document],
    splits: Splits,
    own: Trained,
    champion: Trained,
    settings: GateSettings,
    measure: Measure,
) -> tuple[list[Document], bool]:
    """The champion's `test` texts, and whether they include some that the candidate has learned.

    Those favour it, and count only where too few others are left: it must hold up even so.
    """
    # The candidate's dataset is the later word on a text's labels.
    relabelled = {measure.identity(d): d for name in SPLITS for d in splits[name]}
    texts = [relabelled.get(measure.identity(d), d) for d in measure.without_copies(test)]
    texts = unseen(texts, champion.seen)
    new = unseen(texts, own.seen)
    return (new, False) if len(new) >= min(settings.min_texts, len(texts)) else (texts, True)


@contextmanager
def _using(version: int) -> Iterator[None]:
    """A version runs its own code and may fail in any way. --force must still be able to replace it."""
    try:
        yield
    except Exception as error:
        raise _UnusableError(
            f"Champion version {version} cannot be compared with it: {first_line(error)}."
        ) from error
