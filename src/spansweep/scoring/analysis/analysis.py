"""The whole analysis of one kind of label."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...corpus.document import Document
from ..labels import Labels
from ..measure import Measure
from ..scores import Scores
from .reasons import FROM_ENTITIES, REASONS, SPURIOUS, Mistake, entity_mistakes, relation_mistakes
from .relaxed import relaxed_scores
from .spans import entity_spans, places
from .tallies import Confusion, Group, Together, by_trait, confusion, together
from .traits import Tagged, Traits

_EXAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class Share:
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / max(self.of, 1)


@dataclass(frozen=True, kw_only=True)
class Analysis:
    measure: Measure
    gold: int
    missed: int
    spurious: int
    # Missed labels by reason. One that has two reasons counts under both.
    errors: dict[str, int]
    # For relations: the `missed` ones that lack an entity, and the `wrong` ones that rest on a false one.
    caused_by_entities: dict[str, Share]
    scores: dict[str, Scores]
    confusion: Confusion
    together: list[Together]
    # By trait, then by its value.
    by: dict[str, dict[str, Group]]
    examples: dict[str, list[Mistake]]
    mistakes: list[Mistake]


def analyze(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    measure: Measure,
    tagged: Sequence[Tagged] | None = None,
) -> Analysis:
    """Of the measure's labels. `tagged` has each gold text's parts of speech."""
    labels = measure.labels(gold, predicted)
    mistakes = list(_mistakes(labels, gold, predicted, measure))
    missed = [mistake for mistake in mistakes if mistake.gold]
    counts = Counter(reason for mistake in missed for reason in mistake.reasons)
    reasons = {(mistake.text, mistake.gold): mistake.reasons for mistake in missed}
    # Only relations hold either way round, whatever an entity's type is called.
    symmetric = measure.symmetric if measure.of == "relations" else ()
    described = (
        (traits.of(label), reasons.get((index, label), ()))
        for index, (wanted, _) in enumerate(labels)
        if wanted
        for traits in [Traits(gold[index], tagged[index] if tagged else None, symmetric)]
        for label in wanted
    )
    return Analysis(
        measure=measure,
        gold=sum(len(wanted) for wanted, _ in labels),
        missed=len(missed),
        spurious=len(mistakes) - len(missed),
        errors={reason: counts[reason] for reason in REASONS[measure.of]},
        caused_by_entities=_propagation(labels, gold, missed) if measure.of == "relations" else {},
        scores=relaxed_scores(labels, measure.of, symmetric),
        confusion=confusion(labels, mistakes),
        together=together(missed),
        by=by_trait(described),
        examples={reason: _examples(mistakes, reason) for reason in (*REASONS[measure.of], SPURIOUS)},
        mistakes=mistakes,
    )


def _mistakes(
    labels: Labels, gold: Sequence[Document], predicted: Sequence[Document], measure: Measure
) -> Iterator[Mistake]:
    for index, (wanted, found) in enumerate(labels):
        if wanted == found:
            continue
        if measure.of == "entities":
            yield from entity_mistakes(index, wanted, found)
        else:
            yield from relation_mistakes(
                index,
                wanted,
                found,
                gold_spans=entity_spans(gold[index]),
                predicted_spans=entity_spans(predicted[index]),
                symmetric=measure.symmetric,
            )


def _propagation(labels: Labels, gold: Sequence[Document], missed: Sequence[Mistake]) -> dict[str, Share]:
    on_false_entity = [
        not spans.issuperset(places(label))
        for (wanted, found), spans in zip(labels, map(entity_spans, gold), strict=True)
        for label in found - wanted
    ]
    return {
        "missed": Share(count=sum(not FROM_ENTITIES.isdisjoint(m.reasons) for m in missed), of=len(missed)),
        "wrong": Share(count=sum(on_false_entity), of=len(on_false_entity)),
    }


def _examples(mistakes: Sequence[Mistake], reason: str) -> list[Mistake]:
    """Spread evenly over the file, whose first texts are often about one thing."""
    pool = [mistake for mistake in mistakes if reason in mistake.reasons]
    count = min(_EXAMPLES, len(pool))
    return [pool[i * len(pool) // count] for i in range(count)]
