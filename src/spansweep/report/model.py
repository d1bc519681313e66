"""A registered model's page: each version's test score, its data, and what was decided."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from shlex import join
from typing import Any

from ..scoring.intervals import Interval
from ..tracking.events import Event
from ..tracking.model_versions import Version
from ..wording import counted
from . import plots
from .blocks import Answer, Block, Column, Figure, Part, Table, sections

# Each status's place in the palette. The others are grey.
_COLOURS = {"champion": 2, "former champion": 0, "rolled back": 1, "awaiting approval": 4}
_GREY = 7
_LABELS = 6
# A column of numbers does not wrap.
_DAY = Column("registered")
_VERSION = Column("version", shown=str)


@dataclass(frozen=True)
class Entry:
    """A version with its model card, which is empty if it has none that can be read."""

    version: Version
    card: Mapping[str, Any]

    @property
    def f1(self) -> Interval | None:
        interval = self.card.get("selection", {}).get("test_intervals", {}).get("f1")
        return Interval(**interval) if interval else None

    def texts(self, split: str) -> int | None:
        texts: int | None = self.card.get("splits", {}).get(split, {}).get("texts")
        return texts


def model_part(name: str, entries: Sequence[Entry]) -> Part:
    """`entries` come oldest first."""
    scored = [entry for entry in entries if entry.f1]
    return Part(
        title=f"Model report: {name}",
        subtitle=f"It has {counted(len(entries), 'version')}. Scores are fractions of 1.",
        sections=sections(
            {
                "Answers": [*_answers(name, entries), *([_scores_figure(scored)] if scored else [])],
                "Versions": [_scores_table(entries), _data_table(entries)],
                "Decisions": _decisions(entries[0].version.history),
            }
        ),
    )


def _answers(name: str, entries: Sequence[Entry]) -> Iterator[Answer]:
    question = "Which version is the champion?"
    champion = next((entry for entry in entries if entry.version.is_champion), None)
    if champion is None:
        yield Answer(question, "None yet.", tone="warning")
    else:
        yield _champion_answer(question, champion)
    newest = entries[-1].version
    for version in (entry.version for entry in reversed(entries)):
        if version.status == "awaiting approval":
            yield Answer(
                "Is anything waiting?",
                f"Version {version.number} awaits approval.",
                version.events[-1].why,
                command=join(["spansweep", "approve", name, str(version.number)]),
                tone="warning",
            )
        elif version is newest and not version.is_champion:
            yield Answer(
                "What became of the newest?",
                f"Version {version.number}: {version.status}.",
                version.events[-1].why if version.events else "",
                tone="warning",
            )
    if len(datasets := {entry.version.dataset_id for entry in entries if entry.f1}) > 1:
        yield Answer(
            "Do the scores compare?",
            f"Only roughly: the versions come from {len(datasets)} datasets.",
            "Each is scored on its own dataset's test texts. "
            "The gate compares two versions on the same texts, and its reasons are under Decisions.",
        )


def _champion_answer(question: str, champion: Entry) -> Answer:
    version, f1 = champion.version, champion.f1
    score = f"Its test F1 is {f1.value:.4f} (95% interval {f1.bounds()}). " if f1 else ""
    last = next((event for event in reversed(version.history) if event.makes_champion), None)
    if last is None or last.version != version.number:
        by_hand = "The history has no such decision, so someone set the alias by hand."
        return Answer(question, f"Version {version.number}.", score + by_hand, tone="warning")
    return Answer(
        question,
        f"Version {version.number}.",
        f"{score}It was {last.what} at {last.minute} by {last.who}. {last.why}",
        tone="warning" if last.what == "forced" else "good",
    )


def _scores_figure(entries: Sequence[Entry]) -> Figure:
    figure, (panel,) = plots.panels(1)
    for i, entry in enumerate(entries):
        assert entry.f1
        colour = _colour(entry.version.status)
        panel.vlines(i, entry.f1.low, entry.f1.high, color=colour, linewidth=2)
        panel.plot(i, entry.f1.value, "D" if entry.version.is_champion else "o", color=colour, markersize=8)
    for i, (one, other) in enumerate(pairwise(entries)):
        if one.version.dataset_id != other.version.dataset_id:
            panel.axvline(i + 0.5, color=plots.colour(_GREY), linestyle=":", linewidth=1)
    # Counted from the newest, which always has its label.
    ticks = range(len(entries) - 1, -1, -(len(entries) // _LABELS + 1))
    panel.set_xticks(
        ticks, [f"{v.number}\n{v.created:%Y-%m-%d}" for v in (entries[i].version for i in ticks)]
    )
    panel.set(xlim=(-0.5, len(entries) - 0.5), ylabel="test F1")
    statuses = sorted({entry.version.status for entry in entries}, key=lambda s: (s not in _COLOURS, s))
    return Figure(
        title="Test F1 by version",
        svg=plots.svg(figure),
        legend=[(colour, ", ".join(names)) for colour, names in groupby(statuses, _colour)],
        note="A bar is a 95% interval, and a dotted line a change of dataset. "
        "Under each version is the day on which it was registered.",
    )


def _colour(status: str) -> str:
    return plots.colour(_COLOURS.get(status, _GREY))


def _scores_table(entries: Sequence[Entry]) -> Table:
    newest_first = entries[::-1]
    return Table(
        name="versions",
        title="Scores and status",
        columns=[_VERSION, "status", "test F1", "95% from", "95% to", _DAY],
        rows=[
            [
                version.number,
                version.status,
                # A compact copy has a score, and no interval of its own.
                *((f1.value, f1.low, f1.high) if f1 else (version.test_f1, None, None)),
                f"{version.created:%Y-%m-%d}",
            ]
            for version, f1 in ((entry.version, entry.f1) for entry in newest_first)
        ],
        marked={
            (i, j) for i, entry in enumerate(newest_first) if entry.version.is_champion for j in range(3)
        },
    )


def _data_table(entries: Sequence[Entry]) -> Table:
    splits = ("train", "validation", "test")
    return Table(
        name="data",
        title="Data and origin",
        columns=[_VERSION, "dataset", *(f"{split} texts" for split in splits), "encoder", "point", "origin"],
        rows=[
            [
                version.number,
                version.dataset_id,
                *map(entry.texts, splits),
                version.lineage.get("encoder"),
                version.lineage.get("point"),
                version.copied_from or (version.sweep_id and f"sweep {version.sweep_id}"),
            ]
            for entry in reversed(entries)
            for version in [entry.version]
        ],
    )


def _decisions(history: Sequence[Event]) -> Iterator[Block]:
    """The latest first. A reason is a paragraph, which a table would push off a narrow screen."""
    latest_first = history[::-1]
    for event in latest_first:
        yield Answer(
            f"Version {event.version}: {event.what}",
            f"{event.minute}, by {event.who}.",
            event.why,
            tone="good" if event.makes_champion and event.what != "forced" else "plain",
        )
    yield Table(
        name="history",
        title="The same as a table",
        columns=[_VERSION, "decision", Column("when"), "by", Column("champion before", shown=str), "reason"],
        rows=[[e.version, e.what, e.minute, e.who, e.champion_before, e.why] for e in latest_first],
        folded=True,
    )
