"""A model's input, a record at a time, each with its other columns.

Lines of text, and JSON lines, Parquet and CSV with a column of texts, take no more memory for more rows. The
labelled formats need a whole file to tell what a row means, and are left to `reading`.
"""

import codecs
import csv
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..corpus.settings import DataSettings
from ..errors import InputError, first_line
from .reading import container_of, hints_of, is_labelled, trimmed, unlabelled_documents
from .records.detecting import unlabelled_shape, unwrapped
from .records.json_values import PlacedRecord, json_values
from .rows import InputText, Row, json_lines, record_text, table_rows, text_line, with_record
from .sources.inputs import STANDARD_INPUT, Input
from .sources.peeking import HEAD_BYTES, peeked
from .sources.source import HEAD_LINES, MAX_BYTES, Place, SourceFile, check_size
from .tables import arrow
from .tables.delimited import has_quoted_tabs
from .tables.table import DataTable

_PARQUET_ROWS = 1024
# A title and notes may stand above a table's header.
_HEADING_ROWS = 20
_LINE_SUFFIXES = (".jsonl", ".ndjson")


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
            head, file = peeked(raw)
            if is_packed := head.startswith(b"\x1f\x8b"):
                head, file = peeked(gzip.GzipFile(fileobj=file))  # type: ignore[arg-type]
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
        if len(sample.data) == HEAD_BYTES:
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
            first = list(islice(json_lines(head, io.StringIO(text, None)), HEAD_LINES))
            records = [each for each in first if isinstance(each, tuple) and isinstance(each[2], dict)]
            # JSON that is laid out in another way has few lines that are whole records.
            is_lines = len(first) > 1 and (len(records) >= len(first) / 2 or first[0] in records)
            if is_lines and text.lstrip()[0] != "[" and self._is_plain(head, records):
                return self._texts(head, json_lines(head, lines()))
            return None
        if container is None and (head.suffix in (".csv", ".tsv") or self._hints.format):
            return self._table(head, text, partial(lines, ""))
        if not self._column and (container == "text" or (container is None and not is_labelled(head))):
            return (text_line(head, number, line) for number, line in enumerate(lines(), 1))
        return None

    def _table(self, head: SourceFile, text: str, lines: Callable[[], Iterator[str]]) -> Iterator[Row] | None:
        wanted = (self._column or "text").lower()
        for delimiter in "\t" if self._hints.format == "tsv" else "\t,;|":
            quoting = csv.QUOTE_MINIMAL if delimiter != "\t" or has_quoted_tabs(head) else csv.QUOTE_NONE
            dialect: dict[str, Any] = {"delimiter": delimiter, "quoting": quoting}
            csv.field_size_limit(MAX_BYTES)
            first = list(islice(csv.reader(io.StringIO(text, ""), **dialect), HEAD_LINES))
            for top, header in enumerate(first[:_HEADING_ROWS]):
                names = [name.strip().lower() for name in header]
                if wanted in names and len(names) > 1:
                    index = names.index(wanted)
                    texts = ["".join(cells[index : index + 1]) for cells in first[top + 1 :]]
                    if not self._column and _has_labels(DataTable(head, partial(enumerate, first, 1)), texts):
                        return None
                    # Spreadsheets are often headed ID and Text.
                    keys = [
                        n if n in ("id", "text") else h.strip() for n, h in zip(names, header, strict=True)
                    ]
                    return table_rows(head, csv.reader(lines(), strict=True, **dialect), top, keys, index)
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
            table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=HEAD_BYTES)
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
        sources = [each.open(self._hints) for each in inputs]
        placed = [(source, _records(source)) for source in sources]
        if all(own and self._is_plain(source, own[:HEAD_LINES]) for source, own in placed):
            rows += (row for source, own in placed for row in self._texts(source, own))
        elif self._column:
            name = next(source.name for source, own in placed if not own)
            raise InputError(f"{name}: holds no records or table with the column {self._column}")
        else:
            records: dict[Place, Any] = {
                (source.name, line, item): each for source, own in placed for line, item, each in own
            }
            loaded = [replace(e, load=partial(bytes, s.data)) for e, s in zip(inputs, sources, strict=True)]
            for document in unlabelled_documents(loaded, self._data):
                record = records.get((document.file, document.line, document.item))
                rows.append(with_record(document, record if isinstance(record, dict) else {}))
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


def _records(source: SourceFile) -> list[PlacedRecord]:
    """All the records of a file that has any."""
    container = container_of(source, labelled=False) if source.data else None
    if container in ("parquet", "arrow"):
        return list(arrow.open_arrow(source, container)[1]())
    return list(unwrapped(json_values(source))) if container == "json" else []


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
