"""What a page is made of. Every string here is plain text, which the template escapes."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal

from ..wording import plain


@dataclass(frozen=True)
class Column:
    """A `bar` is as long, and a `heat` cell as dark, as the value's share of `full`."""

    heading: str
    _: KW_ONLY
    shown: Callable[[Any], str] = plain
    look: Literal["text", "number", "bar", "heat"] = "number"
    full: float = 1
    # Where a line crosses the bars.
    line: float | None = None
    # A column with a scale can be an axis of parallel coordinates, and a `plotted` one is so at first.
    scale: Literal["log", "linear", "unordered"] | None = None
    plotted: bool = False


@dataclass(frozen=True)
class Link:
    """A cell that leads somewhere. Its CSV file has the text alone."""

    text: str
    href: str

    def __str__(self) -> str:
        return self.text


SECONDS = Column("seconds", shown="{:,.1f}".format)
bar = partial(Column, look="bar")
signed = partial(Column, shown="{:+.4f}".format)


@dataclass(frozen=True, kw_only=True)
class Table:
    """`name` names its CSV file. `marked` holds the (row, column) of each cell that stands out.

    A row whose first cell is in brackets, such as "(macro average)", keeps its place in a sort.
    """

    name: str
    title: str
    columns: Sequence[Column | str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    marked: Collection[tuple[int, int]] = ()
    folded: bool = False

    @property
    def all_columns(self) -> list[Column]:
        """A heading alone stands for a column of numbers or, if its cells hold none, of text."""
        numeric = {i for row in self.rows for i, cell in enumerate(row) if isinstance(cell, int | float)}
        return [
            each if isinstance(each, Column) else Column(each, look="number" if i in numeric else "text")
            for i, each in enumerate(self.columns)
        ]

    @property
    def score_column(self) -> int | None:
        """The one that stays in view on a narrow screen: the first F1, or a mean of them."""
        headings = (column.heading for column in self.all_columns)
        return next((i for i, each in enumerate(headings) if each.endswith("F1") or each == "mean"), None)

    def csv(self) -> bytes:
        """Values at full precision. The byte-order mark makes Excel read UTF-8."""
        out = io.StringIO()
        headings = [column.heading for column in self.all_columns]
        csv.writer(out).writerows(map(_inert, row) for row in [headings, *self.rows])
        return out.getvalue().encode("utf-8-sig", "backslashreplace")


@dataclass(frozen=True, kw_only=True)
class Figure:
    """`svg` is the one string that goes into the page as markup, so users' text goes in `legend`."""

    title: str
    svg: str
    # Each entry is a colour and what it stands for. It stands above the figure, where it can cover nothing.
    legend: Sequence[tuple[str, str]] = ()
    note: str = ""


@dataclass(frozen=True)
class Answer:
    """A question or a warning, with what to type next."""

    question: str
    lead: str
    text: str = ""
    _: KW_ONLY
    command: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A stretch of text: plain, or highlighted as `gold`, `right` or `wrong`. If `apart`, on a new line."""

    text: str
    look: str = ""
    types: Sequence[str] = ()
    apart: bool = False
    # The direction of the last letter up to its end, which keeps its types beside it.
    ends: str = ""


@dataclass(frozen=True, kw_only=True)
class Readings:
    """Texts, each as several readers labelled it."""

    title: str
    texts: Sequence[Mapping[str, Sequence[Piece]]]
    folded: bool = False


Block = str | Table | Figure | Answer | Readings


@dataclass(frozen=True, kw_only=True)
class Part:
    """What is said of one sweep, or of several together. `prefix` keeps its files and anchors apart.

    `warnings` are what a command prints, for the many who never open the page.
    """

    title: str
    subtitle: str
    sections: Mapping[str, Sequence[Block]]
    prefix: str = ""
    warnings: Sequence[Answer] = ()


def sections(contents: Mapping[str, Iterable[Block]]) -> dict[str, list[Block]]:
    """The blocks by title, for each title that has something to show."""
    return {title: shown for title, blocks in contents.items() if (shown := list(blocks))}


def _inert(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    value = value.text if isinstance(value, Link) else value
    starts_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{value}" if starts_formula else value
