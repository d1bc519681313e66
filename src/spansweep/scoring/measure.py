"""Which labels a model is judged by. Selection, the gate and the report ask this, and never its task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from ..corpus.document import Document
from ..corpus.splits import text_hash
from .labels import Labels, entity_labels, relation_labels
from .mistakes import FROM_ENTITIES, REASONS, Mistake, entity_mistakes, relation_mistakes
from .scores import Scores, match_counts, score_labels, score_relations


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """Its fields are stored with each selection."""

    # The field of `Document` that holds the labels, which is also their name in a sentence.
    of: Literal["entities", "relations"]
    # Whether a text comes to the model with its entities.
    entities_given: bool = False
    symmetric: tuple[str, ...] = ()

    # The labels, one label, where it lies, and what must agree for it to match, in words.
    description: ClassVar[str]
    one: ClassVar[str]
    place: ClassVar[str]
    match: ClassVar[str]
    # The reasons for which the model can miss a label.
    reasons: ClassVar[Collection[str]]
    # The parts of a match that an error analysis lets go, one at a time.
    relaxations: ClassVar[tuple[str, ...]] = ("any_start", "any_end")
    # The audit's key for the counts of these labels by type, and its keys that bound their scores.
    audit_key: ClassVar[str]
    audit_bounds: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def labels(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Labels: ...

    @abstractmethod
    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Scores:
        """The scores whose `f1` ranks trials."""

    @abstractmethod
    def mistakes(self, index: int, gold: Document, predicted: Document) -> Iterable[Mistake]:
        """Those in the text at this position."""

    @abstractmethod
    def without(self, types: Collection[str], document: Document) -> Document:
        """The document less its labels of these types."""

    @property
    def either_way(self) -> tuple[str, ...]:
        """The types whose labels match either way round."""
        return ()

    @property
    def outputs(self) -> list["Measure"]:
        """A measure for each kind of label that the model predicts, this one first."""
        return [self]

    def given(self, document: Document) -> Hashable:
        """What the model is told besides the text."""
        return None

    def identity(self, document: Document) -> Hashable:
        """Equal for copies of a text, unless they ask about other entities."""
        return text_hash(document.text), self.given(document)

    def without_copies(self, documents: Sequence[Document]) -> list[Document]:
        """Copies of one text would pass for independent evidence."""
        return list({self.identity(document): document for document in documents}.values())

    def ignores_labels(self, document: Document) -> bool:
        """Whether the document has labels that the model neither learns nor is given."""
        return False

    def score_notes(self, scores: Mapping[str, Any]) -> list[str]:
        """The sentences that follow a table of the main scores on test. `scores` has `Scores`' fields."""
        return []

    def types(self, documents: Sequence[Document]) -> set[str]:
        return {label.type for document in documents for label in getattr(document, self.of)}

    def count_matches(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> list[tuple[int, int, int]]:
        """For each text, its right, predicted and gold labels."""
        return match_counts(self.labels(gold, predicted))


@dataclass(frozen=True, kw_only=True)
class EntityMeasure(Measure):
    """For a model that finds entities."""

    of: Literal["entities", "relations"] = "entities"
    description = "entities"
    one, place, match = "entity", "span", "An entity's span and type"
    reasons = tuple(REASONS["entities"])
    audit_key = "types"
    # It is what one tag a word can reach.
    audit_bounds: ClassVar = {"best_recall": "best possible recall"}

    def labels(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Labels:
        return entity_labels(gold, predicted)

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Scores:
        return score_labels(self.labels(gold, predicted))

    def mistakes(self, index: int, gold: Document, predicted: Document) -> Iterable[Mistake]:
        return entity_mistakes(index, *self.labels([gold], [predicted])[0])

    def without(self, types: Collection[str], document: Document) -> Document:
        return Document(document.text, tuple(each for each in document.entities if each.type not in types))

    def ignores_labels(self, document: Document) -> bool:
        return bool(document.relations)


@dataclass(frozen=True, kw_only=True)
class _RelationMeasure(Measure):
    of: Literal["entities", "relations"] = "relations"
    one, place, match = "relation", "pair", "A relation's type, direction and two spans"
    relaxations = (*Measure.relaxations, "any_head", "any_tail")
    audit_key = "relation_types"

    def labels(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Labels:
        return relation_labels(gold, predicted, self.symmetric)

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Scores:
        return score_relations(self.labels(gold, predicted))

    def mistakes(self, index: int, gold: Document, predicted: Document) -> Iterable[Mistake]:
        return relation_mistakes(index, *self.labels([gold], [predicted])[0], gold, predicted, self.symmetric)

    def without(self, types: Collection[str], document: Document) -> Document:
        return replace(document, relations=tuple(r for r in document.relations if r.type not in types))

    @property
    def either_way(self) -> tuple[str, ...]:
        return self.symmetric

    def score_notes(self, scores: Mapping[str, Any]) -> list[str]:
        others = {"macro": scores["macro_f1"]} | {name: each["f1"] for name, each in scores["others"].items()}
        shown = ", ".join(f"{name.replace('_', ' ')} {f1:.4f}" for name, f1 in others.items())
        return [f"These scores are of relations. Other F1 scores on test: {shown}."]


@dataclass(frozen=True, kw_only=True)
class PairMeasure(_RelationMeasure):
    """For a model that is given the entities, and finds the relations between them."""

    entities_given: bool = True
    reasons = REASONS["relations"].keys() - FROM_ENTITIES
    description = "relations between given entities"

    def given(self, document: Document) -> Hashable:
        return document.entities, document.pairs


@dataclass(frozen=True, kw_only=True)
class JointMeasure(_RelationMeasure):
    """For a model that finds entities and their relations, and is judged by the relations."""

    reasons = tuple(REASONS["relations"])
    description = "relations"

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Scores:
        strict = relation_labels(gold, predicted, self.symmetric, strict=True)
        others = {"entities": ENTITIES.score(gold, predicted), "strict_relations": score_relations(strict)}
        return replace(super().score(gold, predicted), others=others)

    def without(self, types: Collection[str], document: Document) -> Document:
        """A relation goes too if it needs an entity of such a type."""
        gone = {index for index, entity in enumerate(document.entities) if entity.type in types}
        kept = tuple(each for each in document.relations if gone.isdisjoint((each.head, each.tail)))
        return super().without(types, replace(document, relations=kept))

    @property
    def outputs(self) -> list[Measure]:
        return [self, ENTITIES]


ENTITIES = EntityMeasure()


def read_measure(stored: Mapping[str, Any]) -> Measure:
    """The built-in measure that has these fields."""
    relations = PairMeasure() if stored["entities_given"] else JointMeasure()
    measure = ENTITIES if stored["of"] == "entities" else relations
    return replace(measure, symmetric=tuple(stored["symmetric"]))
