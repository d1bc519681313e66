"""Compact copies of the tiny champion, in a real store. Each test that writes has a name of its own."""

import json
import subprocess
import sys

import pytest

import spansweep
from spansweep.errors import InputError
from spansweep.scoring.calibration import read_calibration
from spansweep.selection.history import history, rollback
from spansweep.selection.versions import read_trained
from spansweep.serving import export
from spansweep.serving.predictor import Predictor
from spansweep.stages import compress as stage
from spansweep.stages.promote import approve, promote
from spansweep.tracking.registry import RegisteredModel, find_version
from tests.selection.sweeps import Sweeps

TEXT = "Floods in Queensland have delayed steel deliveries from China."
# The test split is so small that one entity is worth a third of the default.
ALLOWANCE = "compress.max_loss=0.05"
WITHOUT_TORCH = """
import json, sys
sys.modules.update(torch=None, transformers=None, safetensors=None, onnx=None)
import spansweep, spansweep.cli.main
own = spansweep.load("models:/news-compact@champion", store=sys.argv[1]).predict([sys.argv[2]])
import mlflow, os
mlflow.set_tracking_uri(sys.argv[1])
pyfunc = mlflow.pyfunc.load_model("models:/news-compact@champion")
marked = pyfunc.predict([sys.argv[2]], params={"precision": 0.5})
print(json.dumps([own, pyfunc.predict([sys.argv[2]]), marked, os.environ.get("ORT_DISABLE_TELEMETRY")]))
"""


@pytest.fixture(scope="module")
def store(new_store):
    return new_store()


@pytest.fixture(scope="module")
def sweeps(finished, store):
    return Sweeps(finished, store)


@pytest.fixture(scope="module")
def good(sweeps):
    return sweeps.make({}, {"shy": 0.5, "lr": 2e-3})


@pytest.fixture(scope="module")
def other(sweeps):
    return sweeps.make({"shy": 0.25})


@pytest.fixture(scope="module")
def compress(store):
    return lambda name, *overrides: spansweep.compress(name, *overrides, store=store.location.uri)


@pytest.fixture(scope="module")
def news(store, sweeps, good, compress):
    promote(store, good, config=sweeps.config("news"))
    return compress("news", ALLOWANCE)


def served(store, name):
    """The source of the copy that has the alias."""
    copies = RegisteredModel(store, f"{name}-compact")
    number = copies.alias("champion")
    return number and copies.versions()[number].tags["source_uri"]


def test_the_scores_are_those_of_the_registered_models_from_raw_text(store, sweeps, news):
    assert (news.accepted, news.uri, news.is_champion) == (True, "models:/news-compact/1", True)
    test, measure = sweeps.splits["test"], Predictor(sweeps.checkpoint(0)).task.measure
    copies, model = RegisteredModel(store, "news-compact"), RegisteredModel(store, "news")
    assert news.f1 == measure.score(test, copies.load(1).predict(test)).f1 > 0.3
    assert news.source_f1 == measure.score(test, model.load(1).predict(test)).f1
    assert news.bytes < news.source_bytes / 3
    assert {"accepted", "reason", "uri", "f1", "source_f1", "speedup"} <= news.to_json().keys()

    tags = copies.versions()[1].tags
    assert (tags["source_uri"], tags["dataset_id"]) == ("models:/news/1", model.version(1).dataset_id)
    assert read_trained(copies, 1) == read_trained(model, 1)
    with store.reading(copies.version(1).source) as folder:
        needs = {line.partition("==")[0] for line in (folder / "requirements.txt").read_text().split()}
        assert "onnxruntime" in needs and not needs & {"torch", "transformers"}
        assert "compact copy of models:/news/1" in (folder / "MODEL_CARD.md").read_text()
        assert read_calibration(folder / "artifacts/checkpoint").calibrators["entities"].counts


def test_the_copy_answers_with_neither_torch_nor_transformers(store, news, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    command = [sys.executable, "-c", WITHOUT_TORCH, store.location.uri, TEXT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    own, pyfunc, marked, telemetry_off = json.loads(done.stdout)
    assert own == pyfunc == spansweep.load(news.uri, store=store.location.uri).predict([TEXT])
    assert "Queensland" in [entity["text"] for entity in own[0]["entities"]]
    assert all("review" in entity for entity in marked[0]["entities"]) and telemetry_off == "1"


def test_a_copy_that_quantising_ruins_is_declined_whatever_the_settings(store, news, compress, monkeypatch):
    import onnx

    def ruin(source, target):
        quantize(source, target)
        model = onnx.load(target)
        for each in model.graph.initializer:
            if each.name.endswith("word_embeddings.weight_quantized"):
                each.raw_data = each.raw_data[::-1]
        onnx.save(model, target)

    quantize = export.quantize
    monkeypatch.setattr(export, "quantize", ruin)
    result = compress("news", "compress.max_loss=0.2", "gate.type_tolerance=1")
    assert (result.accepted, result.uri) == (False, None)
    assert result.f1 < result.source_f1 - 0.2 and "past compress.max_loss=0.2" in result.reason
    assert (list(RegisteredModel(store, "news-compact").versions()), served(store, "news")) == (
        [1],
        "models:/news/1",
    )
    assert store.client.get_run(result.run_id).data.tags["decision"] == "declined"


def test_a_copy_is_held_to_the_gate_of_its_champion(store, sweeps, good, compress):
    promote(store, good, config=sweeps.config("exact", precision=0.999), force=True)
    result = compress("exact", ALLOWANCE)
    assert [check.name for check in result.checks if not check.passed] == ["precision"]


def test_the_alias_follows_approval_and_rollback_even_in_the_middle_of_a_compression(
    store, sweeps, good, other, compress, monkeypatch
):
    promote(store, good, config=sweeps.config("moving"))
    compress("moving", ALLOWANCE)
    waiting = promote(store, other, config=sweeps.config("moving", approval=True, margin=0.5))
    assert (waiting.outcome, served(store, "moving")) == ("awaiting approval", "models:/moving/1")
    approve(store, "moving")
    assert served(store, "moving") is None
    with pytest.raises(InputError, match="spansweep compress moving"):
        find_version(store, "moving-compact")
    with pytest.raises(InputError, match="roll back moving itself"):
        rollback(store, "moving-compact")

    def roll_back_first(*arguments, **options):
        rollback(store, "moving")
        return judge(*arguments, **options)

    judge = stage.judge_copy
    monkeypatch.setattr(stage, "judge_copy", roll_back_first)
    late = compress("moving", ALLOWANCE)
    assert (late.accepted, late.is_champion, served(store, "moving")) == (True, False, "models:/moving/1")
    promote(store, other, config=sweeps.config("moving"), force=True)
    assert served(store, "moving") == "models:/moving/2"
    events = [(each.version, each.what) for each in history(store, "moving-compact").events]
    assert events[:4] == [(1, "accepted"), (1, "withdrawn"), (1, "restored"), (2, "accepted")]


def test_only_compress_adds_to_a_compact_model_and_a_namesake_is_left_alone(
    store, sweeps, good, news, compress
):
    with pytest.raises(InputError, match="holds the compact copies of news"):
        promote(store, good, config=sweeps.config("news-compact"), force=True)
    with pytest.raises(InputError, match="compress news itself"):
        compress("news-compact")
    for name in ("own-compact", "own"):
        promote(store, good, config=sweeps.config(name))
    assert history(store, "own-compact").champion == 1
    with pytest.raises(InputError, match="own-compact is a model of its own"):
        compress("own")


def test_a_student_learns_from_an_ensemble_and_never_from_the_test_texts(
    store, sweeps, good, compress, tmp_path
):
    promote(store, good, config=sweeps.config("taught"))
    new = [f"Storms in {place} have delayed copper deliveries." for place in ("Chile", "Peru")]
    lines = [*new, new[0], "", sweeps.splits["test"][0].text.upper(), sweeps.splits["validation"][0].text]
    (tmp_path / "text.txt").write_text("\n".join(lines))
    settings = ["compress.student=tiny", "compress.teacher=ensemble", "compress.epochs=3", "compress.lr=2e-3"]
    result = compress(
        "taught",
        *settings,
        f"data.unlabelled={tmp_path / 'text.txt'}",
        "compress.max_loss=0.2",
        "gate.type_tolerance=1",
    )
    assert result.accepted and result.f1 > 0.3
    student = result.student
    assert (student.encoder[:11], student.unlabelled_texts, len(student.teachers)) == ("google/bert", 2, 2)
    learned = [read_trained(RegisteredModel(store, name), 1).seen for name in ("taught-compact", "taught")]
    assert len(learned[0] - learned[1]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody"], "nobody"),
        (["news", "compress.max_loss=1"], "at most 0.2"),
        (["news", "compress.epochs=2"], "is for a student"),
        (["news", "data.unlabelled=a.txt"], "is for a student"),
        (["news", "space.lr=1e-3"], "not space.lr"),
        (["news", "compress.studnet=tiny"], "did you mean compress.student"),
        (["news", "compress.student=./nowhere"], "compress.student=./nowhere is not a folder"),
        (["news", "compress.student=tiny", "data.unlabelled=missing.txt"], "missing.txt"),
        (["news", "gate.min_texts=5000"], "cannot be judged"),
    ],
)
def test_a_bad_request_is_refused(news, compress, arguments, message):
    with pytest.raises(InputError, match=message):
        compress(*arguments)
