"""A trial's length, on a clock that each step moves by one second."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import synthetic
from spansweep.training import trial as loop
from spansweep.training.config import TrialConfig
from spansweep.training.learner import Learner
from spansweep.training.trial import Trial, count_steps, epoch_batches
from spansweep.training.workload import Workload

POINT = TrialConfig(model="small", lr=3e-3, batch_size=4, epochs=8, validations=1)


@pytest.fixture(scope="module")
def workload(encoder_folder):
    return synthetic.workload(encoder_folder(), max_length=32, train=20, validation=10)


@pytest.fixture
def train(workload, monkeypatch):
    """Gives a trial's last epoch and the learning rate of each of its steps."""
    learner, rates = Learner(workload, POINT), []
    step = learner.engine.step
    learner.engine.step = lambda lr, weight: (rates.append(lr), step(lr, weight))
    monkeypatch.setattr(
        loop, "time", SimpleNamespace(time=lambda: len(rates), perf_counter=lambda: len(rates))
    )

    def run(*deadline, pause=1e9):
        rates.clear()
        trial = Trial(learner, POINT, 0, *deadline)
        while not (epoch := trial.train_for(pause)):
            pass
        return epoch, list(rates)

    return run


def test_pauses_and_a_deadline_that_is_not_reached_change_nothing(train, workload):
    epoch, rates = train()
    assert len(rates) == count_steps(workload, POINT) and epoch.shortened_to is None
    assert train(len(rates) + 1, pause=3) == (
        replace(epoch, peak_memory_bytes=pytest.approx(0, abs=1e12)),
        rates,
    )


def test_a_trial_that_is_short_of_time_ends_at_its_deadline_with_its_rate_fallen(train, workload):
    steps = count_steps(workload, POINT)
    epoch, rates = train(steps // 2)
    assert steps // 2 <= len(rates) <= steps // 2 + 1
    assert epoch.shortened_to == len(rates) / steps and epoch.number < POINT.epochs
    assert max(rates) > 0.85 * POINT.lr and rates[-1] < 0.1 * POINT.lr


def test_a_deadline_in_the_past_still_gives_a_scored_model(train):
    epoch, rates = train(-5)
    assert len(rates) == 1 and epoch.number == 1 and not epoch.diverged


@given(st.integers(1, 60), st.integers(1, 70))
def test_validations_are_evenly_spaced_and_end_with_the_last_epoch(epochs, count):
    point = TrialConfig(epochs=epochs, validations=count)
    validated = [number for number in range(1, epochs + 1) if point.is_validated(number)]
    gaps = [b - a for a, b in pairwise([0, *validated])]
    assert len(validated) == min(count, epochs) and validated[-1] == epochs and max(gaps) - min(gaps) <= 1


def test_with_swapped_mentions_each_epoch_has_its_own_version_of_every_text(workload):
    texts = workload.gold
    swapped = Workload.build(workload.task, workload.encoder, workload.settings, 32, texts, texts, (), 0.6)
    sequences = swapped.train[0].sequences
    epochs = [sorted(i for _, own in epoch_batches(swapped, POINT, 0, n) for i in own) for n in range(1, 18)]
    assert [i for own in epochs[:16] for i in own] == list(range(len(sequences))) and epochs[16] == epochs[0]
    assert (
        len(
            {
                sequences.ids[sequences.bounds[own[0]] : sequences.bounds[own[-1] + 1]].tobytes()
                for own in epochs
            }
        )
        == 16
    )
    long = replace(POINT, epochs=21)
    assert count_steps(swapped, long) == sum(len(epoch_batches(swapped, long, 0, n)) for n in range(1, 22))
