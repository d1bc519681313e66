import csv
import io
import json

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from spansweep.annotate.ingest.blocks import Options
from spansweep.annotate.inputs import names_documents
from spansweep.annotate.labeling.taxonomy import load_taxonomy
from spansweep.annotate.outputs import entities_table, highlighted_page
from spansweep.annotate.register import Prediction, Register
from spansweep.cli.main import app
from spansweep.corpus.document import Document, Entity, Relation
from spansweep.corpus.settings import DataSettings
from spansweep.errors import InputError
from spansweep.formats.passages import Source

SENTENCE = "Floods in Queensland have delayed steel deliveries from China."


def prediction(text, page, relations=(), file="a.pdf", **types):
    entities = [
        Entity(text.index(w), text.index(w) + len(w), t, 0.5) for t, words in types.items() for w in words
    ]
    return Prediction(Document(text, tuple(entities), tuple(relations)), Source(file=file, page=page))


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def register(*predictions):
    return Register(predictions, load_taxonomy(["construction"]))


def test_the_register_gathers_the_forms_of_an_event():
    found = register(
        prediction("A gremlin hit Boral", 1, RRE=["gremlin"], OSC=["Boral"]),
        prediction("Floods, a flood: Acme steel", 2, RRE=["Floods", "flood"], OSC=["Acme"], CMS=["steel"]),
        prediction("ACME and Perth in a severe flood", 3, RRE=["severe flood"], OSC=["ACME"], GPU=["Perth"]),
        prediction("Orica is well", 4, OSC=["Orica"]),
    )
    pages = "a.pdf, page 2; a.pdf, page 3"
    assert [list(row.values()) for row in rows(found.table().csv())] == [
        ["flood", "natural hazards", "model", "0.5", "2", "Acme (2)", "Perth", "steel", pages],
        ["gremlin", "", "model", "0.5", "1", "Boral", "", "", "a.pdf, page 1"],
    ]


def test_a_risk_that_the_model_passes_over_has_a_row_of_its_own():
    found = [
        prediction("Floods held up steel from Acme Pty Ltd", 1),
        prediction("A cyclone hit Boral Limited", 2, OSC=["cyclone", "Boral"]),
        prediction("A flood, and then floods, spoilt cement", 3, RRE=["A flood"]),
    ]
    wanted = ("risk event", "found by", "score", "suppliers", "materials", "sources")
    assert [[row[name] for name in wanted] for row in rows(register(*found).table().csv())] == [
        ["flood", "model", "0.5", "", "cement", "a.pdf, page 3"],
        ["cyclone", "taxonomy only", "", "cyclone; Boral Limited", "", "a.pdf, page 2"],
        ["flood", "taxonomy only", "", "Acme Pty Ltd", "steel", "a.pdf, page 1"],
    ]
    page = BeautifulSoup(highlighted_page(found, register(*found)), "lxml")
    assert [span.text for span in page.select("#p0 mark span")] == ["Floods", "steel", "Acme Pty Ltd"]


def test_relations_decide_what_belongs_to_an_event():
    links = [Relation(0, 2, "hits"), Relation(3, 1, "hit by")]
    linked = prediction(
        "A flood hit Acme, a strike Boral", 1, links, RRE=["flood", "strike"], OSC=["Acme", "Boral"]
    )
    found = rows(register(linked).table().csv())
    assert [(row["suppliers"], row["also named"]) for row in found] == [("Acme", "Boral"), ("Boral", "Acme")]
    assert [row["relations"] for row in rows(entities_table([linked]).csv())] == [
        "hits: Acme",
        "",
        "",
        "hit by: strike",
    ]
    page = BeautifulSoup(highlighted_page([linked], register(linked)), "lxml")
    assert [item.text for item in page("li")] == ["flood hits → Acme", "Boral hit by → strike"]
    assert [page.select_one(link["href"]).dt.text for link in page.select("td a")] == ["page 1"] * 2


def test_users_text_stays_text_in_the_page_and_the_tables():
    text, name = '=cmd() <script>alert(1)</script> & "flood"', "@<img src=x>.pdf"
    each = prediction(
        text, 1, file=name, OSC=["=cmd() <script>"], RRE=["flood"], **{'"><i>': ["cmd", "<script>al"]}
    )
    page = BeautifulSoup(highlighted_page([each], register(each)), "lxml")
    assert not page(["script", "img", "i"])
    assert [label.extract().text for label in page.dd("small")] == ['"><i>', "OSC", '"><i>', "RRE"]
    assert (page.dd.text.strip(), page.h2.text) == (text, name)
    row, (risk,) = rows(entities_table([each]).csv())[0], rows(register(each).table().csv())
    assert [row["file"], row["entity"], row["text"]] == [f"'{name}", "'=cmd() <script>", f"'{text}"]
    assert risk["suppliers"][0] == risk["sources"][0] == "'"


@pytest.mark.parametrize(
    ("files", "name", "expected"),
    [
        (["a.txt"], "a.txt", False),
        (["a.csv"], "a.csv", False),
        (["a.txt"], ".", True),
        (["a.csv", "b.PDF"], ".", True),
        (["a.txt", "a.ann", "guide.pdf"], ".", False),
        (["train.txt"], ".", False),
    ],
)
def test_labelled_files_are_not_taken_for_documents(tmp_path, files, name, expected):
    for file in files:
        (tmp_path / file).write_text("Acme B-ORG\nleft O\nPerth B-LOC\n" if "train" in file else SENTENCE)
    assert names_documents(str(tmp_path / name), Options(), DataSettings()) is expected


@pytest.fixture
def predict(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", finished.uri)
    return lambda *arguments: CliRunner().invoke(app, ["predict", "news", *arguments], catch_exceptions=False)


def test_a_folder_goes_through_a_registered_model_to_every_output(predict, pdf, tmp_path):
    (tmp_path / "in").mkdir()
    pdf([(50, 400, "Contents")], [(50, 400, SENTENCE)], name="in/a.pdf")
    (tmp_path / "in" / "bad.pdf").write_text("no")
    outputs = ("-o", "p.jsonl", "-o", "e.csv", "-o", "p.html", "--register", "r.csv", "--workers", "1")
    said = predict("in", *outputs).stderr
    assert "Not read: in/bad.pdf" in said
    assert "from the model, and 0 that only the taxonomy" in said
    written = (tmp_path / "p.jsonl").read_text()
    line = json.loads(written.splitlines()[1])
    assert (line["text"], line["source"]) == (SENTENCE, {"file": "in/a.pdf", "page": 2})
    names = [entity["text"] for entity in line["entities"]]
    assert {"Floods", "Queensland", "steel"} <= set(names)
    assert [row["entity"] for row in rows((tmp_path / "e.csv").read_bytes()) if row["page"] == "2"] == names
    page = BeautifulSoup((tmp_path / "p.html").read_text(), "lxml")
    assert [span.text for span in page.select("#p1 mark span")] == names
    assert page.select_one(".note b").text == "models:/news/1"
    assert page.select_one("#left-out p").text.startswith("Not read: in/bad.pdf")
    (flood,) = [row for row in rows((tmp_path / "r.csv").read_bytes()) if row["risk event"] == "flood"]
    assert (flood["materials"], flood["sources"]) == ("steel", "in/a.pdf, page 2")
    assert predict("p.jsonl").stdout == written


def test_plain_lines_have_no_source_but_their_row_in_a_table(predict, tmp_path):
    (tmp_path / "a.txt").write_text(f"\n{SENTENCE}\n")
    predict("a.txt", "-o", "p.jsonl", "-o", "e.csv")
    lines = map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines())
    assert [list(line) for line in lines] == [["text", "entities", "relations"]] * 2
    assert {(row["file"], row["row"]) for row in rows((tmp_path / "e.csv").read_bytes())} == {("a.txt", "2")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.csv", "--force"),
        ("-o a.csv --force", "one of the inputs"),
        ("-o b.xlsx", "must end in"),
        ("-o b.csv --register b.csv", "twice"),
        ("--register b.csv --taxonomy tenders", "role: risk"),
        ("--taxonomy construction", "add --register"),
        ("-o b.csv --column titel --workers 1", "no column is headed titel"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(predict, tmp_path, options, cause):
    (tmp_path / "a.csv").write_text("id,text\n1,Steel\n")
    with pytest.raises(InputError, match=cause):
        predict("a.csv", *options.split())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "id,text\n1,Steel\n"}
