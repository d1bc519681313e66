"""`predict` on records, with a real registered model."""

import csv
import json

import pyarrow
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from spansweep.cli.main import app
from spansweep.errors import InputError
from spansweep.tasks.settings import MAX_CHARACTERS

TEXT = "Floods in Queensland have delayed steel deliveries from China."
RECORDS = [{"id": n, "site": "Perth", "text": text} for n, text in enumerate([TEXT, None, "", TEXT])]


@pytest.fixture
def predict(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", finished.uri)
    monkeypatch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:1")
    parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "in.parquet")
    return lambda line: CliRunner().invoke(app, ["predict", "news", *line.split()], catch_exceptions=False)


def test_every_output_has_the_ids_the_kept_columns_and_the_reviews(predict, tmp_path):
    said = predict("in.parquet --keep site --precision 0.5 -o a.parquet -o a.jsonl -o a.csv -o a.html").stderr
    assert "in.parquet, row 2" in said and "(id 1)" in said and "Left out 1 of 4 rows" in said
    lines = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert [(line["id"], line["site"]) for line in lines] == [(0, "Perth"), (2, "Perth"), (3, "Perth")]
    assert parquet.read_table("a.parquet").to_pylist() == [
        {key: value for key, value in line.items() if key != "warning"} for line in lines
    ]
    found = [(str(line["id"]), "Perth", str(e["review"])) for line in lines for e in line["entities"]]
    table = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [(row["id"], row["site"], row["review"]) for row in table] == found != []
    predict("in.parquet --precision 0.999 -o sure.html")
    marks = [(tmp_path / name).read_text().count("(review)") for name in ("a.html", "sure.html")]
    assert marks == [sum(review == "True" for *_, review in found), len(found)]


def test_a_text_that_the_model_refuses_is_listed_too(predict, tmp_path):
    (tmp_path / "in.txt").write_text(f"{TEXT}\n{'a' * (MAX_CHARACTERS + 1)}\n{TEXT}\n")
    result = predict("in.txt")
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == [TEXT] * 2
    assert "in.txt:2: the text has 10,000,001 characters" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.parquet --keep sight", "did you mean site"),
        ("-o a.parquet --precision 95", "below 1"),
        ("-o a.parquet --column body", "no row could be read"),
        ("-o s3://bucket/a.parquet", "only with cluster=ray"),
        ("cluster=ray", "give one --output"),
        ("cluster=ray -o in.parquet", "new or empty folder"),
        ("cluster=ray -o s3://bucket/a.parquet", "all be on S3"),
        ("cluster=ray -o a.parquet data.format=csv", "takes only"),
    ],
)
def test_a_refusal_writes_nothing(predict, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        predict(f"in.parquet {options}")
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]
