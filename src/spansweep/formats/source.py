"""The bytes of a file or of standard input, as numbered lines of text."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

# A million sentences take 150 to 450 MB, depending on the format.
MAX_BYTES = 2**30
# Enough to tell a format by, and little enough to cost nothing.
HEAD_LINES = 2000
_CHUNK = 2**24


class Fault(Exception):
    """What is wrong with a row or a record; the caller knows which one it is."""


class Note(NamedTuple):
    """Something that a reader left out or decided. `message` follows a count, by `plurals.agreeing`."""

    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says about a file, as in `DataSettings`."""

    format: str | None = None
    labels: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    offsets: str | None = None


@dataclass(frozen=True)
class Source:
    """Input that readers may pass over more than once. It is held as bytes, a quarter of what
    Python needs for a string with one emoji in it."""

    name: str
    data: bytes = field(repr=False)
    hints: Hints = field(default_factory=Hints)
    # The names of integer tags that come with the file, by column; "" stands for any column.
    label_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The text that a brat annotation file refers to.
    companion: "Source | None" = None
    # Each note with its line and item.
    notes: list[tuple[Note, int, int | None]] = field(default_factory=list)
    # For each text of a labelling tool's export, when its labels last changed, in ISO 8601.
    edits: dict[str, str] = field(default_factory=dict)

    def lines(self, newline: str | None = None) -> Iterator[tuple[int, str]]:
        """Each line with its number. Unless `newline` is "", every line ending arrives as a line feed."""
        if (position := self.data.find(b"\0")) >= 0:
            raise self.error(
                self.data.count(b"\n", 0, position) + 1,
                "found a NUL byte, so this is UTF-16 or a binary format that spansweep does not read; "
                "save it as UTF-8 text",
            )
        try:
            yield from enumerate(io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", newline=newline), 1)
        except UnicodeDecodeError:
            raise self._not_utf8() from None

    def text(self, newline: str | None = None) -> str:
        return "".join(line for _, line in self.lines(newline))

    @cached_property
    def head(self) -> list[tuple[int, str]]:
        """The first lines that are not blank."""
        return list(islice((line for line in self.lines() if line[1].strip()), HEAD_LINES))

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def labels(self, column: str = "") -> Sequence[str]:
        """The names of a column's integer tags, if anyone gave them."""
        return self.hints.labels or self.label_names.get(column) or self.label_names.get("", ())

    def note(self, note: Note, line: int, item: int | None = None) -> None:
        self.notes.append((note, line, item))

    def error(self, line: int, cause: str, item: int | None = None) -> InputError:
        return InputError(f"{self.name}:{line}: {f'item {item}: ' if item else ''}{cause}")

    def _not_utf8(self) -> InputError:
        # The decoder works in blocks, so its own error does not tell the line.
        lines = io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", errors="surrogateescape")
        number = next(n for n, line in enumerate(lines, 1) if any("\udc80" <= c <= "\udcff" for c in line))
        return self.error(number, "this is not UTF-8 text, or is cut short; save the file as UTF-8")


def read_file(path: str | Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            check_size(str(path), Path(path).stat().st_size)
            # A pipe has no size to check beforehand.
            return unpacked(str(path), file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror}") from None


def read_standard_input() -> bytes:
    return unpacked("standard input", sys.stdin.buffer.read(MAX_BYTES + 1))


def unpacked(name: str, data: bytes) -> bytes:
    """The data within the size limit, decompressed if it is gzip."""
    check_size(name, len(data))
    if not data.startswith(b"\x1f\x8b"):
        return data
    plain = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while plain.write(file.read(_CHUNK)):
                check_size(name, plain.tell())
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{name}: the gzip file is cut short or damaged: {error}") from None
    return plain.getvalue()


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES:,} bytes unpacked; use a part of it")
