"""`predict`'s records, in and out."""

import gzip
import io
import json
import sys
import tracemalloc
from datetime import date
from decimal import Decimal
from itertools import islice

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from spansweep.corpus.document import Document
from spansweep.corpus.settings import DataSettings
from spansweep.errors import InputError
from spansweep.formats import predictions
from spansweep.formats.predictions import KeptColumns, ParquetWriter, json_line
from spansweep.formats.reading import read_unlabelled
from spansweep.formats.rows import InputText
from spansweep.formats.sources.inputs import find_inputs
from spansweep.formats.streaming import TextReader

RECORDS = [{"id": "007", "text": "Steel, is\u2028late"}, {"id": "8", "text": "Acme left Perth"}]
NOTHING = {"entities": [], "relations": []}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def packed(records):
    parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def rows(name, column=None, **data):
    return TextReader(DataSettings(**data), column).read(find_inputs(name))


@pytest.fixture
def read(tmp_path):
    def ids_and_texts(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return [
            str(row).removeprefix(f"{tmp_path}/")
            if isinstance(row, InputError)
            else (row.columns.get("id"), row.document.text)
            for row in rows(tmp_path / name, **options)
        ]

    return ids_and_texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b"\xef\xbb\xbf" + lines(RECORDS).replace(b"\n", b"\r\n\r\n")),
        ("a.jsonl.gz", gzip.compress(lines(RECORDS))),
        ("a.txt", lines(RECORDS)),
        ("a.json", json.dumps({"data": RECORDS}, indent=1).encode()),
        ("a.parquet", packed([each | {"label": n} for n, each in enumerate(RECORDS)])),
        ("a.csv", "Export\n\nID;Text\n007;Steel, is\u2028late\n;\n8;Acme left Perth\n".encode()),
        ("doccano.jsonl", lines([each | {"label": [[0, 4, "X"]]} for each in RECORDS])),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_each_text_keeps_its_id(read, name, content):
    assert read(name, content) == [(each["id"], each["text"]) for each in RECORDS]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.jsonl",
            b'{"id": 1, "text": null}\n',
            'a.jsonl:1: "text" of the record must be a string, found null (id 1)',
        ),
        ("a.jsonl", b"null\n", "a.jsonl:1: the record must be a JSON object"),
        ("a.jsonl", b'{"text": "cut\n', "a.jsonl:1: expected one whole JSON object"),
        ("a.jsonl", b'{"text": "caf\xe9"}\n', "a.jsonl:1: holds bytes that are not text"),
        ("a.jsonl", b'{"text": "\0"}\n', "a.jsonl:1: expected one whole JSON object"),
        (
            "a.jsonl",
            b'{"text": "a", "entities": [{"start": 0, "end": 9, "type": "X"}]}\n',
            "a.jsonl:1: entity 0",
        ),
        ("a.csv", b"id,text\n1,a,b\n", "a.csv:2: expected 2 columns"),
        ("a.csv", b'id,text\n1,"a"b\n', "a.csv:2: a quoted cell"),
    ],
)
def test_a_bad_row_is_named_and_the_next_are_read(read, name, content, cause):
    rest = lines(RECORDS) if name == "a.jsonl" else '007,"Steel, is\u2028late"\n8,Acme left Perth\n'.encode()
    bad, *good = read(name, content + rest)
    assert (bad[: len(cause)], good) == (cause, [(each["id"], each["text"]) for each in RECORDS])


def test_a_null_in_parquet_and_a_text_under_another_name(read):
    content = packed([{"id": 1, "body": None}, {"id": 2, "body": "Steel"}])
    bad, good = read("a.parquet", content, column="body")
    assert (bad.startswith("a.parquet, row 1"), good) == (True, (2, "Steel"))
    assert read("a.csv", b"id,text,Body\n2,a,Steel\n", column="body") == [("2", "Steel")]
    with pytest.raises(InputError, match="with the column body"):
        read("a.txt", b"Steel is late.\n", column="body")


def test_another_encoding_is_refused_until_it_is_named(read):
    with pytest.raises(InputError, match=r"data\.encoding"):
        read("a.txt", "café\n".encode("cp1252"))
    assert read("a.txt", "café\r\n\r\nx".encode("utf-16"), encoding="utf-16") == [
        (None, text) for text in ("café", "", "x")
    ]


def test_a_labelled_file_gives_what_it_gives_whole(tmp_path):
    (tmp_path / "a.csv").write_text("text,tag\nAcme,B-ORG\nleft,O\nPerth,B-LOC\n")
    (tmp_path / "b.parquet").write_bytes(packed([{"tokens": ["Acme", "left"], "tags": ["B-ORG", "O"]}] * 2))
    (tmp_path / "c.conll").write_text("Acme B-ORG\nleft O\nPerth B-LOC\n")
    for path in tmp_path.iterdir():
        assert [row.document for row in rows(path)] == read_unlabelled(path) != []


def test_standard_input_is_read_only_as_far_as_it_is_needed(monkeypatch):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[:16] = b'{"text": "abc"}\n'
            return 16

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    assert [row.document.line for row in islice(rows("-"), 3)] == [1, 2, 3]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt"])
def test_ten_times_the_rows_take_no_more_memory(tmp_path, suffix):
    def peak(count):
        line = {".jsonl": '{"id": 1, "text": "%s"}\n', ".csv": "1,%s\n", ".txt": "%s\n"}[suffix] % (
            "a" * 10_000
        )
        (path := tmp_path / f"a{suffix}").write_text("id,text\n" * (suffix == ".csv") + line * count)
        tracemalloc.start()
        try:
            assert sum(isinstance(row, InputText) for row in rows(path)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < 1.2 * peak(300)


def written(texts):
    file = io.BytesIO()
    writer = ParquetWriter(file, io.BytesIO(), reviewed=False)
    for text in texts:
        writer.write(KeptColumns(everything=True).row(text, NOTHING))
    writer.finish()
    return parquet.read_table(io.BytesIO(file.getvalue()))


def test_parquets_types_survive_and_reach_json(tmp_path):
    columns = {
        "id": pyarrow.array([1], pyarrow.uint8()),
        "day": [date(2024, 2, 1)],
        "price": [Decimal("1.10")],
        "weight": [float("inf")],
        "raw": [b"\xff"],
        "empty": pyarrow.array([None], pyarrow.int32()),
    }
    parquet.write_table(
        pyarrow.table({**columns, "text": ["a"], "relations": ["mine"]}), tmp_path / "a.parquet"
    )
    [text] = rows(tmp_path / "a.parquet")
    table = written([text])
    assert table.column_names == [*columns, "input_relations", "text", "entities", "relations"]
    assert table.select(list(columns)) == pyarrow.table(columns)
    row = KeptColumns(("day", "price", "weight", "raw")).row(text, NOTHING)
    kept = {"id": 1, "day": "2024-02-01", "price": "1.10", "weight": None, "raw": "/w=="}
    assert json.loads(json_line(row)) == kept | {"text": "a"} | NOTHING


SCALARS = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.just(0.5) | st.text("aé", max_size=2)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from("xy"), SCALARS)


@given(st.lists(VALUES, min_size=1, max_size=5))
def test_a_json_column_reaches_parquet_whatever_it_holds(values):
    def is_same(cell, value):
        if isinstance(cell, dict) and isinstance(value, dict):
            return value.keys() <= cell.keys() and all(cell[key] == value.get(key) for key in cell)
        return cell == value or json.loads(cell) == value

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictions, "_GROUP_ROWS", 2)
        table = written(InputText(Document("a"), None, {"id": value}) for value in values)
    assert all(is_same(*pair) for pair in zip(table["id"].to_pylist(), values, strict=True))
