"""The gate's conditions. Each says what it found and, if it failed, what to do."""

from collections.abc import Collection, Sequence

from ..corpus.document import Document
from ..scoring.calibration import Calibration
from ..scoring.intervals import paired_gap
from ..scoring.measure import ENTITIES, Measure
from ..scoring.reliability import Review, assess
from .results import Check, Comparison
from .settings import GateSettings

# By the precision of training: an allowance in F1, and one in labels.
_REPRODUCES_WITHIN = {"fp32": (0.002, 1), "bf16": (0.02, 4)}
# A test split is a sample too, so a precision that holds may fall this far short on it.
PRECISION_TOLERANCE = 0.02


def compare(
    gold: Sequence[Document],
    candidate: Sequence[Document],
    champion: Sequence[Document],
    *,
    version: int,
    left_out: int,
    measure: Measure = ENTITIES,
    new_types: Collection[str] = (),
) -> Comparison:
    """`new_types` are the candidate's alone. The champion's misses there would hide a loss on the others."""
    apart = {name: each for name, each in measure.score(gold, candidate).by_type.items() if name in new_types}
    gold, candidate, champion = (
        [measure.without(new_types, d) for d in each] for each in (gold, candidate, champion)
    )
    return Comparison(
        new_types=apart,
        version=version,
        texts=len(gold),
        left_out=left_out,
        candidate=measure.score(gold, candidate),
        champion=measure.score(gold, champion),
        gap=paired_gap(measure.count_matches(gold, candidate), measure.count_matches(gold, champion)),
    )


def check(name: str, passed: bool, finding: str, remedy: str) -> Check:
    return Check(name=name, passed=passed, finding=finding, remedy="" if passed else remedy)


def floor(f1: float, settings: GateSettings) -> Check:
    place = "below" if f1 < settings.min_f1 else "not below"
    finding = f"Its test F1 is {f1:.4f}" + (
        f", {place} gate.min_f1={settings.min_f1:g}." if settings.min_f1 else "."
    )
    remedy = "Train for more epochs, search more widely, or label more texts."
    return check("floor", f1 > 0 and f1 >= settings.min_f1, finding, remedy)


def latency(milliseconds: float, budget: float, *, ensemble: bool = False) -> Check:
    passed = milliseconds <= budget
    place = "within" if passed else "over"
    finding = f"One text takes {milliseconds:.1f} ms, {place} gate.max_latency_ms={budget:g}."
    smaller = "Select again with select.ensemble=false" if ensemble else "Sweep a smaller encoder"
    return check("latency", passed, finding, f"{smaller}, or promote on hardware like production's.")


def at_precision(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    calibration: Calibration | None,
    settings: GateSettings,
    measure: Measure,
) -> list[Check]:
    """Those of `gate.precision` and `gate.max_review` that are set. `predicted` has calibrated scores."""
    if settings.precision is None:
        return []
    if calibration is None:
        finding = "It was registered with no calibration, so it cannot promise gate.precision."
        return [check("precision", False, finding, "Sweep again, or give it a new registry.name.")]
    (review,) = assess(gold, predicted, measure, calibration, [settings.precision]).reviews
    found = [_precision_holds(review, measure)]
    if settings.max_review is not None:
        found.append(_review_share(review, settings.max_review, measure))
    return found


def _precision_holds(review: Review, measure: Measure) -> Check:
    asked, more = f"gate.precision={review.asked:g}", "Label more validation texts, or train a better model."
    if review.precision is None:
        finding = (
            review.warning or f"At {asked}, it accepts no {measure.one} in test texts that are new to it."
        )
        return check("precision", False, finding, more)
    passed = review.precision >= review.asked - PRECISION_TOLERANCE
    finding = (
        f"The {review.accepted:,} test {measure.of} that need no review have a precision of "
        f"{review.precision:.4f}, {'no ' * passed}more than {PRECISION_TOLERANCE:g} below {asked}."
    )
    return check("precision", passed, finding, f"Check that validation is like test. {more}")


def _review_share(review: Review, most: float, measure: Measure) -> Check:
    passed = review.share <= most
    finding = (
        f"At a precision of {review.asked:g}, {review.share:.1%} of its test {measure.of} need review, "
        f"{'within' if passed else 'over'} gate.max_review={most:g}."
    )
    return check("review", passed, finding, "Label more texts, or sweep a larger encoder.")


def coverage(task: str, types: Collection[str], their_task: str, their_types: Collection[str]) -> Check:
    """Callers of the champion must still get everything that they get now."""
    if task != their_task:
        finding = f"Its task is {task}, and the champion's is {their_task}."
        return check("coverage", False, finding, "Give it a registry.name of its own.")
    lost = sorted(set(their_types) - set(types))
    finding = (
        f"It lacks the champion's types {', '.join(lost)}." if lost else "It has all the champion's types."
    )
    return check("coverage", not lost, finding, "Label those types, or give it a registry.name of its own.")


def enough_texts(
    fair: Sequence[Document], total: int, settings: GateSettings, measure: Measure = ENTITIES
) -> Check:
    finding = f"{len(fair)} of its {total} test texts are new to it and to the champion"
    if len(fair) < settings.min_texts:
        problem = f", fewer than gate.min_texts={settings.min_texts}"
    else:
        problem = "" if measure.types(fair) else f", and they hold no {measure.one}"
    remedy = "Label new texts, and give them as data.test."
    return check("texts", not problem, f"{finding}{problem}.", remedy)


def lead(comparison: Comparison, settings: GateSettings) -> Check:
    gap, margin = comparison.gap, settings.margin
    place = "above" if gap.value > 0 else "below" if gap.value < 0 else "equal to"
    whose = "champion" if margin is None else "the best champion so far,"
    finding = (
        f"Its F1 of {comparison.candidate.f1:.4f} is {place} the {comparison.champion.f1:.4f} of {whose} "
        f"version {comparison.version}, on the same {comparison.texts} test texts. "
        f"The verdict is {gap.verdict}: the gap is {gap.value:+.4f}, "
        f"with a 95% interval of {gap.bounds('+.4f')}."
    )
    if margin is None:
        passed = gap.verdict == "better"
        finding += " So the gap could be chance." * (gap.verdict == "undecided")
    else:
        passed = gap.low >= -margin
        finding += f" That {'rules' if passed else 'does not rule'} out a loss past gate.margin={margin:g}."
    if new := [f"{name} (F1 {each.f1:.4f})" for name, each in comparison.new_types.items()]:
        finding += f" This counts the types that both have; only the candidate has {', '.join(new)}."
    if gap.verdict == "worse":
        remedy = "Keep the champion, and look in the report at the texts where the two disagree."
    elif not gap.detectable:
        remedy = "Keep the champion: the two score alike on every text."
    else:
        remedy = (
            f"These texts detect a gap of about {gap.detectable:.4f}; four times as many would halve that."
        )
        if margin is None:
            remedy += f" To accept a loss of up to {-gap.low:.4f}, promote with gate.margin above that."
    return check("lead", passed, finding, remedy)


def types_hold(comparisons: Sequence[Comparison], settings: GateSettings) -> Check:
    """Each type is held to its best F1 among the compared champions."""
    falls = {name: fall for each in comparisons for name, fall in _falls(each, settings).items()}.values()
    limit = f"by more than gate.type_tolerance={settings.type_tolerance:g}"
    if falls:
        finding = f"F1 falls {limit} for {', '.join(falls)}."
    else:
        finding = f"No type with {settings.type_support} or more test labels falls {limit}."
    return check(
        "types", not falls, finding, "Check how the new data labels those types, and label more of them."
    )


def holds_up(theirs: Comparison, own: Comparison, settings: GateSettings, *, learned: bool) -> Check:
    """On the champion's test texts, which stand for what its callers send. `own` is on the candidate's.

    The candidate need not be better there. It fails by a loss that is proven, or that is large.
    """
    gap = theirs.gap
    finding = (
        f"On {theirs.texts} of the champion's own test texts{', which it has learned,' * learned} its F1 is "
        f"{theirs.candidate.f1:.4f} against the champion's {theirs.champion.f1:.4f}: the gap is "
        f"{gap.value:+.4f}, with a 95% interval of {gap.bounds('+.4f')}."
    )
    judged = {name for name, each in own.champion.by_type.items() if each.support >= settings.type_support}
    if falls := [fall for name, fall in _falls(theirs, settings).items() if name not in judged]:
        finding += f" F1 falls there for {', '.join(falls)}."
    labels = sum(each.support for each in theirs.champion.by_type.values())
    large = labels >= settings.type_support and -gap.value > settings.type_tolerance
    remedy = "Train on the champion's data too, or give this model a registry.name of its own."
    return check(
        "champion_texts", not (falls or large or gap.high < -(settings.margin or 0)), finding, remedy
    )


def reproduces(logged: float, reproduced: float, labels: int, precision: str) -> bool:
    """Whether a model that was loaded again has its trial's validation F1, on `labels` found and gold ones.

    It computes in 32 bits, perhaps on other hardware, so a few close calls may fall the other way. Each of
    them moves F1 by up to 2 / labels, which on a small split is more than any fixed allowance.
    """
    within, close_calls = _REPRODUCES_WITHIN[precision]
    return abs(reproduced - logged) <= max(within, 2 * close_calls / max(labels, 1))


def _falls(comparison: Comparison, settings: GateSettings) -> dict[str, str]:
    ours = comparison.candidate.by_type
    return {
        name: f"{name} from {theirs.f1:.4f} to {ours[name].f1:.4f}"
        for name, theirs in comparison.champion.by_type.items()
        if theirs.support >= settings.type_support and theirs.f1 - ours[name].f1 > settings.type_tolerance
    }


def not_rolled_back(version: int, twin: int | None) -> Check:
    if twin is None:
        finding = "It has not been rolled back."
    else:
        finding = (
            "It was rolled back." if twin == version else f"It has the weights of rolled-back version {twin}."
        )
    return check("rollback", twin is None, finding, "Fix what caused the rollback, and sweep again.")
