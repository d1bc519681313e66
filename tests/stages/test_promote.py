"""The gate and the registry, with real models. Each test registers under a name of its own."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

from spansweep.corpus.document import Document
from spansweep.errors import InputError, RunError
from spansweep.operations import decisions
from spansweep.operations.report import log_report
from spansweep.selection.history import history, rollback
from spansweep.selection.results import read_champion_predictions, read_decision
from spansweep.serving.predictor import Predictor
from spansweep.stages import promote as stage
from spansweep.stages.promote import approve, promote
from spansweep.tracking.registry import RegisteredModel
from spansweep.tracking.sweeps import SweepRun
from tests.selection.sweeps import Sweeps


@pytest.fixture(scope="module")
def store(new_store):
    return new_store()


@pytest.fixture(scope="module")
def sweeps(finished, store):
    return Sweeps(finished, store)


@pytest.fixture(scope="module")
def good(sweeps):
    return sweeps.make({})


@pytest.fixture(scope="module")
def poor(sweeps):
    return sweeps.make({"shy": 4})


def aliases(store, name):
    past = history(store, name)
    return past.champion, past.challenger


def failed(decision):
    return [check.name for check in decision.checks if not check.passed]


def test_a_worse_candidate_is_declined_until_forced_and_a_retrain_must_match_the_best_past_champion(
    store, sweeps, good, poor
):
    config = sweeps.config("worse")
    assert promote(store, good, config=config).promoted
    declined = promote(store, poor, config=config)
    assert (declined.outcome, declined.comparison.gap.verdict, aliases(store, "worse")) == (
        "declined",
        "worse",
        (1, 2),
    )
    assert "below" in declined.reason and "--force" in declined.next_step
    assert declined.earlier_decisions == 1
    run = SweepRun(store, poor)
    assert read_decision(run) == declined
    assert [d.text for d in read_champion_predictions(run)] == [d.text for d in sweeps.splits["validation"]]

    forced = promote(store, poor, config=config, force=True)
    assert (forced.outcome, forced.version, aliases(store, "worse")) == ("forced", 2, (2, None))
    assert [event.what for event in history(store, "worse").events] == ["promoted", "declined", "forced"]
    assert promote(store, poor, config=config).version == 2
    assert len(history(store, "worse").events) == 3

    # It is as good as the champion of the day, and far below the first.
    retrain = promote(store, sweeps.make({"shy": 3.99}), config=sweeps.config("worse", margin=0.1))
    assert (retrain.promoted, retrain.champion_version, retrain.comparison.version) == (False, 2, 1)


def test_rollback_goes_back_again_and_again_and_nothing_returns_by_itself(store, sweeps, good, poor):
    config, retrain = sweeps.config("back"), sweeps.config("back", margin=0.01)
    twin = sweeps.make({})
    assert promote(store, poor, config=config).promoted
    assert promote(store, good, config=config).comparison.gap.verdict == "better"
    assert failed(promote(store, twin, config=config)) == ["lead"]
    assert promote(store, twin, config=retrain).promoted

    assert decisions.rollback(store, "back", reason="It broke <b>billing</b>.").version == 2
    assert read_decision(SweepRun(store, twin)).outcome == "rolled back"
    version = store.client.get_model_version("back", "3")
    assert version.tags["reason"] == "It broke <b>billing</b>." and "<b>" not in version.description
    assert rollback(store, "back").version == 1
    with pytest.raises(InputError, match="no earlier champion"):
        rollback(store, "back")
    assert failed(promote(store, good, config=config)) == ["rollback"]
    assert promote(store, good, config=config, force=True).promoted
    assert rollback(store, "back").version == 1

    # A retrain on the same data can give the same weights under a new version.
    assert "rolled-back version 2" in promote(store, sweeps.make({}), config=config).reason


def test_a_promotion_that_is_overtaken_faces_the_new_champion(store, sweeps, good, poor, monkeypatch):
    config, floor = sweeps.config("race"), stage.checks.floor

    def overtake(*arguments):
        monkeypatch.undo()
        assert promote(store, good, config=config).promoted
        return floor(*arguments)

    monkeypatch.setattr(stage.checks, "floor", overtake)
    overtaken = promote(store, poor, config=config)
    assert (overtaken.promoted, overtaken.champion_version, aliases(store, "race")) == (False, 2, (2, 1))


def test_approval_is_needed_when_asked_for_and_cannot_pass_what_the_gate_declines(store, sweeps, good, poor):
    waiting = promote(store, poor, config=sweeps.config("manual", approval=True))
    assert (waiting.outcome, aliases(store, "manual")) == ("awaiting approval", (None, 1))
    assert waiting.next_step.endswith("spansweep approve manual 1")
    store.client.set_registered_model_tag("manual", "approval", "required")
    assert promote(store, good, config=sweeps.config("manual")).outcome == "awaiting approval"
    assert (approve(store, "manual").outcome, aliases(store, "manual")) == ("approved", (2, None))
    assert (approve(store, "manual", 1).outcome, aliases(store, "manual")) == ("declined", (2, 1))
    with pytest.raises(InputError, match="not awaiting approval"):
        approve(store, "manual")


def test_texts_that_either_model_learned_from_cannot_decide(store, sweeps, good, poor):
    train, test = sweeps.splits["train"], sweeps.splits["test"]
    strict = promote(store, poor, config=sweeps.config("leak", min_f1=0.99, max_latency_ms=1e-6))
    assert failed(strict) == ["floor", "latency"]
    assert promote(store, poor, config=sweeps.config("leak", min_f1=0.01, max_latency_ms=1e6)).promoted
    # The champion trained on the first 30 of these, and the candidate on the next 5.
    recased = [replace(document, text=document.text.lower()) for document in train[:30]]
    leaky = sweeps.make({}, train=train[30:] + test[:5], test=recased + test[:20])
    decision = promote(store, leaky, config=sweeps.config("leak"))
    assert (failed(decision), decision.comparison) == (["texts"], None)
    assert "15 of its 50" in decision.reason

    shutil.rmtree(Path(store.client.get_model_version("leak", "1").source.removeprefix("file://")))
    assert failed(promote(store, leaky, config=sweeps.config("leak"))) == ["champion"]
    assert promote(store, leaky, config=sweeps.config("leak"), force=True).promoted


def test_a_candidate_must_hold_up_on_the_champions_own_test_texts(store, sweeps, good):
    assert promote(store, good, config=sweeps.config("drift")).promoted
    # In the candidate's corpus only its boldest guesses are entities, so there it is perfect.
    shy = Predictor(sweeps.checkpoint(shy=4))
    other = [Document(f"Also: {document.text}") for document in sweeps.splits["train"]]
    moved = sweeps.make({"shy": 4}, test=list(shy.predict(other)))
    decision = promote(store, moved, config=sweeps.config("drift"))
    assert (decision.comparison.gap.verdict, failed(decision)) == ("better", ["champion_texts"])
    assert decision.champion_texts.texts == len(sweeps.splits["test"]) and aliases(store, "drift") == (1, 2)
    assert "champion's own test texts" in decision.reason
    assert "the champion&#39;s own texts: worse" in Path(log_report(store, moved)).read_text()


def test_a_sweep_that_mostly_failed_or_is_unfinished_says_so_wherever_its_winner_goes(store, sweeps):
    broken = sweeps.make({}, *({"lr": lr, "error": "RuntimeError: no"} for lr in (1e-5, 2e-5)))
    assert (
        "2 of 3 trials, most often with RuntimeError: no"
        in promote(store, broken, config=sweeps.config("few")).reason
    )
    stopped = sweeps.make({})
    store.client.set_terminated(stopped, "KILLED")
    assert promote(store, stopped, config=sweeps.config("early")).promoted
    source = Path(store.client.get_model_version("early", "1").source.removeprefix("file://"))
    for said in (history(store, "early").events[0].why, (source / "MODEL_CARD.md").read_text()):
        assert "The sweep is unfinished" in said and f"--resume {stopped}" in said


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no working GPU")
def test_selection_and_the_gate_stay_on_the_cpu_that_the_sweep_asked_for(store, sweeps, monkeypatch):
    first, second = sweeps.make({"shy": 3}), sweeps.make({})
    # A card that passes the probe, in a torch that fails when a model is moved to it.
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(
        torch, "ones", partial(lambda ones, *size, device=None, **more: ones(*size, **more), torch.ones)
    )
    config = sweeps.config("cpu")
    config = replace(config, train=replace(config.train, device="cpu"))
    for sweep_id in (first, second):
        SweepRun(store, sweep_id).write("config.json", config.to_json())
        assert promote(store, sweep_id).version
    with pytest.raises((AssertionError, RuntimeError), match=r"CUDA|NVIDIA"):
        RegisteredModel(store, "cpu").load(1)


def test_a_model_that_does_not_reproduce_its_score_gets_no_alias_even_by_force(store, sweeps):
    with pytest.raises(RunError, match="Loaded again"):
        promote(store, sweeps.make({"logged_f1": 0.3}), config=sweeps.config("broken"), force=True)
    assert aliases(store, "broken") == (None, None)
    assert [event.what for event in history(store, "broken").events] == ["broken"]


def test_a_run_that_found_nothing_is_not_registered_even_by_force(store, sweeps):
    decision = promote(store, sweeps.make({"shy": 100}), config=sweeps.config("nothing"), force=True)
    assert (decision.promoted, decision.version) == (False, None)
    with pytest.raises(InputError, match="nothing"):
        history(store, "nothing")


def test_a_version_carries_its_card(finished):
    folder = Path(finished.client.get_model_version("news", "1").source.removeprefix("file://"))
    card, text = json.loads((folder / "card.json").read_text()), (folder / "MODEL_CARD.md").read_text()
    selected = finished.result["select"]
    assert card["selection"] == selected and card["latency_ms"] > 0
    interval = "{value:.4f} | {low:.4f} to {high:.4f}".format(**selected["test_intervals"]["f1"])
    for fact in (interval, "| CMS |", "| lr | 0.002 |", finished.result["prepare"]["dataset_id"]):
        assert fact in text
