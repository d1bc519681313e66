import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spansweep.config.composing import Composer
from spansweep.report.axes import axes_answer
from spansweep.report.landscape import Landscape
from spansweep.report.next_steps import edge_warning, epochs_warning
from spansweep.report.trials import pareto_front, usable
from spansweep.search.axes import Conditional, Range
from spansweep.stages.sweep.opening import check_resumable
from spansweep.tracking.records import TrialRecord
from spansweep.training.config import TrialConfig

AXES = ("lr", "eps", "batch_size", "optimizer")


@pytest.fixture(scope="module")
def tmp_path(tmp_path_factory):
    """One store for the whole file."""
    return tmp_path_factory.mktemp("landscape")


def trial(f1, *, outcome="completed", seconds=1.0, **values):
    defaults = {"model": "m", "lr": 1e-4, "optimizer": "adamw", "crf": False}
    best = {"best_val_f1": f1, "best_val_loss": 1.0}
    return TrialRecord(
        point=TrialConfig.of(defaults | values), name="", outcome=outcome, seconds=seconds, best=best
    )


def configured(*overrides):
    return Composer(None).load(["data=demo", *overrides])


def test_on_the_recorded_grid_rate_and_batch_size_matter_and_the_rest_is_noise(recorded):
    runs = [run for run in recorded if run["seed"] == 0]
    trials = [trial(max(run["val_f1"]), **{axis: run[axis] for axis in AXES}) for run in runs]
    landscape = Landscape(configured().space, trials)
    effects = {effect.axis: effect for effect in landscape.effects()}
    assert set(effects) == set(AXES)
    at_64 = max(max(run["val_f1"]) for run in runs if run["batch_size"] == 64)
    assert effects["batch_size"].size == pytest.approx(max(t.f1 for t in trials) - at_64)
    assert axes_answer(landscape, 0.02).lead == "lr and batch_size mattered."
    assert axes_answer(landscape, 0.3).lead == "lr mattered."
    assert "not measured" in axes_answer(landscape, None).text


def test_an_axis_that_moved_with_another_is_not_said_to_matter():
    space = configured("space.lr=[1e-5,1e-4]", "space.batch_size=[16,32]").space
    trials = [trial(0.8, lr=1e-4, batch_size=16), trial(0.1, lr=1e-5, batch_size=32)]
    assert {effect.verdict(0.01) for effect in Landscape(space, trials).effects()} == {"may matter"}
    trials.append(trial(0.1, lr=1e-5, batch_size=16))
    assert axes_answer(Landscape(space, trials), 0.01).lead == "lr mattered; perhaps batch_size."


def test_a_diverged_trial_counts_nothing_and_a_failed_one_is_no_evidence():
    trials = [trial(0.5), trial(0.9, lr=1.0, outcome="diverged"), trial(0.0, lr=1e-5, outcome="failed")]
    (effect,) = Landscape(configured("space.lr=[1e-5,1e-4,1]").space, trials).effects()
    assert (effect.best.label, effect.worst.label, effect.size) == ("0.0001", "1", 0.5)


def test_a_pruned_trials_early_score_is_not_an_effect():
    trials = [trial(0.5), trial(0.0, lr=1e-5, outcome="pruned"), trial(0.5, eps=1e-9)]
    landscape = Landscape(configured("space.lr=[1e-5,1e-4]", "space.eps=[1e-8,1e-9]").space, trials)
    assert [effect.size for effect in landscape.effects()] == [0, 0]
    answer = axes_answer(landscape, 0.01)
    assert answer.lead == "Perhaps lr."
    assert "lr at 1e-05 was pruned" in answer.text


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1))
def test_the_front_is_exactly_what_nothing_beats(pairs):
    front = pareto_front([trial(f1 / 10, seconds=seconds) for seconds, f1 in pairs])
    unbeaten = {(s, f) for s, f in pairs if not any(t <= s and g >= f and (t, g) != (s, f) for t, g in pairs)}
    assert [(each.seconds, each.f1) for each in front] == sorted((s, f / 10) for s, f in unbeaten)


def test_a_trial_that_found_little_or_was_cut_short_is_never_fast():
    good = trial(0.8, seconds=9)
    assert usable([good, trial(0.14), trial(0.7, outcome="pruned")]) == [good]
    assert usable([trial(0.0)]) == []


@pytest.mark.parametrize(
    ("overrides", "axis", "scores", "wider"),
    [
        (["space.lr=[1e-5,1e-4,1e-3]"], "lr", {1e-3: 0.8, 1e-4: 0.7}, (1e-5, 1e-4, 1e-3, 3e-3)),
        (["space.lr=[1e-5,1e-4,1e-3]"], "lr", {1e-5: 0.8, 1e-4: 0.8}, (3.3e-6, 1e-5, 1e-4, 1e-3)),
        (["space.lr=[1e-5,1e-4,1e-3]"], "lr", {1e-4: 0.8, 1e-5: 0.1}, None),
        (["search=tpe", "space=ranges"], "lr", {9e-4: 0.8, 2e-5: 0.1}, Range(1e-5, 3e-3, log=True)),
        (["search=tpe", "space=ranges"], "lr", {3e-4: 0.8, 2e-5: 0.1}, None),
        (["train.layer_decay=[0.7,0.9]"], "layer_decay", {0.9: 0.8, 0.7: 0.7}, (0.7, 0.9, 1)),
        (
            ["model.name=m", "space.lr={m:[1e-5,1e-4]}"],
            "lr",
            {1e-4: 0.8, 1e-5: 0.7},
            Conditional("model", {"m": (1e-5, 1e-4, 3e-4)}),
        ),
        (["train.epochs=[3,6]"], "epochs", {6: 0.8, 3: 0.7}, (3, 6, 12)),
        (["search=tpe", "train.epochs=2..8"], "epochs", {8: 0.8, 3: 0.7}, Range(2, 16, log=True)),
        (["train.patience=[1,2]"], "patience", {2: 0.8, 1: 0.7}, (1, 2, 4)),
        (
            ["model.name=m", "train.epochs={m:[3,6]}"],
            "epochs",
            {6: 0.8, 3: 0.7},
            Conditional("model", {"m": (3, 6, 12)}),
        ),
        (["train.max_length=[64,128]"], "max_length", {128: 0.8, 64: 0.7}, None),
        ([], "batch_size", {16: 0.8, 32: 0.7}, (8, 16, 32, 64)),
        ([], "eps", {1e-9: 0.801, 1e-8: 0.8}, None),
        (["space.batch_size=[1,2]"], "batch_size", {1: 0.8, 2: 0.7}, None),
        (["space.dropout=[null,0,0.2]"], "dropout", {0.2: 0.8, None: 0.7}, (None, 0, 0.2, 0.4)),
        (["space.dropout=[null,0,0.2]"], "dropout", {0.0: 0.8, None: 0.7}, None),
    ],
)
def test_an_edge_warning_gives_an_override_that_widens_the_space(
    store, new_sweep, overrides, axis, scores, wider
):
    sweep = new_sweep(store, *overrides)
    sweep.end()
    config = sweep.config
    trials = [trial(f1, **{axis: value}) for value, f1 in scores.items()]
    landscape, budget = Landscape(config.space, trials), config.search.trials
    warnings = list(edge_warning(landscape, trials[0].point, noise=0.01, sweep_id="ID", budget=budget))
    assert len(warnings) == (wider is not None)
    for warning in warnings:
        words = shlex.split(warning.command)
        assert words[:4] == ["spansweep", "sweep", "--resume", "ID"]
        amended = Composer(None).amend(config, words[4:])
        check_resumable(sweep.run, amended, sweep.run.dataset_id)
        assert amended.space.axes[axis] == wider
        assert amended.search.trials == (budget and 2 * budget)


def test_only_a_curve_that_still_rises_asks_for_more_epochs():
    trials = [trial(0.6, batch_size=16, epochs=3), trial(0.5, batch_size=32, epochs=3)]
    landscape, point = Landscape(configured().space, trials), trials[0].point
    assert not list(epochs_warning(landscape, point, {1: 0.6, 2: 0.4, 3: 0.59}))
    (warning,) = epochs_warning(landscape, point, {1: 0.2, 2: 0.5, 3: 0.6})
    longer = configured(*shlex.split(warning.command))
    assert [longer.space.values(name) for name in ("epochs", "batch_size", "lr")] == [
        [6],
        [16],
        [5e-5, 1e-4, 2e-4],
    ]


def test_trials_in_a_corner_of_a_wide_range_still_differ_along_it():
    space = configured("search=tpe", "space.lr=1e-6..1e-2").space
    landscape = Landscape(space, [trial(0.5, lr=3e-3), trial(0.7, lr=8e-3)])
    assert landscape.axes == ["lr"] and len(landscape.levels("lr")) == 2
