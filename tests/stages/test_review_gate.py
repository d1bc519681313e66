"""`gate.precision` and `gate.max_review`, with real models."""

import json
from dataclasses import replace

import pytest

from spansweep.errors import InputError
from spansweep.selection.results import read_winner_calibration
from spansweep.selection.settings import GateSettings
from spansweep.stages.promote import promote
from spansweep.stages.select import select
from spansweep.tracking.sweeps import SweepRun
from tests.selection.sweeps import Sweeps


@pytest.fixture(scope="module")
def sweeps(finished, new_store):
    return Sweeps(finished, new_store())


def failed(sweeps, sweep_id, name, **gate):
    decision = promote(sweeps.store, sweep_id, config=sweeps.config(name, **gate))
    found = {check.name: check.finding for check in decision.checks if not check.passed}
    assert decision.promoted == (not found)
    return found


def test_a_precision_that_validation_cannot_show_declines_and_one_that_holds_promotes(sweeps):
    sweep_id = sweeps.make({})
    found = failed(sweeps, sweep_id, "strict", precision=0.999, max_review=0.5)
    assert "too small" in found["precision"] and "100.0%" in found["review"]
    assert not failed(sweeps, sweep_id, "strict", precision=0.8, max_review=0.5)


def test_test_labels_judge_the_precision_and_never_fit_it(sweeps):
    test = [replace(d, entities=d.entities[1:]) for d in sweeps.splits["test"]]
    plain, shifted = sweeps.make({}), sweeps.make({}, test=test)
    assert "more than 0.02 below" in failed(sweeps, shifted, "shifted", precision=0.8)["precision"]
    select(sweeps.store, plain)
    one, other = (read_winner_calibration(SweepRun(sweeps.store, each)) for each in (plain, shifted))
    assert one == other


def test_a_selection_of_an_earlier_release_is_calibrated_when_it_is_made_again(sweeps):
    sweep_id = sweeps.make({})
    selection, run = select(sweeps.store, sweep_id), SweepRun(sweeps.store, sweep_id)
    stored = run.read("selection.json")
    assert json.dumps(stored["content"].pop("calibration")) != "{}"
    run.write("selection.json", stored)
    assert select(sweeps.store, sweep_id) == selection


@pytest.mark.parametrize(
    "gate", [{"max_review": 0.2}, {"precision": 95}, {"precision": 0.9, "max_review": 20}]
)
def test_the_settings_are_checked(gate):
    with pytest.raises(InputError, match=r"gate\.(precision|max_review)"):
        GateSettings(**gate)
