"""Mistakes counted: by type confused, by reasons that occur together, and by kind of label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..labels import Labels
from .reasons import FROM_ENTITIES, Mistake
from .traits import ORDERS


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """Each gold label is counted once, in `predicted` or in `lost`, under its type."""

    # The types predicted for exactly its span, or for its pair of spans.
    predicted: dict[str, dict[str, int]]
    # Otherwise `bounds` or `missed`; for a relation, `reversed`, `entity` or `missed`.
    lost: dict[str, dict[str, int]]
    spurious: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Together:
    """The missed labels that have exactly these reasons."""

    reasons: tuple[str, ...]
    count: int
    # Pearson's, of having the one and having the other, over the missed labels. None where undefined.
    correlation: float | None


@dataclass(kw_only=True)
class Group:
    """The gold labels that share a trait's value."""

    gold: int = 0
    missed: int = 0
    errors: dict[str, int] = field(default_factory=dict)

    def add(self, reasons: Sequence[str]) -> None:
        self.gold += 1
        self.missed += bool(reasons)
        for reason in reasons:
            self.errors[reason] = self.errors.get(reason, 0) + 1


def confusion(labels: Labels, mistakes: Sequence[Mistake]) -> Confusion:
    right = Counter(label[0] for wanted, found in labels for label in wanted & found)
    predicted = defaultdict[str, Counter[str]](Counter, {n: Counter({n: right[n]}) for n in sorted(right)})
    lost = defaultdict[str, Counter[str]](Counter)
    for mistake in mistakes:
        if mistake.gold and (cause := _loss(mistake.reasons)):
            lost[mistake.gold[0]][cause] += 1
        elif mistake.gold and mistake.predicted:
            predicted[mistake.gold[0]][mistake.predicted[0]] += 1
    return Confusion(
        predicted={name: dict(row) for name, row in predicted.items()},
        lost={name: dict(row) for name, row in lost.items()},
        spurious=dict(Counter(m.predicted[0] for m in mistakes if m.predicted and not m.gold)),
    )


def together(missed: Sequence[Mistake]) -> list[Together]:
    """Commonest first."""

    def correlation(reasons: Sequence[str]) -> float | None:
        has = np.array([[reason in mistake.reasons for mistake in missed] for reason in reasons])
        return float(np.corrcoef(has)[0, 1]) if has.std(1).all() else None

    return [
        Together(reasons=reasons, count=count, correlation=correlation(reasons) if len(reasons) > 1 else None)
        for reasons, count in Counter(mistake.reasons for mistake in missed).most_common()
    ]


def by_trait(described: Iterable[tuple[Mapping[str, str], Sequence[str]]]) -> dict[str, dict[str, Group]]:
    """From each gold label's traits and reasons. Values with no order of their own go commonest first."""
    groups = defaultdict[str, dict[str, Group]](lambda: defaultdict(Group))
    for traits, reasons in described:
        for trait, value in traits.items():
            groups[trait][value].add(reasons)
    return {trait: _ordered(trait, values) for trait, values in groups.items()}


def _ordered(trait: str, groups: Mapping[str, Group]) -> dict[str, Group]:
    order = ORDERS.get(trait) or sorted(groups, key=lambda value: (-groups[value].gold, value))
    return {
        value: Group(gold=group.gold, missed=group.missed, errors=dict(sorted(group.errors.items())))
        for value in order
        if (group := groups.get(value))
    }


def _loss(reasons: tuple[str, ...]) -> str | None:
    """None if another type was predicted in exactly the label's place."""
    if "BOUND" in reasons:
        return "bounds"
    if FROM_ENTITIES.intersection(reasons):
        return "entity"
    if "TYPE" in reasons or "RELTYPE" in reasons:
        return None
    return "reversed" if "RELDIRECT" in reasons else "missed"
