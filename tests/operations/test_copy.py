"""`copy`, between real stores."""

import shutil
from pathlib import Path

import pytest

import spansweep
from spansweep.errors import InputError
from spansweep.operations import decisions
from spansweep.stages.promote import promote
from spansweep.tracking import artifacts
from spansweep.tracking.registry import RegisteredModel
from tests.conftest import Project


@pytest.fixture(scope="module")
def staging(store, sweeps):
    """Version 1 is good, and version 2 is poor and was forced in and rolled back."""
    for shy in (0, 4):
        promote(store, sweeps.make({"shy": shy}), config=sweeps.config("news"), force=True)
    decisions.rollback(store, "news")
    return RegisteredModel(store, "news")


def failed(decision):
    return [check.name for check in decision.checks if not check.passed]


def test_a_copy_passes_the_targets_gate_and_needs_its_origin_no_more(store, staging, new_store, tmp_path):
    target = new_store(tmp_path)
    model, original = RegisteredModel(target, "news"), staging.version(1)
    refused = decisions.copy(store, "models:/news/2", to=target.location)
    assert (refused.outcome, failed(refused), model.alias("champion")) == ("declined", ["origin"], None)
    assert decisions.copy(store, "models:/news/2", to=target.location, force=True).version == 1

    target.client.set_registered_model_tag("news", "approval", "required")
    waiting = Project(store.location.folder.parent).invoke("copy", "news", "--to", tmp_path)
    assert (waiting["outcome"], waiting["version"]) == ("awaiting approval", 2)
    assert waiting["comparison"]["gap"]["verdict"] == "better"

    copy, files = model.version(2), artifacts.local_path(original.source)
    assert copy.copied_from == f"models:/news/1 in {store.location.shown}"
    for fact in ("sweep_id", "dataset_id", "run_ids", "weights", "test_f1"):
        assert getattr(copy, fact) == getattr(original, fact)
    for name in ("MODEL_CARD.md", "card.json"):
        assert artifacts.local_path(f"{copy.source}/{name}").read_bytes() == (files / name).read_bytes()

    texts = ["Floods delay the steel delivery."]
    expected = spansweep.load("news", store=store.location.uri).predict(texts)
    away = shutil.move(store.location.artifacts, tmp_path / "away")
    try:
        assert decisions.approve(target, "news").outcome == "approved"
        assert spansweep.load("news", store=tmp_path).predict(texts) == expected
    finally:
        shutil.move(away, store.location.artifacts)
    assert decisions.copy(store, "news", to=target.location).reason == "It is the champion already."
    assert decisions.rollback(target, "news").version == 1 and len(model.versions()) == 2


def test_a_copy_under_another_name_takes_the_gate_settings_given_and_shows_in_its_sweeps_report(
    store, staging
):
    decision = decisions.copy(store, "news", ["registry.name=news v1.0", "gate.min_f1=0.99"])
    assert (decision.name, failed(decision)) == ("news v1.0", ["floor"])
    run = store.client.get_run(staging.version(1).sweep_id)
    report = Path(artifacts.local_path(run.info.artifact_uri), "report", "report.html").read_text()
    assert run.data.tags["registered_as"] == "models:/news/1"
    assert "It is also news v1.0 version 1 (declined)" in report
    with pytest.raises(InputError, match="news version 1 is this model already"):
        decisions.copy(store, "models:/news v1.0/1", ["registry.name=news"])


@pytest.mark.parametrize(
    ("model", "overrides", "message"),
    [
        ("news", [], "say where news is to go"),
        ("news", ["train.epochs=2"], "only registry and gate settings"),
        ("news", ["registry.name=a/b"], "registry.name must be"),
        ("models:/news/9", ["registry.name=other"], "no such version"),
        ("models:/foreign/1", ["registry.name=other"], "not the winner of a sweep"),
    ],
)
def test_a_bad_request_copies_nothing(store, staging, model, overrides, message):
    (foreign := RegisteredModel(store, "foreign")).create()
    store.client.create_model_version(foreign.name, staging.version(1).source, staging.version(1).run_id)
    with pytest.raises(InputError, match=message):
        decisions.copy(store, model, overrides)
    assert not RegisteredModel(store, "other").exists()
