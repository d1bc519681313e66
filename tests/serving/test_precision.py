"""A registered model's calibrated scores and its `precision`, through MLflow and through `spansweep.load`."""

import json
from pathlib import Path

import mlflow.pyfunc
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

import spansweep
from spansweep.errors import InputError
from spansweep.formats.records.native import read_jsonl
from spansweep.serving.parameters import asked_precision


@pytest.fixture(scope="module")
def folder(finished):
    return Path(finished.client.get_model_version("news", "1").source.removeprefix("file://"))


@pytest.fixture(scope="module")
def pyfunc(folder):
    return mlflow.pyfunc.load_model(str(folder))


@pytest.fixture(scope="module")
def texts(finished):
    (path,) = finished.folder.glob(".spansweep/artifacts/*/artifacts/dataset/test.jsonl")
    return [document.text for document in read_jsonl(path)]


def entities(answers):
    return [entity for answer in answers for entity in answer["entities"]]


def test_a_precision_adds_review_and_changes_nothing_else(finished, folder, pyfunc, texts):
    plain, marked = pyfunc.predict(texts), pyfunc.predict(texts, params={"precision": 0.9})
    model = spansweep.load(folder)
    assert model.predict(texts, precision=0.9) == model.predict(texts, {"precision": 0.9}) == marked
    accepted = [entity for entity in entities(marked) if not entity.pop("review")]
    assert marked == plain
    reviews = finished.result["select"]["calibration"]["entities"]["reviews"]
    assert len(accepted) == next(each["accepted"] for each in reviews if each["asked"] == 0.9) > 0
    card = (folder / "MODEL_CARD.md").read_text()
    assert f"| {len(accepted)} |" in card.partition("share of entities to review")[2]
    (report,) = finished.folder.glob(
        ".spansweep/artifacts/*/artifacts/report/report-tables/entities-review.csv"
    )
    assert f",{len(accepted)}," in report.read_text()


def test_a_precision_that_validation_cannot_show_marks_everything_and_says_so(pyfunc, texts, caplog):
    *answers, empty = pyfunc.predict([*texts[:5], ""], params={"precision": 0.999})
    assert {entity["review"] for entity in entities(answers)} == {True}
    assert all("too small" in answer["warning"] for answer in answers if answer["entities"])
    assert empty == {"entities": [], "relations": []}
    pyfunc.predict(texts[:5], params={"precision": 0.999})
    assert caplog.text.count("too small") == 1


def test_a_trials_checkpoint_has_raw_scores_and_promises_nothing(finished, pyfunc, texts):
    run_id = finished.result["select"]["run_id"]
    raw = spansweep.load(next(path for path in finished.checkpoints() if run_id in str(path)))
    one, other = (entities(model.predict(texts[:5])) for model in (raw, pyfunc))
    assert one != other and [e | {"score": 0} for e in one] == [e | {"score": 0} for e in other]
    with pytest.raises(InputError, match="no calibration"):
        raw.predict(texts, precision=0.9)


def test_an_unknown_parameter_is_an_error_though_mlflow_drops_it(folder, pyfunc):
    with pytest.raises(MlflowException, match="did you mean precision"):
        pyfunc.predict(["steel"], params={"precison": 0.9})
    with pytest.raises(InputError, match="did you mean precision"):
        spansweep.load(folder / "artifacts/checkpoint").predict(["steel"], precison=0.9)

    def invoke(params):
        body = json.dumps({"inputs": ["Floods delay steel."], "params": params})
        return json.loads(scoring_server.invocations(body, "application/json", pyfunc, None).response)

    assert "review" in invoke({"precision": 0.9})["predictions"][0]["entities"][0]
    with pytest.raises(MlflowException, match="no parameter 'threshold'") as refused:
        invoke({"threshold": 0.9})
    assert refused.value.get_http_status_code() == 400


@pytest.mark.parametrize("value", [0, 1, 95, -0.5, True, "0.9", float("nan"), [0.9]])
def test_a_precision_is_a_fraction(value):
    with pytest.raises(InputError, match="above 0 and below 1"):
        asked_precision({"precision": value})
