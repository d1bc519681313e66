"""The gate's conditions. Each says what it found and, if it failed, what to do."""

from collections.abc import Collection, Sequence

from ..corpus.document import Document
from ..scoring.intervals import paired_gap
from ..scoring.measure import ENTITIES, Measure
from ..scoring.scores import Scores
from .results import Check, Comparison
from .settings import GateSettings


def compare(
    gold: Sequence[Document],
    candidate: Sequence[Document],
    champion: Sequence[Document],
    *,
    version: int,
    left_out: int,
    measure: Measure = ENTITIES,
) -> Comparison:
    return Comparison(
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
        f"with a 95% interval of {gap.low:+.4f} to {gap.high:+.4f}."
    )
    if margin is None:
        passed = gap.verdict == "better"
        finding += " So the gap could be chance." * (gap.verdict == "undecided")
    else:
        passed = gap.low >= -margin
        finding += f" That {'rules' if passed else 'does not rule'} out a loss past gate.margin={margin:g}."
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


def types_hold(candidate: Scores, champions: Sequence[Scores], settings: GateSettings) -> Check:
    """Each type is held to its best F1 among `champions`."""
    falls = []
    for name, own in candidate.by_type.items():
        if own.support >= settings.type_support:
            theirs = max(champion.by_type[name].f1 for champion in champions)
            if theirs - own.f1 > settings.type_tolerance:
                falls.append(f"{name} from {theirs:.4f} to {own.f1:.4f}")
    limit = f"by more than gate.type_tolerance={settings.type_tolerance:g}"
    if falls:
        finding = f"F1 falls {limit} for {', '.join(falls)}."
    else:
        finding = f"No type with {settings.type_support} or more test labels falls {limit}."
    return check(
        "types", not falls, finding, "Check how the new data labels those types, and label more of them."
    )


def not_rolled_back(version: int, twin: int | None) -> Check:
    if twin is None:
        finding = "It has not been rolled back."
    else:
        finding = (
            "It was rolled back." if twin == version else f"It has the weights of rolled-back version {twin}."
        )
    return check("rollback", twin is None, finding, "Fix what caused the rollback, and sweep again.")
