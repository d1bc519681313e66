"""What a page is made of. Every string here is plain text, which the template escapes."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .wording import plain


@dataclass(frozen=True, kw_only=True)
class Column:
    """A `bar` is as long, and a `heat` cell as dark, as the value's share of `full`."""

    heading: str
    shown: Callable[[Any], str] = plain
    look: Literal["text", "number", "bar", "heat"] = "number"
    full: float = 1
    # Where a line crosses the bars.
    line: float | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    """`name` names its CSV file. `marked` holds the (row, column) of each cell that stands out."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    marked: Collection[tuple[int, int]] = ()
    folded: bool = False

    def csv(self) -> bytes:
        """Values at full precision. The byte-order mark makes Excel read UTF-8."""
        out = io.StringIO()
        headings = [column.heading for column in self.columns]
        csv.writer(out).writerows(map(_inert, row) for row in [headings, *self.rows])
        return out.getvalue().encode("utf-8-sig", "backslashreplace")


@dataclass(frozen=True, kw_only=True)
class Figure:
    """`svg` is the one string that goes into the page as markup, so users' text goes in `legend`."""

    title: str
    svg: str
    # Each entry is a colour and what it stands for.
    legend: Sequence[tuple[str, str]] = ()
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A question or a warning, with what to type next."""

    question: str
    lead: str
    text: str = ""
    command: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A stretch of text: plain, or highlighted as `gold`, `right` or `wrong`. If `apart`, on a new line."""

    text: str
    look: str = ""
    types: Sequence[str] = ()
    apart: bool = False


@dataclass(frozen=True, kw_only=True)
class Readings:
    """Texts, each as several readers labelled it."""

    title: str
    texts: Sequence[Mapping[str, Sequence[Piece]]]
    folded: bool = False


Block = str | Table | Figure | Answer | Readings


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, kw_only=True)
class Part:
    """What is said of one sweep, or of several together. `prefix` keeps its files and anchors apart."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    prefix: str = ""


def sections(contents: Mapping[str, Iterable[Block]]) -> list[Section]:
    """A section for each title that has something to show."""
    every = [Section(title=title, blocks=list(blocks)) for title, blocks in contents.items()]
    return [section for section in every if section.blocks]


def text_column(heading: str) -> Column:
    return Column(heading=heading, look="text")


def _inert(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    starts_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{value}" if starts_formula else value
