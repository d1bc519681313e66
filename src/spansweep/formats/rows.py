"""One row of a model's input: its text with its other columns, or what is wrong with it."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from ..corpus.document import Document
from ..errors import InputError
from .passages import Source, source_of
from .records import fields
from .records.collector import collect
from .records.detecting import read_texts
from .records.json_values import PlacedRecord
from .sources.source import Fault, SourceFile


class InputText(NamedTuple):
    """A text, with its source if it comes from a document, and with the record that held it."""

    document: Document
    source: Source | None
    columns: Mapping[str, Any] = {}
    # The Arrow types of the columns, where the file declares them.
    types: Mapping[str, Any] = {}


# An error here is that of one row, and the rows after it follow.
Row = InputText | InputError


def text_line(source: SourceFile, number: int, line: str) -> Row:
    try:
        return InputText(Document(_decoded(line).removesuffix("\n"), line=number, file=source.name), None)
    except Fault as fault:
        return source.error(number, str(fault))


def json_line(source: SourceFile, number: int, line: str) -> PlacedRecord | InputError:
    try:
        return number, None, json.loads(_decoded(line).lstrip("\ufeff"))
    except Fault as fault:
        return source.error(number, str(fault))
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
        )
        return source.error(number, f"expected one whole JSON object a line ({cause})")


def json_lines(source: SourceFile, lines: Iterable[str]) -> Iterator[PlacedRecord | InputError]:
    return (
        json_line(source, number, line) for number, line in enumerate(lines, 1) if line.strip("\ufeff \t\n")
    )


def table_rows(source: SourceFile, reader: Any, top: int, keys: list[str], index: int) -> Iterator[Row]:
    """`reader` is a csv.reader, `top` the row of its header, and `index` the column of texts."""
    header = next(islice(reader, top, None))
    while True:
        line = reader.line_num + 1
        try:
            if (cells := next(reader, None)) is None:
                return
            # Files joined end to end repeat their header.
            if not "".join(cells).strip() or [cell.lstrip("\ufeff") for cell in cells] == header:
                continue
            if any(cells[len(keys) :]) or len(cells) <= index:
                raise Fault(
                    f"expected {len(keys)} columns, found {len(cells)}; is a delimiter lost or unquoted?"
                )
            record = dict(zip(keys, chain(map(_decoded, cells), [""] * len(keys)), strict=False))
            record.pop("", None)
            yield InputText(Document(cells[index], line=line, file=source.name), None, record)
        except csv.Error as error:
            cause = f"a quoted cell does not end as it should ({error})"
            yield source.error(line, f"{cause}; reading goes on after line {reader.line_num}")
        except Fault as fault:
            yield source.error(line, str(fault))


def record_text(
    source: SourceFile, placed: PlacedRecord, column: str | None, types: Mapping[str, Any] = {}
) -> Row:
    line, item, record = placed
    read = record
    # Where this key is null, another that may hold a text must not stand in for it.
    if isinstance(record, dict) and not source.hints.columns and not isinstance(record.get("text", []), list):
        column = column or "text"
    if column and isinstance(record, dict):
        if not isinstance(record.get(column), str):
            fault = fields.wrong(record, column, "the record", "a string")
            return _bad(source.error(line, str(fault), item), record)
        read = record | {"text": record[column], "data": None}
    try:
        (document,) = collect(source, [(line, item, read)], read_texts, labelled=False)
        return with_record(document, record)._replace(types=types)
    except InputError as error:
        return _bad(error, record)


def with_record(document: Document, record: dict[str, Any]) -> InputText:
    """JSON lines from `ingest`, or from `predict`, keep their sources."""
    # Parquet gives a null for each part that a source lacks.
    given = record.get("source")
    given = (
        {key: part for key, part in given.items() if part is not None} if isinstance(given, dict) else None
    )
    if source := given and source_of(record | {"source": given}, document.file or ""):
        return InputText(replace(document, group=source.group), source, record)
    if document.group is not None:
        # Each file numbers its articles from the start.
        document = replace(document, group=f"{document.file}/{document.group}")
    return InputText(document, None, record)


def place(text: InputText) -> str:
    """Where a text came from, for a message."""
    document = text.document
    where = str(text.source or ":".join(str(each) for each in (document.file, document.line) if each))
    return where + _named(text.columns)


def _bad(error: InputError, record: Any) -> InputError:
    return InputError(f"{error}{_named(record)}")


def _named(record: Any) -> str:
    has_id = isinstance(record, Mapping) and record.get("id") is not None
    return f" (id {fields.shown(record['id'])})" if has_id else ""


def _decoded(text: str) -> str:
    """Bytes that could not be decoded arrive as surrogates."""
    try:
        text.encode()
    except UnicodeError:
        raise Fault("holds bytes that are not text in the file's encoding; see data.encoding") from None
    return text
