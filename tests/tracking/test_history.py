"""A registered model's one history, and the upgrade to it."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spansweep.config.composing import Composer
from spansweep.report.summary import show_sweep
from spansweep.tracking.events import Event
from spansweep.tracking.records import TrialRecord
from spansweep.tracking.registry import RegisteredModel
from spansweep.tracking.sweeps import SweepRun
from spansweep.tracking.views import first_page, has_view
from spansweep.training.config import TrialConfig


def event(second, version, what, before, why="Because."):
    when = f"2026-01-01T00:00:{second:02}.000000+00:00"
    return Event(when=when, who="ana", version=version, what=what, why=why, champion_before=before)


EVENTS = [
    event(1, 1, "promoted", None),
    event(2, 2, "forced", 1),
    event(3, 2, "rolled back", 2),
    event(4, 1, "restored", 2),
    event(5, 3, "promoted", 1),
]


@pytest.fixture
def format_1(store):
    """A model as the first format stored it."""
    client = store.client
    client.create_registered_model("m", {"spansweep.format": "1", "earlier_champions": "[1]"})
    for number in (1, 2, 3):
        own = [
            {k: v for k, v in asdict(e).items() if k not in {"gate", "unbeaten"}}
            for e in EVENTS
            if e.version == number
        ]
        tags = {f"history.{i:04}": json.dumps(each) for i, each in enumerate(own, 1)}
        tags |= {"sweep_id": "s", "members": f"r{number}", "weights": f"w{number}", "owner": "ana"}
        tags |= {"gate": json.dumps({"min_f1": number / 10}), "unbeaten": "[1]", "rolled_back": "?"}
        client.create_model_version("m", "file:///nowhere", f"r{number}", tags)
    client.set_registered_model_alias("m", "champion", "3")
    return RegisteredModel(store, "m")


def facts(model):
    versions = [
        (v.status, v.run_ids, v.weights, v.gate, v.unbeaten, v.is_rolled_back) for v in model.all_versions()
    ]
    return versions, list(map(str, model.history()[:5])), model.earlier_champions()


@pytest.mark.parametrize("writes", [2, 6, 7, 9, 99])
def test_an_upgrade_changes_no_fact_wherever_it_is_interrupted(store, format_1, monkeypatch, writes):
    before = facts(format_1)
    assert before[0][1] == ("rolled back", ["r2"], "w2", {"min_f1": 0.2}, [1], True)
    assert before[1:] == (list(map(str, EVENTS)), [1])
    left, write = iter(range(writes)), store.client.set_registered_model_tag

    def write_until_interrupted(*arguments):
        next(left)
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(store.client, "set_registered_model_tag", write_until_interrupted)
        format_1.record(3, "restored", "Again.")
        raise StopIteration
    assert facts(format_1) == before
    format_1.record(3, "restored", "Again.")
    assert facts(format_1) == before and len(format_1.history()) == 6 + (writes == 99)
    assert store.client.get_model_version("m", "1").tags == {"sweep_id": "s", "owner": "ana"}


@given(st.text(max_size=3), st.integers(0, 4000))
def test_an_event_fits_its_tag_and_a_reason_of_ordinary_length_is_whole(piece, times):
    tag = event(1, 1, "declined", None, piece * times).to_tag()
    assert len(tag) <= 5000
    if len(json.dumps(piece * times)) <= 4000:
        assert json.loads(tag)["why"] == piece * times


def test_sweeps_leave_room_in_the_menu_of_views_and_keep_their_links(store):
    space = Composer().load(["experiment=demo"]).space
    runs = [SweepRun.create(store, experiment="e", name="s", dataset_id="none", facts={}) for _ in range(12)]
    assert "searchFilter=tags.mlflow.parentRunId" in first_page(runs[0])
    theirs = "mlflow.sharedViewState.theirs", json.dumps({"name": "Mine", "createdAt": 1, "state": "{}"})
    store.client.set_experiment_tag(runs[0].experiment_id, *theirs)
    for run in runs:
        show_sweep(run, space)
    tags = store.client.get_experiment(runs[0].experiment_id).tags
    assert all(map(has_view, runs)) and theirs in tags.items()
    assert sum('"createdAt"' in tags[f"mlflow.sharedViewState.{run.id}"] for run in runs) == 10


def test_a_pruned_trial_is_no_failure(store):
    run = SweepRun.create(store, experiment="e", name="s", dataset_id="none", facts={})
    log, record = run.trial_log(), TrialRecord(point=TrialConfig(model="m"), name="t", outcome="pruned")
    log.start(record)
    log.end(record)
    log.close()
    assert store.client.get_run(record.run_id).info.status == "FINISHED"
    assert [trial.outcome for trial in run.trials()] == ["pruned"]
