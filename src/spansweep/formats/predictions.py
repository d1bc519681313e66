"""The rows that `predict` writes, as JSON lines or Parquet."""

import base64
import json
import math
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..errors import InputError, suggestion
from .passages import whole_file
from .rows import InputText

SUFFIXES = (".jsonl", ".parquet")
OWN_COLUMNS = ("text", "entities", "relations", "warning")
_GROUP_ROWS = 8192


@dataclass(frozen=True)
class KeptColumns:
    """Which of a record's columns go into its output, beside `id`."""

    names: tuple[str, ...] = ()
    everything: bool = False

    def check(self, first: Iterable[InputText]) -> None:
        """A misspelt name should not show only after hours."""
        known = {name for text in first for name in text.columns}
        for name in self.names:
            if name not in known:
                hint = f"; {suggestion(name, known)}" if known else ""
                raise InputError(f"--keep {name}: the first records have no such column{hint}")

    def types(self, declared: Mapping[str, Any]) -> dict[str, Any]:
        """The Arrow types of the output's other columns, from those of the input's."""
        names = self._names(declared) | ({"source": "source"} if _holds_sources(declared) else {})
        return {name: declared[old] for name, old in names.items()}

    def row(self, text: InputText, answer: Mapping[str, Any]) -> InputText:
        """The text with its output as its columns."""
        names = self._names(text.columns)
        if text.columns.get("text") == text.document.text:
            names.pop("input_text", None)
        if text.source:
            names.pop("source", None)
        columns = {name: text.columns[old] for name, old in names.items()} | {"text": text.document.text}
        columns |= {**answer, **({"source": text.source.to_json()} if text.source else {})}
        return text._replace(columns=columns, types=self.types(text.types) if text.types else {})

    def _names(self, columns: Mapping[str, Any]) -> dict[str, str]:
        """The input's name of each kept column, by its name in the output."""
        wanted = ("id", *(columns if self.everything else self.names))
        return {f"input_{name}" if name in OWN_COLUMNS else name: name for name in wanted if name in columns}


def _holds_sources(types: Mapping[str, Any]) -> bool:
    return bool({"file", "url"} & set(getattr(types.get("source"), "names", ())))


def json_text(value: Any) -> str:
    """Parquet has values that JSON lacks: dates, decimals, bytes and NaN."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_as_text)
    except ValueError:
        return json.dumps(_finite(value), ensure_ascii=False, default=_as_text)


def json_line(row: InputText) -> bytes:
    # Half a surrogate pair becomes JSON's own escape for it.
    return json_text(row.columns).encode(errors="backslashreplace") + b"\n"


def parquet_schema(types: Mapping[str, Any], *, reviewed: bool) -> Any:
    """`types` are those of the kept columns."""
    import pyarrow as pa  # type: ignore[import-untyped]

    label = [("type", pa.string()), ("score", pa.float64()), *[("review", pa.bool_())] * reviewed]
    entity = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("text", pa.string()), *label])
    relation = pa.struct([("head", pa.int64()), ("tail", pa.int64()), *label])
    own = {"text": pa.string(), "entities": pa.list_(entity), "relations": pa.list_(relation)}
    return pa.schema({**types, **own})


class JsonLinesWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, row: InputText) -> None:
        self._file.write(json_line(row))

    def finish(self) -> None:
        self._file.flush()


class ParquetWriter:
    """A file has one schema, and the last record of JSON may be the first with some column or type.

    So rows wait in `spool` until all have been seen. A column whose values share no type holds them as text.
    """

    def __init__(self, file: IO[bytes], spool: IO[bytes], *, reviewed: bool) -> None:
        self._file, self._spool, self._reviewed = file, spool, reviewed
        self._rows: list[Mapping[str, Any]] = []
        self._groups = self._characters = 0
        # The types that files declare for each kept column. None stands for a file that declares none.
        self._declared: dict[str, set[Any]] = {}

    def write(self, row: InputText) -> None:
        for name in row.columns:
            if name not in OWN_COLUMNS:
                self._declared.setdefault(name, set()).add(row.types.get(name))
        self._rows.append(row.columns)
        self._characters += len(row.document.text)
        if len(self._rows) == _GROUP_ROWS or self._characters > 2**24:
            self._set_aside()

    def finish(self) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        self._set_aside()
        types = {name: self._type(name) for name in self._declared}
        as_text = [name for name, kind in types.items() if kind is None]
        schema = parquet_schema(types | dict.fromkeys(as_text, pa.string()), reviewed=self._reviewed)
        with parquet.ParquetWriter(self._file, schema) as writer:
            for rows in self._waiting():
                rows = [{**row, **{name: cell_text(row.get(name)) for name in as_text}} for row in rows]
                writer.write_table(pa.Table.from_pylist(rows, schema))

    def _set_aside(self) -> None:
        if self._rows:
            pickle.dump(self._rows, self._spool)
            self._rows, self._characters, self._groups = [], 0, self._groups + 1

    def _waiting(self) -> Iterator[Sequence[Mapping[str, Any]]]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._groups))

    def _type(self, name: str) -> Any:
        import pyarrow as pa
        from pyarrow import parquet

        if len(declared := self._declared[name]) == 1 and None not in declared:
            return next(iter(declared))

        def groups() -> Iterator[list[Any]]:
            return ([row.get(name) for row in rows] for rows in self._waiting())

        try:
            seen = {pa.array(values).type for values in groups()}
            schema = pa.unify_schemas(
                [pa.schema({name: each}) for each in seen], promote_options="permissive"
            )
            # A large integer has no exact float, and Parquet has no struct without fields.
            for values in groups() if len(seen) > 1 else ():
                pa.array(values, schema.field(0).type)
            parquet.ParquetWriter(pa.MockOutputStream(), schema).close()
        except pa.ArrowException, OverflowError, UnicodeError:
            return None
        return schema.field(0).type


RowWriter = JsonLinesWriter | ParquetWriter


@contextmanager
def row_writer(path: Path, *, reviewed: bool) -> Iterator[RowWriter]:
    """The file appears when the block ends, in which `finish` must have been called."""
    with whole_file(path) as file:
        if path.suffix.lower() == ".jsonl":
            yield JsonLinesWriter(file.buffer)
            return
        # Beside the output, since /tmp may be held in memory.
        with tempfile.TemporaryFile(dir=path.parent) as spool:
            yield ParquetWriter(file.buffer, spool, reviewed=reviewed)


def cell_text(value: Any) -> str | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else json_text(value)).encode(errors="backslashreplace").decode()


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
