"""The tables of an error analysis."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..scoring.analysis.analysis import Analysis
from ..scoring.analysis.reasons import FROM_ENTITIES, REASONS
from .blocks import Column, Table, text_column
from .wording import MEASURES, percent

_TYPES = 20
_VALUES = 20
_LOSSES = {
    "entities": {"bounds": "(wrong bounds)", "missed": "(missed)"},
    "relations": {"reversed": "(reversed)", "entity": "(entity error)", "missed": "(missed)"},
}
_WORDS = "A punctuation mark is a word, and so is a Chinese character."
_PHRASE = "A compound noun is several nouns; a complex noun phrase has other words too."
# For each trait: its heading, and a note for entities and for relations.
_TRAITS = {
    "type": ("type", "", ""),
    "direction": ("direction", "", "Left to right, the head comes first in the text."),
    "nesting": (
        "nesting",
        "An inner entity lies within another gold one, and an outer one holds another.",
        "A relation is nested if its head or its tail overlaps another gold entity.",
    ),
    "length": ("length in words", _WORDS, f"That of the longer of its two entities. {_WORDS}"),
    "distance": ("words between the entities", "", _WORDS),
    "phrase": ("kind of phrase", _PHRASE, f"That of the more complex of its two entities. {_PHRASE}"),
    "tags": ("parts of speech", "A plus marks a run of one tag.", ""),
    "tags_between": ("parts of speech between the entities", "", ""),
}


def reasons_table(analysis: Analysis) -> Table:
    measure = analysis.measure
    return Table(
        name=f"{measure.one}-reasons",
        title=f"Why {measure.of} are missed",
        note="One with two reasons counts under both.",
        columns=[
            *map(text_column, ("reason", "meaning")),
            Column(heading=measure.of),
            Column(heading="share of the missed", shown=percent, look="bar"),
        ],
        rows=[
            [reason, REASONS[measure.of][reason], count, count / analysis.missed]
            for reason, count in analysis.errors.items()
            if not (measure.entities_given and reason in FROM_ENTITIES)
        ],
    )


def together_table(analysis: Analysis) -> Table:
    return Table(
        name=f"{analysis.measure.one}-reasons-together",
        title="How the reasons occur together",
        note=f"Each missed {analysis.measure.one} is in one row. The correlation is Pearson's, over all the "
        "missed: above 0, the two reasons meet more often than by chance.",
        columns=[
            text_column("reasons"),
            Column(heading=analysis.measure.of),
            Column(heading="share of the missed", shown=percent, look="bar"),
            Column(heading="correlation", shown="{:+.2f}".format),
        ],
        rows=[
            [" + ".join(each.reasons), each.count, each.count / analysis.missed, each.correlation]
            for each in analysis.together
        ],
        folded=True,
    )


def confusion_table(analysis: Analysis) -> Table:
    measure, confusion = analysis.measure, analysis.confusion
    by_type = analysis.scores["exact"].by_type
    names = sorted(by_type, key=lambda name: -by_type[name].support)
    index = {name: min(i, _TYPES) for i, name in enumerate(names)}
    types = names[:_TYPES] + ["(other types)"] * (len(names) > _TYPES)
    losses = {k: v for k, v in _LOSSES[measure.of].items() if not (measure.entities_given and k == "entity")}
    counts: Counter[tuple[int, int | str]] = Counter()
    for name, row in confusion.predicted.items():
        for other, count in row.items():
            counts[index[name], index[other]] += count
    for name, row in confusion.lost.items():
        counts.update({(index[name], loss): count for loss, count in row.items()})
    for name, count in confusion.spurious.items():
        counts[len(types), index[name]] += count
    keys: list[int | str] = [*range(len(types)), *losses]
    full = max(counts.values(), default=1)
    place = "span" if measure.of == "entities" else "pair"
    return Table(
        name=f"{measure.one}-confusion",
        title="Confusion matrix",
        note=f"A row is a gold type, and a column what was predicted for exactly that {place}. The last row "
        f"holds wrong predictions that stand in for no missed {measure.one}.",
        columns=[
            text_column("gold"),
            *(Column(heading=name, look="heat", full=full) for name in [*types, *losses.values()]),
        ],
        rows=[[name, *(counts[row, key] for key in keys)] for row, name in enumerate([*types, "(spurious)"])],
    )


def relaxed_tables(analysis: Analysis) -> Iterator[Table]:
    one, scores = analysis.measure.one, {name.replace("_", " "): s for name, s in analysis.scores.items()}
    exact = scores["exact"]
    yield Table(
        name=f"{one}-relaxed",
        title="Scores with the match relaxed",
        note="With any start, the type and the end must still agree; with any end, the type and the start."
        + " With any head or any tail, the type and the other entity must." * (one == "relation"),
        columns=[
            text_column("match"),
            *(Column(heading=name) for name in MEASURES.values()),
            Column(heading="F1 gained", shown="{:+.4f}".format),
        ],
        rows=[[name, s.precision, s.recall, s.f1, s.f1 - exact.f1] for name, s in scores.items()],
    )
    yield Table(
        name=f"{one}-relaxed-recall",
        title="Recall by type, with the match relaxed",
        columns=[text_column("type"), Column(heading="gold"), *(Column(heading=name) for name in scores)],
        rows=[
            [name, each.support, *(s.by_type[name].recall for s in scores.values())]
            for name, each in sorted(exact.by_type.items(), key=lambda item: -item[1].support)
            if each.support
        ],
        folded=True,
    )


def trait_tables(analysis: Analysis) -> Iterator[Table]:
    """One for each trait on which the gold labels differ."""
    measure = analysis.measure
    reasons = [reason for reason, count in analysis.errors.items() if count]
    for trait, (heading, *notes) in _TRAITS.items():
        if len(groups := analysis.by.get(trait, {})) < 2:
            continue
        rows: list[list[Any]] = [
            [value, group.gold, group.missed, *(group.errors.get(reason, 0) for reason in reasons)]
            for value, group in groups.items()
        ]
        if len(rows) > _VALUES + 1:
            rows[_VALUES:] = [
                ["(the rest)", *map(sum, zip(*(row[1:] for row in rows[_VALUES:]), strict=True))]
            ]
        yield Table(
            name=f"{measure.one}-by-{trait.replace('_', '-')}",
            title=f"Missed {measure.of} by {heading}",
            note=notes[measure.of == "relations"],
            columns=[
                text_column(heading),
                *(Column(heading=name) for name in ("gold", "missed")),
                Column(heading="share missed", shown=percent, look="bar"),
                *(Column(heading=reason) for reason in reasons),
            ],
            rows=[[*row[:3], row[2] / row[1], *row[3:]] for row in rows],
            folded=len(rows) > 8,
        )
