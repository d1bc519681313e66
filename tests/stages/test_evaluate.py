"""`evaluate`, with a real version, its checkpoint, and that checkpoint as an ordinary token classifier."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import spansweep
from spansweep.corpus.document import Entity
from spansweep.errors import InputError
from spansweep.formats.writing import write_documents
from tests.selection.sweeps import Sweeps


@pytest.fixture(scope="module")
def sweeps(finished, new_store):
    return Sweeps(finished, new_store())


@pytest.fixture(scope="module")
def checkpoint(sweeps):
    return sweeps.checkpoint(0)


@pytest.fixture
def evaluate(tmp_path):
    return lambda *arguments, **options: spansweep.evaluate(*arguments, store=tmp_path, **options)


@pytest.fixture
def classifier(checkpoint, tmp_path):
    """Gives the checkpoint as transformers alone would save it, with each tag's name changed."""

    def folder(respell=str):
        ignored = shutil.ignore_patterns("spansweep.json")
        path = shutil.copytree(checkpoint, tmp_path / "classifier", ignore=ignored, dirs_exist_ok=True)
        config = json.loads((path / "config.json").read_text())
        config["id2label"] = {number: respell(tag) for number, tag in config["id2label"].items()}
        config["label2id"] = {tag: int(number) for number, tag in config["id2label"].items()}
        (path / "config.json").write_text(json.dumps(config))
        return path

    return folder


def test_a_version_scores_what_selection_found_and_the_command_prints_it(finished, sweeps, tmp_path):
    write_documents(sweeps.splits["test"], file := tmp_path / "test.jsonl", "jsonl")
    rival = sweeps.checkpoint(4)
    result = finished.invoke("evaluate", "news", file, "--against", rival, "--output", tmp_path / "out")
    selected = finished.result["select"]
    assert (result["uri"], result["by_type"]) == ("models:/news/1", selected["test"]["by_type"])
    assert result["interval"] == [selected["test_intervals"]["f1"][end] for end in ("low", "high")]
    assert result["calibration"] == selected["calibration"]
    assert result["difference"]["value"] == pytest.approx(result["f1"] - result["against"]["f1"])
    assert (result["difference"]["verdict"], result["caveats"]) == ("better", [])
    assert "Is it better than" in Path(result["analysis"]["page"]).read_text()
    stored = json.loads(Path(result["analysis"]["path"]).read_text())
    assert stored["entities"]["scores"]["exact"]["f1"] == result["f1"]


def test_texts_that_a_version_has_learned_are_pointed_out(finished, sweeps, tmp_path):
    texts = sweeps.splits["train"][:3] + sweeps.splits["test"]
    result = spansweep.evaluate("news/1", texts, store=finished.folder, output=tmp_path, precision=0.85)
    assert f"on 3 of these {len(texts)} texts" in result.caveats[0]
    assert [each.asked for each in result.model.calibration["entities"].reviews] == [0.85]


def test_a_token_classifier_finds_what_greedy_decoding_does(
    sweeps, checkpoint, classifier, evaluate, tmp_path
):
    greedy = shutil.copytree(checkpoint, tmp_path / "greedy")
    manifest = json.loads((greedy / "spansweep.json").read_text())
    manifest["labels"]["decoding"] = "greedy"
    (greedy / "spansweep.json").write_text(json.dumps(manifest))
    texts = [*sweeps.splits["test"], spansweep.Document("")]
    result = evaluate(classifier(lambda tag: tag.replace("-", "_")), texts, against=greedy)
    assert result.model.scores == result.against.scores and result.model.scores.f1 > 0.5
    assert (result.difference.low, result.difference.high) == (0, 0)
    assert result.model.calibration["entities"].ece == pytest.approx(
        result.against.calibration["entities"].ece, abs=1e-3
    )


def test_an_entity_past_a_classifiers_window_is_found(classifier, evaluate):
    text = (
        "The meeting was held on the same day as before. " * 100 + "A strike has delayed cement deliveries."
    )
    gold = spansweep.Document(text, (Entity(at := text.index("cement"), at + 6, "CMS"),))
    assert evaluate(classifier(), [gold]).model.scores.recall == 1


def test_other_names_of_types_are_pointed_out_and_can_be_matched(sweeps, checkpoint, evaluate):
    test = sweeps.splits["test"]
    renamed = [
        replace(d, entities=tuple(replace(e, type=e.type.replace("CMS", "material")) for e in d.entities))
        for d in test
    ]
    plain, unmatched = evaluate(checkpoint, test), evaluate(checkpoint, renamed)
    assert "predicts 'CMS', which the file never labels" in unmatched.caveats[0]
    assert evaluate(checkpoint, renamed, rename={"material": "CMS"}).model.scores == plain.model.scores
    dropped = evaluate(checkpoint, test, rename={"CMS": ""}).model.scores.by_type
    assert dropped == {name: each for name, each in plain.model.scores.by_type.items() if name != "CMS"}


def test_bad_input_is_refused(sweeps, checkpoint, classifier, evaluate, encoder_folder, tmp_path):
    test = sweeps.splits["test"][:3]
    (own := tmp_path / "own.json").write_text("{}")
    numbers = iter(range(100))
    for model, texts, options, message in (
        (checkpoint, test, {"rename": {"cms": "A"}}, "did you mean CMS"),
        (checkpoint, test, {"precision": 0.9}, "no calibration"),
        (checkpoint, test, {"precision": 90}, "below 1"),
        (checkpoint, test, {"output": own}, "not an analysis"),
        (checkpoint, [spansweep.Document("Nothing here.")], {}, "holds no entities"),
        (classifier(lambda _: f"LABEL_{next(numbers)}"), test, {}, "no names for its tags"),
        (encoder_folder(), test, {}, "not a token-classification model"),
        (tmp_path / "missing", test, {}, "neither a model's folder"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate(model, texts, **options)
