"""A sweep with a budget, on real encoders, Ray and MLflow."""

import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import spansweep
from spansweep.config.composing import Composer
from spansweep.errors import InputError
from spansweep.search.encoders import Candidates
from spansweep.selection.base_models import find_base_model
from spansweep.stages import budgeting
from spansweep.stages.budgeting import Circumstances
from spansweep.stages.plan import Plan
from spansweep.stages.prepare import read_splits
from spansweep.tracking.sweeps import SweepRun
from spansweep.training.recipe import EncoderSize

TINY, SIZE = "google/bert_uncased_L-2_H-128_A-2", EncoderSize(layers=2, width=128)
HUGE = EncoderSize(layers=1000, width=100_000)


@pytest.fixture
def offer(monkeypatch):
    def use(choices, rivals={}):  # noqa: B006
        candidates = Candidates(language="English", choices=choices, reference=TINY, rivals=rivals)
        monkeypatch.setattr(budgeting, "candidates_for", lambda train: candidates)

    return use


@pytest.fixture
def plan(store):
    def make(*overrides, **circumstances):
        config = Composer().load(["data=demo", "budget=1h", *overrides])
        known = replace(Circumstances(deadline=time.time() + 3600, test_texts=60), **circumstances)
        splits, find = read_splits(store.location, config.data), partial(find_base_model, store.location)
        return Plan.make(config, splits, find=find, circumstances=known)

    return make


def test_it_passes_over_encoders_that_are_too_slow_or_cannot_be_fetched(plan, offer, encoder_folder):
    rival = str(encoder_folder())
    offer({"too/large": HUGE, "not/there": SIZE, TINY: SIZE})
    said = " ".join(plan().explanation)
    assert f"the encoder is {TINY}" in said and "not/there could not be fetched" in said
    assert "large usually scores higher, and needs about budget=" in said
    offer({TINY: SIZE}, rivals={"too/large": HUGE, rival: SIZE})
    assert list(plan("train.max_length=32").budget.timings) == [TINY, rival]
    assert list(plan("train.max_length=32", "gate.max_latency_ms=0.001").budget.timings) == [TINY]


def test_it_leaves_time_for_the_gate_and_refuses_a_budget_that_scoring_would_use_up(plan):
    assert plan("model=tiny", champion=EncoderSize(layers=12, width=768)).budget.end < time.time() + 3600 - 20
    with pytest.raises(InputError, match="leaves no time to train"):
        plan("model=tiny", test_texts=10**9)


def test_a_run_picks_its_encoder_explains_itself_and_hands_its_best_point_on(store, offer):
    offer({TINY: SIZE})
    settings = ("data=demo", "budget=1h", "train.epochs=1..2", "cluster.workers=1")
    first = spansweep.run(*settings, "search.trials=2", progress=False)
    assert first.promote.promoted and list(first.trials["model"]) == [TINY] * 2
    said = first.sweep.to_json()["explanation"]
    assert TINY in said[0] and "The first trial scored" in said[1] and "gained" in said[2]
    assert "How was the budget spent?" in Path(first.report).read_text()
    config = Composer().load([*settings, "search.start_from=champion"])
    known = Circumstances.of(store.location, config, 0, 1, first.prepare.dataset_id)
    assert known.earlier[0].values == first.select.params
    assert known.champion == SIZE and not known.champion_has_other_data


def test_ctrl_c_in_the_only_trial_leaves_a_model(store, project):
    long = ("train.epochs=400", "train.validations=200", "cluster.workers=1")
    process = project.start("sweep", "data=demo", "model=tiny", "budget=1h", *long)
    next(line for line in process.stderr if "best F1" in line)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    run = next(SweepRun.all(store))
    assert process.returncode == 1 and f"spansweep promote {run.id}" in said
    (trial,) = run.trials()
    assert trial.outcome == "completed" and trial.has_checkpoint and "shortened" in trial.engine
