"""A CUDA graph needs a GPU. These recorders stand in for one, to test all that surrounds it."""

import numpy as np
import pytest
import torch

from benchmarks import synthetic
from spansweep.encoders.packing import Batch, lay_out
from spansweep.training.graphs import GraphedBackward
from spansweep.training.learner import Learner
from spansweep.training.settings import TrainSettings


@pytest.fixture(scope="module")
def learner(encoder_folder):
    return Learner(synthetic.workload(encoder_folder(), TrainSettings(device="cpu"), train=96, validation=4))


def gradients(learner, record=None):
    learner.reset(seed=0, dropout=None)
    learner.model.train()
    learner.graphs = record and GraphedBackward(learner.plain_backward, learner.weights.gradients, record)
    results = []
    for members in np.split(np.arange(96), 12):
        data, shape = lay_out(learner.workload.train[0].sequences, members, few_shapes=True)
        loss = learner.backward(Batch(torch.from_numpy(data), shape))
        results.append(torch.cat([loss[None], learner.weights.gradients]))
    return torch.stack(results)


def test_replays_give_the_plain_gradients_with_dropout_on(learner):
    expected = gradients(learner)
    replayed = []

    def record(function):
        return lambda: replayed.append(1) or function()

    assert torch.equal(gradients(learner, record), expected)
    assert learner.graphs.refusal is None
    assert len(replayed) > len(learner.graphs.replays) > 0


def test_a_graph_that_ignores_its_input_is_caught(learner):
    def record(function):
        loss, stale = function(), learner.weights.gradients.clone()
        return lambda: (learner.weights.gradients.copy_(stale), loss)[1]

    expected = gradients(learner)
    assert torch.equal(gradients(learner, record), expected)
    assert "differ" in learner.graphs.refusal


def test_a_graph_that_cannot_be_recorded_costs_no_step(learner):
    def record(function):
        function()
        raise RuntimeError("called a synchronizing CUDA operation")

    expected = gradients(learner)
    assert torch.equal(gradients(learner, record), expected)
    assert "synchronizing" in learner.graphs.refusal
