"""A risk register: each risk event with its suppliers, places, materials and sources."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..labeling.taxonomy import EntityType, Key, Taxonomy, words_key
from ..report.blocks import Table, text_column
from .entities import Prediction, mention

# The column for each role. With relations, what no relation ties to the event is only `also named`.
COLUMNS = {"supplier": "suppliers", "place": "places", "material": "materials"}
ALSO_NAMED = "also named"
# A cell in Excel holds 32,767 characters.
_CELL_CHARACTERS = 30_000


@dataclass(frozen=True, kw_only=True)
class Risk:
    """`passages` index the predictions. `named` counts those that hold each name, by column."""

    event: str
    category: str
    passages: list[int] = field(default_factory=list)
    named: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def names(self, column: str) -> list[str]:
        return [
            f"{name} ({count})" if count > 1 else name for name, count in self.named[column].most_common()
        ]


class Register:
    def __init__(self, predictions: Sequence[Prediction], taxonomy: Taxonomy) -> None:
        self._predictions = predictions
        self._types = {each.name: each for each in taxonomy.types if each.role}
        self._spellings: dict[Key, str] = {}
        self._risks: dict[str, Risk] = {}
        self.uses_relations = any(document.relations for document, _ in predictions)
        self.columns = [*COLUMNS.values(), *[ALSO_NAMED] * self.uses_relations]
        for index in range(len(predictions)):
            self._add(index)
        self.risks = sorted(self._risks.values(), key=lambda risk: (-len(risk.passages), risk.event))

    def sources(self, risk: Risk) -> dict[str, int]:
        """Each place, with the first of its passages."""
        found: dict[str, int] = {}
        for index in risk.passages:
            found.setdefault(str(self._predictions[index].source), index)
        return found

    def table(self) -> Table:
        rows = [
            [
                *(risk.event, risk.category, len(risk.passages)),
                *(_cell(risk.names(column)) for column in self.columns),
                _cell(list(self.sources(risk))),
            ]
            for risk in self.risks
        ]
        headings = ("risk event", "category", "passages", *self.columns, "sources")
        return Table(
            name="register", title="Risk register", columns=list(map(text_column, headings)), rows=rows
        )

    def _add(self, index: int) -> None:
        document = self._predictions[index].document
        known = {i: self._types[e.type] for i, e in enumerate(document.entities) if e.type in self._types}
        texts = {i: mention(document, document.entities[i]) for i in known}
        events: dict[str, set[int]] = defaultdict(set)
        for i, kind in known.items():
            if kind.role == "risk":
                events[self._risk(texts[i], kind).event].add(i)
        for event, mentions in events.items():
            pairs = [{r.head, r.tail} for r in document.relations if {r.head, r.tail} & mentions]
            tied = set().union(*pairs) if self.uses_relations else set(known)
            columns: dict[str, str] = {}
            for i, kind in known.items():
                if kind.role in COLUMNS:
                    name = self._spelling(texts[i])
                    columns[name] = COLUMNS[kind.role] if i in tied else columns.get(name, ALSO_NAMED)
            self._risks[event].passages.append(index)
            for name, column in columns.items():
                self._risks[event].named[column][name] += 1

    def _risk(self, text: str, kind: EntityType) -> Risk:
        """`Floods` and `severe flood` are both the taxonomy's `flood`."""
        term = kind.term_of(text)
        event = term.text if term else self._spelling(text)
        return self._risks.setdefault(event, Risk(event=event, category=(term and term.category) or ""))

    def _spelling(self, text: str) -> str:
        """The first of the names that differ only in case and spacing."""
        return self._spellings.setdefault(words_key(text), text)


def _cell(items: list[str]) -> str:
    text = ""
    for count, item in enumerate(items):
        if len(text) + len(item) > _CELL_CHARACTERS:
            return f"{text}; and {len(items) - count:,} more"
        text += f"; {item}" if count else item
    return text
