import itertools
import json
import math
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForTokenClassification

from benchmarks import synthetic
from benchmarks.reference import stock_copy, training_error
from spansweep.errors import InputError
from spansweep.serving.predictor import Predictor
from spansweep.training.cache import WorkerCache
from spansweep.training.config import TrialConfig
from spansweep.training.learner import Learner
from spansweep.training.packed import PackedEngine, can_slice
from spansweep.training.trial import Trial

POINT = TrialConfig(model="small", lr=3e-3, eps=1e-6, batch_size=8, epochs=3)


@pytest.fixture(scope="module")
def workload(encoder_folder):
    return synthetic.workload(encoder_folder(), max_length=32, train=20, validation=20)


def curve(trial):
    return [(e.train_loss, e.val_loss, e.scores) for e in (trial.train_for(math.inf) for _ in range(3))]


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "adamw", "weight_decay": 2.0},
        {"optimizer": "adam", "weight_decay": 0, "schedule": "cosine"},
        {"optimizer": "adam", "weight_decay": 0.1, "schedule": "constant", "warmup": 0.5},
    ],
    ids=str,
)
@pytest.mark.parametrize("engine", ["auto", "standard"])
def test_training_ends_at_the_stock_loops_weights(workload, changes, engine):
    point = replace(POINT, dropout=0, engine=engine, **changes)
    learner = Learner(workload, point)
    if can_slice(point) and engine == "auto":
        assert len(learner.engine.vocabularies[0].rows) < 0.7 * len(learner.engine.vocabularies[0].table)
    assert training_error(learner, point) < 2e-4


def test_a_trial_owes_nothing_to_those_before_it(workload):
    cache = WorkerCache(threads=1)

    def run(point, seed):
        cache.begin(point, seed, lambda: workload)
        return curve(cache)

    first = run(POINT, 0)
    assert run(replace(POINT, lr=1e30, dropout=0.5), 0) != first
    assert run(POINT, 1) != first
    assert run(POINT, 0) == first
    for changes in ({"optimizer": "adam"}, {"class_weights": 1}, {"layer_decay": 0.5}, {"lora_rank": 2}):
        assert run(replace(POINT, **changes), 0) != first
    assert run(POINT, 0) == first


def test_dropout_is_on_in_training(workload):
    learner = Learner(workload, POINT)
    assert curve(Trial(learner, POINT, 0)) != curve(Trial(learner, replace(POINT, dropout=0), 0))


def test_head_dropout_leaves_the_encoder_alone(workload):
    network = Trial(Learner(workload, POINT), replace(POINT, head_dropout=0.5), 0).learner.networks[0]
    assert (network.pretrained.dropout.p, network.pretrained.bert.embeddings.dropout.p) == (0.5, 0.1)


def test_a_loss_that_is_not_a_number_is_never_the_best_epoch(workload):
    trial = Trial(Learner(workload, POINT), replace(POINT, lr=1e30), 0)
    assert trial.train_epoch().diverged
    assert trial.best is None


def test_the_checkpoint_is_the_best_epoch_in_the_hugging_face_layout(workload, tmp_path):
    learner = Learner(workload, POINT)
    trial = Trial(learner, replace(POINT, lr=1e-4, weight_decay=100.0, schedule="constant"), 0)
    best = trial.train_epoch()
    weights = stock_copy(learner).state_dict()
    trial.config = replace(trial.config, lr=1e-2)
    assert trial.train_epoch().scores.f1 < best.scores.f1
    assert trial.best is best
    trial.save_best(tmp_path)

    torch.testing.assert_close(
        AutoModelForTokenClassification.from_pretrained(tmp_path).state_dict(), weights
    )
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    assert (
        workload.task.measure.score(workload.gold, list(Predictor(tmp_path).predict(workload.gold)))
        == best.scores
    )

    manifest = tmp_path / "spansweep.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="upgrade spansweep"):
        Predictor(tmp_path)


def test_a_fast_path_that_raises_in_a_trial_falls_back_to_plain_pytorch(workload, monkeypatch):
    step, calls = PackedEngine.step, itertools.count()

    def failing_step(engine, *arguments):
        if next(calls) == 4:
            raise RuntimeError("no such kernel")
        step(engine, *arguments)

    monkeypatch.setattr(PackedEngine, "step", failing_step)
    cache = WorkerCache(threads=1)
    cache.begin(POINT, 0, lambda: workload)
    assert cache.train_for().number == 1 and cache.trial.learner.describe()["engine"] == "packed"
    standard = replace(POINT, engine="standard")
    assert curve(cache) == curve(Trial(Learner(workload, standard), standard, 0))
    cache.begin(replace(POINT, lr=1e-4), 0, lambda: workload)
    cache.train_for()
    assert cache.trial.learner.describe() == {
        "engine": "standard",
        "engine_reason": "the packed engine raised RuntimeError: no such kernel",
        "precision": "fp32",
        "cuda_graphs": "off: the standard engine does not use them",
    }


def test_an_error_that_plain_pytorch_has_too_is_the_trials_own(workload, monkeypatch):
    cache = WorkerCache(threads=1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Learner, "loss", lambda *_: 1 / 0)
        cache.begin(POINT, 0, lambda: workload)
        cache.train_for()
    cache.begin(POINT, 0, lambda: workload)
    cache.train_for()
    assert cache.trial.learner.describe()["engine"] == "packed"
