"""The bodies that MLflow's scoring server takes at /invocations. JSON and CSV need no pandas here."""

import csv
import io
import json
from typing import Any

from ..errors import InputError, first_line
from .answering import Query

JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
_SHAPES = ("inputs", "instances", "dataframe_records", "dataframe_split")


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not valid JSON: {first_line(error)}") from None


def is_wrapped(content: Any) -> bool:
    """MLflow also takes an item as the whole body, and then answers with a bare list."""
    return not isinstance(content, dict) or "text" not in content or any(key in content for key in _SHAPES)


def json_query(content: Any) -> Query:
    if not is_wrapped(content):
        return Query(content, content.get("params"))
    keys = [key for key in _SHAPES if key in content] if isinstance(content, dict) else []
    if len(keys) != 1:
        raise InputError(f'the body must be like {{"inputs": ["TEXT"]}}, with one of {", ".join(_SHAPES)}')
    # A parameter beside `params` would silently count for nothing.
    if unknown := sorted(content.keys() - {*keys, "params", "signature_name"}):
        raise InputError(f'the body has the key {unknown[0]!r}; parameters go in "params"')
    inputs = content[keys[0]]
    if keys == ["dataframe_split"]:
        inputs = _split_rows(inputs)
    elif keys == ["dataframe_records"]:
        inputs = _frame(inputs)
    return Query(inputs, content.get("params"))


def csv_query(body: bytes) -> Query:
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    try:
        rows = list(csv.DictReader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True))
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"the body is not CSV in UTF-8: {first_line(error)}") from None
    if ragged := next((number for number, row in enumerate(rows, 1) if None in row), None):
        raise InputError(f"row {ragged} has more cells than the header; quote a cell that holds a comma")
    return Query(_frame(rows))


def parquet_query(body: bytes, most_bytes: int) -> tuple[Query, int]:
    """The query, and its size unpacked, to which the limit on a body applies too."""
    import pyarrow  # type: ignore[import-untyped]
    from pyarrow import parquet

    rows, size = [], 0
    too_large = InputError(f"unpacked, the body is larger than the limit of {most_bytes:,} bytes")
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(body))
        if sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)) > most_bytes:
            raise too_large
        # A value that repeats is stored once, so only reading tells the size.
        for batch in file.iter_batches(16):
            if (size := size + batch.nbytes + len(batch)) > most_bytes:
                raise too_large
            rows += batch.to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"the body is not a whole Parquet file: {first_line(error)}") from None
    return Query(_frame(rows)), size


def _split_rows(frame: Any) -> Any:
    if not (isinstance(frame, dict) and isinstance(frame.get("data"), list)):
        raise InputError('dataframe_split must be like {"columns": ["text"], "data": [["TEXT"]]}')
    columns = frame.get("columns") or ["text"]
    rows = [row if isinstance(row, list) else [row] for row in frame["data"]]
    if not isinstance(columns, list) or any(len(row) != len(columns) for row in rows):
        raise InputError("each row of dataframe_split must have a value for each of its columns")
    return _frame([dict(zip(map(str, columns), row, strict=True)) for row in rows])


def _frame(rows: Any) -> Any:
    """A frame's only column holds its texts, whatever its name."""
    if not isinstance(rows, list):
        raise InputError('dataframe_records must be like [{"text": "TEXT"}]')
    rows = [dict(enumerate(row)) if isinstance(row, list) else row for row in rows]
    if all(isinstance(row, dict) for row in rows) and len({key for row in rows for key in row}) == 1:
        return [{"text": next(iter(row.values()), None)} for row in rows]
    return rows
