"""A model's input, a record at a time, each with its other columns.

Lines of text, and JSON lines, Parquet and CSV with a column of texts, take no more memory for more rows. The
labelled formats need a whole file to tell what a row means, and are left to `reading`.
"""

import codecs
import csv
import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..corpus.document import Document
from ..corpus.settings import DataSettings
from ..errors import InputError, first_line
from .passages import Source, source_of
from .reading import container_of, hints_of, is_labelled, trimmed, unlabelled_documents
from .records import fields
from .records.collector import collect
from .records.detecting import read_texts, unlabelled_shape, unwrapped
from .records.json_values import PlacedRecord, json_values
from .sources.inputs import STANDARD_INPUT, Input
from .sources.source import HEAD_LINES, MAX_BYTES, Fault, SourceFile, check_size
from .tables import arrow
from .tables.delimited import has_quoted_tabs
from .tables.table import DataTable

_HEAD_BYTES = 2**20
_PARQUET_ROWS = 1024
# A title and notes may stand above a table's header.
_HEADING_ROWS = 20
_LINE_SUFFIXES = (".jsonl", ".ndjson")


class InputText(NamedTuple):
    """A text, with its source if it comes from a document, and with the record that held it."""

    document: Document
    source: Source | None
    columns: Mapping[str, Any] = {}
    # The Arrow types of the columns, where the file declares them.
    types: Mapping[str, Any] = {}


# An error here is that of one row, and the rows after it follow.
Row = InputText | InputError


class TextReader:
    """`column` names the key of the text in records, where that is not a usual one such as `text`."""

    def __init__(self, data: DataSettings, column: str | None = None) -> None:
        self._data, self._hints, self._column = data, hints_of(data), column
        # How much of the present file has been read, from 0 to 1, if that can be known.
        self._position: Callable[[], float] = float
        self._bytes_before = self._bytes_now = 0

    @property
    def bytes_read(self) -> float:
        """Of the files on this machine."""
        return self._bytes_before + self._bytes_now * self._position()

    def read(self, inputs: Sequence[Input]) -> Iterator[Row]:
        # One export may lie in several files, which are then read together.
        whole: list[Input] = []
        for each in inputs:
            # doccano writes one for a member who approved nothing, and Spark for a part with no rows.
            if len(inputs) > 1 and _is_empty_lines(each):
                continue
            with ExitStack() as stack:
                each, rows = self._open(each, stack)
                if rows is None:
                    whole.append(each)
                    continue
                yield from self._read_whole(whole)
                whole = []
                self._begin([each], rows.position)
                try:
                    yield from rows.rows
                except (EOFError, OSError, zlib.error) as error:
                    raise InputError(f"{each.name}: is cut short or damaged: {first_line(error)}") from None
                self._begin([], float)
        yield from self._read_whole(whole)

    def _begin(self, inputs: Sequence[Input], position: Callable[[], float]) -> None:
        self._bytes_before += self._bytes_now
        self._bytes_now, self._position = sum(map(local_size, inputs)), position

    def _open(self, each: Input, stack: ExitStack) -> tuple[Input, _Stream | None]:
        """The input's rows if they can be streamed, or else an input that can still be loaded."""
        raw: IO[bytes]
        size, once = local_size(each), False
        try:
            if each.name == STANDARD_INPUT:
                raw, once = sys.stdin.buffer, True
            elif Path(each.name).exists():
                raw = stack.enter_context(Path(each.name).open("rb"))  # noqa: SIM115
                once = not size
            else:
                raw, once = io.BytesIO(each.load()), True
            head, file = _peeked(raw)
            if is_packed := head.startswith(b"\x1f\x8b"):
                head, file = _peeked(gzip.GzipFile(fileobj=file))  # type: ignore[arg-type]
        except (EOFError, OSError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or f"the gzip file is cut short or damaged: {error}"
            raise InputError(f"{each.name}: cannot read the file: {cause}") from None
        sample = SourceFile(each.name, head, self._hints, each.label_names)
        if arrow.kind_of(sample) == "parquet":
            if once or is_packed:
                # Its index is at its end.
                content = file.read()
                each, file, once = replace(each, load=lambda: content), io.BytesIO(content), False
            stream = self._parquet(sample, file)
        else:
            rows = self._text_rows(sample, file)
            stream = None if rows is None else _Stream(rows, lambda: raw.tell() / size if size else 0)
        if stream is None and once:
            data = file.read(MAX_BYTES + 1)
            check_size(each.name, len(data))
            each = replace(each, load=lambda: data)
        return each, stream

    def _text_rows(self, sample: SourceFile, file: IO[bytes]) -> Iterator[Row] | None:
        text = sample.data.decode(sample.codec, "replace")
        if len(sample.data) == _HEAD_BYTES:
            text = text[: text.rfind("\n") + 1]
        is_named_json = sample.suffix in _LINE_SUFFIXES and self._hints.format != "text"
        # A damaged line spoils only its record. UTF-16 has NUL bytes throughout.
        if is_named_json and text.count("\0") < len(text) / 10:
            text = text.replace("\0", "\ufffd")
        # `reading` says what is wrong with a file that is empty, binary or in another encoding.
        if not text.strip() or "\0" in text or (not is_named_json and not _decodes(sample)):
            return None
        head = replace(sample, data=text.encode(), hints=replace(self._hints, encoding="utf-8"))
        container = container_of(head, labelled=False)

        def lines(newline: str | None = None) -> Iterator[str]:
            stream = io.TextIOWrapper(file, sample.codec, "surrogateescape", newline)
            try:
                yield from stream
            except UnicodeError:
                raise InputError(f"{sample.name}: is not {sample.codec} text, or is cut short") from None
            finally:
                # The wrapper would close standard input.
                with suppress(ValueError):
                    stream.detach()

        if container == "json" or is_named_json:
            first = list(islice(_json_lines(head, io.StringIO(text, None)), HEAD_LINES))
            records = [each for each in first if isinstance(each, tuple) and isinstance(each[2], dict)]
            # JSON that is laid out in another way has few lines that are whole records.
            is_lines = len(first) > 1 and (len(records) >= len(first) / 2 or first[0] in records)
            if is_lines and text.lstrip()[0] != "[" and self._is_plain(head, records):
                return self._texts(head, _json_lines(head, lines()))
            return None
        if container is None and (head.suffix in (".csv", ".tsv") or self._hints.format):
            return self._table(head, text, partial(lines, ""))
        if container == "text" or (container is None and not is_labelled(head)):
            if self._column:
                raise InputError(f"{head.name}: holds lines of text, and --column is for records and tables")
            return (_line(head, number, line) for number, line in enumerate(lines(), 1))
        return None

    def _table(self, head: SourceFile, text: str, lines: Callable[[], Iterator[str]]) -> Iterator[Row] | None:
        for delimiter in "\t" if self._hints.format == "tsv" else "\t,;|":
            quoting = csv.QUOTE_MINIMAL if delimiter != "\t" or has_quoted_tabs(head) else csv.QUOTE_NONE
            dialect = {"delimiter": delimiter, "quoting": quoting}
            csv.field_size_limit(MAX_BYTES)
            first = list(islice(csv.reader(io.StringIO(text, ""), **dialect), HEAD_LINES))
            for top, header in enumerate(first[:_HEADING_ROWS]):
                names = [name.strip().lower() for name in header]
                if "text" in names and len(names) > 1:
                    index = names.index("text")
                    texts = ["".join(cells[index : index + 1]) for cells in first[top + 1 :]]
                    if _has_labels(DataTable(head, partial(enumerate, first, 1)), texts):
                        return None
                    # Spreadsheets are often headed ID and Text.
                    keys = [
                        n if n in ("id", "text") else h.strip() for n, h in zip(names, header, strict=True)
                    ]
                    return _table_rows(head, csv.reader(lines(), strict=True, **dialect), top, keys)
        return None

    def _parquet(self, source: SourceFile, file: IO[bytes]) -> _Stream | None:
        import pyarrow  # type: ignore[import-untyped]
        from pyarrow import parquet

        done = 0

        def records() -> Iterator[PlacedRecord]:
            nonlocal done
            try:
                for batch in table.iter_batches(_PARQUET_ROWS, use_threads=False):
                    for record in batch.to_pylist():
                        yield (done := done + 1), None, record
            except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
                raise InputError(
                    f"{source.name}: is damaged after row {done}: {first_line(error)!r}"
                ) from None

        try:
            # Without these options a whole row group is held, which may be the whole file.
            table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=_HEAD_BYTES)
        except pyarrow.ArrowException, OSError:
            return None
        rest = records()
        first = list(islice(rest, _PARQUET_ROWS))
        if not self._is_plain(source, first):
            return None
        types = {field.name: field.type for field in table.schema_arrow}
        rows = self._texts(replace(source, in_memory=True), chain(first, rest), types)
        return _Stream(rows, lambda: done / (table.metadata.num_rows or 1))

    def _is_plain(self, source: SourceFile, first: Sequence[PlacedRecord]) -> bool:
        """Whether each record stands alone."""
        if self._column:
            return True
        if unlabelled_shape(source, first.__iter__) not in (None, "spansweep"):
            return False
        rows = arrow.kind_of(source) and arrow.plain_rows(source, first.__iter__)
        return not (rows and _has_labels(DataTable(source, rows), [each[2].get("text") for each in first]))

    def _texts(
        self, source: SourceFile, records: Iterable[PlacedRecord | InputError], types: Mapping[str, Any] = {}
    ) -> Iterator[Row]:
        for each in records:
            row = each if isinstance(each, InputError) else record_text(source, each, self._column, types)
            if self._data.trim and isinstance(row, InputText):
                row = row._replace(document=trimmed(row.document))
            yield row

    def _read_whole(self, inputs: Sequence[Input]) -> Iterator[Row]:
        if not inputs:
            return
        rows: list[Row] = []
        records: dict[tuple[str | None, int | None, int | None], Any] = {}
        sources = [each.open(self._hints) for each in inputs]
        placed = [(source, _records(source)) for source in sources]
        if all(own and self._is_plain(source, own[:HEAD_LINES]) for source, own in placed):
            rows += (row for source, own in placed for row in self._texts(source, own))
        else:
            records = {(source.name, line, item): each for source, own in placed for line, item, each in own}
            loaded = [replace(e, load=partial(bytes, s.data)) for e, s in zip(inputs, sources, strict=True)]
            for document in unlabelled_documents(loaded, self._data):
                record = records.get((document.file, document.line, document.item))
                rows.append(_with_record(document, record if isinstance(record, dict) else {}))
        done = 0
        self._begin(inputs, lambda: done / (len(rows) or 1))
        for done, row in enumerate(rows, 1):  # noqa: B007
            yield row


class _Stream(NamedTuple):
    rows: Iterator[Row]
    position: Callable[[], float]


def local_size(each: Input) -> int:
    """0 for a pipe, and for what is not on this machine."""
    path = Path(each.name)
    return path.stat().st_size if each.name != STANDARD_INPUT and path.is_file() else 0


def _is_empty_lines(each: Input) -> bool:
    return each.name.endswith(_LINE_SUFFIXES) and Path(each.name).is_file() and not local_size(each)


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
        return _with_record(document, record)._replace(types=types)
    except InputError as error:
        return _bad(error, record)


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


def _with_record(document: Document, record: dict[str, Any]) -> InputText:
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


def _records(source: SourceFile) -> list[PlacedRecord]:
    """All the records of a file that has any."""
    container = container_of(source, labelled=False) if source.data else None
    if container in ("parquet", "arrow"):
        return list(arrow.open_arrow(source, container)[1]())
    return list(unwrapped(json_values(source))) if container == "json" else []


def _json_lines(source: SourceFile, lines: Iterable[str]) -> Iterator[PlacedRecord | InputError]:
    return (
        json_line(source, number, line) for number, line in enumerate(lines, 1) if line.strip("\ufeff \t\n")
    )


def _line(source: SourceFile, number: int, line: str) -> Row:
    try:
        return InputText(Document(_decoded(line).removesuffix("\n"), line=number, file=source.name), None)
    except Fault as fault:
        return source.error(number, str(fault))


def _table_rows(source: SourceFile, reader: Any, top: int, keys: list[str]) -> Iterator[Row]:
    header = next(islice(reader, top, None))
    while True:
        line = reader.line_num + 1
        try:
            if (cells := next(reader, None)) is None:
                return
            # Files joined end to end repeat their header.
            if not "".join(cells).strip() or [cell.lstrip("\ufeff") for cell in cells] == header:
                continue
            if any(cells[len(keys) :]) or len(cells) <= keys.index("text"):
                raise Fault(
                    f"expected {len(keys)} columns, found {len(cells)}; is a delimiter lost or unquoted?"
                )
            record = dict(zip(keys, chain(map(_decoded, cells), [""] * len(keys)), strict=False))
            record.pop("", None)
            yield InputText(Document(record["text"], line=line, file=source.name), None, record)
        except csv.Error as error:
            cause = f"a quoted cell does not end as it should ({error})"
            yield source.error(line, f"{cause}; reading goes on after line {reader.line_num}")
        except Fault as fault:
            yield source.error(line, str(fault))


def _has_labels(table: DataTable, texts: Sequence[Any]) -> bool:
    """A column of classes beside whole sentences can look like tags beside words."""
    are_sentences = sum(isinstance(text, str) and " " in text.strip() for text in texts) > len(texts) / 2
    return table.has_tags and (table.has_sentence_rows or not are_sentences)


def _decodes(sample: SourceFile) -> bool:
    try:
        codecs.getincrementaldecoder(sample.codec)().decode(sample.data)
    except UnicodeError:
        return False
    return True


def _decoded(text: str) -> str:
    """Bytes that could not be decoded arrive as surrogates."""
    try:
        text.encode()
    except UnicodeError:
        raise Fault("holds bytes that are not text in the file's encoding; see data.encoding") from None
    return text


def _peeked(file: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The start of a file, and the file with that still to be read."""
    head = file.read(_HEAD_BYTES)
    if isinstance(file, gzip.GzipFile) or not file.seekable():
        return head, io.BufferedReader(_Rejoined(head, file))
    file.seek(-len(head), io.SEEK_CUR)
    return head, file


class _Rejoined(io.RawIOBase):
    """A pipe cannot be wound back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or int(self._rest.readinto(buffer))  # type: ignore[attr-defined]
