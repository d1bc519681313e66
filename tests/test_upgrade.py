"""A store that the first release made, with its own code, under today's."""

import json
import subprocess
from pathlib import Path

import pytest

import spansweep
from spansweep.corpus.document import Document
from spansweep.formats.passages import Passage, Source, write_passages
from spansweep.formats.records.native import read_jsonl
from spansweep.scoring.scores import score
from spansweep.serving.predictor import Predictor
from spansweep.tracking.registry import find_version
from tests.conftest import Project

RELEASE, ROOT = "ec4e537", Path(__file__).parents[1]
POINT = ["space.eps=1e-8", "space.batch_size=16", "space.optimizer=adamw", "finalists.count=0"]
COMMON = ["data.train=news.jsonl", "registry.name=news", "train.epochs=2", *POINT]


def corpus(texts):
    """In articles, and with hashtags: today's code would split it and cut it otherwise."""
    documents = read_jsonl(ROOT / "conf" / "data" / "demo.jsonl")[:texts]
    lines = (
        d.to_json() | {"text": f"{d.text} #supply_news", "group": n // 20} for n, d in enumerate(documents)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    code, made = tmp_path_factory.mktemp("release"), Project(tmp_path_factory.mktemp("made"))
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    subprocess.run(["tar", "-x"], cwd=code, input=archive.stdout, check=True)
    released = {"env": {"PYTHONPATH": str(code / "src")}}
    (made.folder / "news.jsonl").write_text(corpus(500))
    pool = [
        Passage(text=f"Floods delay steel {n} times in Perth.", source=Source(file="a.txt")) for n in "abc"
    ]
    write_passages(pool, made.folder / "pool.jsonl")
    handed = made.json(
        "label",
        "next",
        "pool.jsonl",
        "--taxonomy=construction",
        "--output=round.json",
        "registry.name=news",
        **released,
    )
    result = made.json("run", "model=tiny", "space.lr=2e-3", *COMMON, **released)
    project = Project(made.folder.rename(made.folder.with_name("moved")))
    project.result, project.handed, project.sweep_id = result, handed, result["sweep"]["sweep_id"]
    (dataset,) = project.folder.glob(".spansweep/artifacts/*/artifacts/dataset")
    project.splits = {path.stem: read_jsonl(path) for path in dataset.iterdir()}
    return project


def manifests(project):
    return {
        path.parts[-3]: json.loads((path / "spansweep.json").read_text()) for path in project.checkpoints()
    }


def test_its_checkpoint_and_its_champion_score_what_they_scored(old):
    (checkpoint,) = old.checkpoints()
    assert [each["format"] for each in manifests(old).values()] == [1]
    registered, version = find_version(old.open_store(), "models:/news@champion")
    champion = registered.load(version, device="cpu")
    for model in (Predictor(checkpoint), champion):
        for name in ("validation", "test"):
            found = list(model.predict([Document(d.text) for d in old.splits[name]]))
            assert score(old.splits[name], found).f1 == old.result["select"][name]["f1"] > 0


def test_its_champion_can_be_evaluated_and_promises_no_precision(old):
    evaluation = spansweep.evaluate("news", old.splits["test"], store=old.folder)
    assert evaluation.model.scores.f1 == old.result["select"]["test"]["f1"]
    with pytest.raises(spansweep.InputError, match="promote"):
        spansweep.load("news", store=old.folder).predict(["Floods delay steel."], precision=0.9)


def test_its_labelling_round_is_on_record(old):
    status = old.invoke("label", "status", "registry.name=news")
    assert [each["tasks"] for each in status["rounds"]] == [old.handed["tasks"]]


def test_its_sweep_resumes_on_its_own_dataset_and_rules_and_is_selected_again(old):
    (first,) = old.result["sweep"]["trials"]
    # The second point differs from the first by next to nothing.
    trials = old.invoke(
        "sweep", "--resume", old.sweep_id, "data.train=news.jsonl", "space.eps=[1e-8,1.000001e-8]"
    )["trials"]
    # That release listed other tasks' settings as null, and kept the shared ones with the sweep.
    params = {name: value for name, value in first["params"].items() if value is not None} | {"epochs": 2}
    assert params.items() <= trials[0]["params"].items()
    assert trials[0] | {"params": None} == first | {"params": None}
    assert trials[1]["f1"] == pytest.approx(first["f1"], abs=0.005)
    # The resume has written the stored report again.
    listed = old.folder / f".spansweep/artifacts/{old.sweep_id}/artifacts/report/report-tables/trials.csv"
    assert trials[1]["run_id"] in listed.read_text()
    labels = manifests(old)[trials[1]["run_id"]]["labels"]
    assert (labels["decoding"], labels["segmenter"]) == ("greedy", {"whole": [], "cuts": []})
    assert old.invoke("select", old.sweep_id)["test"]["f1"] == pytest.approx(
        old.result["select"]["test"]["f1"], abs=0.005
    )


def test_a_new_sweep_starts_from_its_champion_and_is_gated_against_it(old, caplog):
    (old.folder / "news.jsonl").write_text(corpus(600))
    result = old.invoke("run", "model.name=models:/news@champion", "space.lr=1e-5", *COMMON)
    assert "the head keeps its trained weights for O, B-CMS" in caplog.text
    labels = manifests(old)[result["select"]["run_id"]]["labels"]
    assert labels["decoding"] == "viterbi" and labels["segmenter"]["whole"]
    # A new head would find next to nothing at this learning rate.
    comparison = result["promote"]["comparison"]
    assert comparison["candidate"]["f1"] > comparison["champion"]["f1"] - 0.05 > 0
    # No text that the champion learned from has become a test text.
    assert (comparison["left_out"], result["select"]["test_left_out"]) == (0, 0)
    assert comparison["texts"] >= len(old.splits["test"])


def test_its_champion_keeps_its_history_gets_its_pages_and_can_be_copied(old):
    first = old.invoke("history", "news")["events"][0]
    assert (first["what"], first["why"]) == ("promoted", old.result["promote"]["reason"])
    page = Path(old.invoke("report", "models:/news")["path"]).read_text()
    assert f"{old.result['select']['test_intervals']['f1']['low']:.4f}" in page
    assert "[Report]" in old.client.get_run(old.sweep_id).data.tags["mlflow.note.content"]
    copied = old.invoke("copy", "models:/news/1", "registry.name=production")
    assert (copied["outcome"], copied["run_id"]) == ("promoted", old.result["select"]["run_id"])
