"""The bytes of a file or of standard input, as numbered lines of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...corpus.document import Document
from ...errors import InputError

# A million sentences take 150 to 450 MB, depending on the format.
MAX_BYTES = 2**30
# Enough to tell a format by, and little enough to cost nothing.
HEAD_LINES = 2000
_CHUNK = 2**24
# With or without a byte-order mark.
_UTF8 = "utf-8-sig"


class Fault(Exception):
    """What is wrong with a row or a record; the caller knows which one it is."""


class Note(NamedTuple):
    """Something that a reader left out or decided. `message` follows a count, by `wording.agreeing`."""

    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says about a file, as in `DataSettings`."""

    format: str | None = None
    labels: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    offsets: str | None = None
    # None for a file that `data.encoding` does not apply to, which is UTF-8.
    encoding: str | None = None


# A document's file, line and item.
Place = tuple[str | None, int | None, int | None]


@dataclass(frozen=True)
class SourceFile:
    """Input that readers may pass over more than once. It is held as bytes, a quarter of what
    Python needs for a string with one emoji in it."""

    name: str
    data: bytes = field(repr=False)
    hints: Hints = field(default_factory=Hints)
    # The names of integer tags that come with the file, by column; "" stands for any column.
    label_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The text that a brat annotation file refers to.
    companion: SourceFile | None = None
    # Whether the lines are the rows of an object in memory.
    in_memory: bool = False
    # Each note with its place, as a document with no text.
    notes: list[tuple[Note, Document]] = field(default_factory=list)
    # For each text of a labelling tool's export, when its labels last changed, in ISO 8601.
    edits: dict[str, str] = field(default_factory=dict)
    # Where a tool exports a copy for each annotator: what a document is a copy of, and where the copy starts.
    copies: dict[Place, tuple[Hashable, Place]] = field(default_factory=dict)
    # By the name of a file that marks no sentences, the pieces that its one long text can be cut into.
    pieces: dict[str | None, list[Document]] = field(default_factory=dict)

    def lines(self, newline: str | None = None) -> Iterator[tuple[int, str]]:
        """Each line with its number. Unless `newline` is "", every line ending arrives as a line feed."""
        # In UTF-16 and UTF-32, NUL bytes are part of ordinary letters.
        if not self.codec.startswith(("utf-16", "utf-32")) and (position := self.data.find(b"\0")) >= 0:
            raise self.error(
                self.data.count(b"\n", 0, position) + 1,
                "found a NUL byte, so this is UTF-16 or a binary format that spansweep does not read; "
                + self._remedy("utf-16"),
            )
        try:
            yield from enumerate(io.TextIOWrapper(io.BytesIO(self.data), self.codec, newline=newline), 1)
        except UnicodeError:
            raise self._undecodable() from None

    def text(self, newline: str | None = None) -> str:
        return "".join(line for _, line in self.lines(newline))

    @cached_property
    def utf8(self) -> bytes:
        """The text as UTF-8, to search at once."""
        return self.data if self.codec == _UTF8 else self.text("").encode(errors="replace")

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

    def text_and_labels(self) -> tuple[str, ...]:
        """`data.columns`, for a format that keeps its labels under one name."""
        if len(self.hints.columns) > 2:
            raise InputError(f"{self.name}: data.columns must be [WORDS,TAGS] for a file of this format")
        return self.hints.columns

    def note(self, note: Note, line: int, item: int | None = None) -> None:
        self.notes.append((note, Document("", line=line, file=self.name, item=item)))

    def error(self, line: int, cause: str, item: int | None = None) -> InputError:
        place = f"{self.name}, row {line} (counted from 1)" if self.in_memory else f"{self.name}:{line}"
        return InputError(f"{place}: {f'item {item}: ' if item else ''}{cause}")

    @cached_property
    def codec(self) -> str:
        name = codecs.lookup(self.hints.encoding or "utf-8").name
        return _UTF8 if name == "utf-8" else name

    def _undecodable(self) -> InputError:
        # The decoder works in blocks, so its own error does not tell the line.
        line = 1
        try:
            self.data.decode(self.codec)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.codec, "replace")
            line += before.count("\n") or before.count("\r")
        except UnicodeError:
            pass
        if self.codec == _UTF8:
            return self.error(line, f"this is not UTF-8 text, or is cut short; {self._remedy('cp1252')}")
        return self.error(
            line, f"this is not {self.hints.encoding} text, or is cut short; check data.encoding"
        )

    def _remedy(self, encoding: str) -> str:
        setting = f", or name its encoding, as in data.encoding={encoding}" if self.hints.encoding else ""
        return f"save the file as UTF-8{setting}"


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
