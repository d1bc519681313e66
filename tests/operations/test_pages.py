"""Whatever is decided, every tag, description and stored page tells the truth afterwards."""

import csv
import html
import re
from pathlib import Path

import pytest

import spansweep
from spansweep.errors import InputError, RunError
from spansweep.operations import decisions, report
from spansweep.operations.report import write_report
from spansweep.selection.results import read_decision
from spansweep.tracking import artifacts
from spansweep.tracking.links import with_summary
from spansweep.tracking.registry import RegisteredModel
from spansweep.tracking.sweeps import SweepRun
from tests.report.pages import answers

PROMOTED = "Was it promoted, and why?"


def promote(store, sweep_id, name, *overrides, **options):
    return spansweep.promote(
        sweep_id, f"registry.name={name}", *overrides, store=store.location.uri, **options
    )


def stored(store, sweep_id):
    return artifacts.local_path(f"{SweepRun(store, sweep_id).artifact_uri}/report/report.html")


def read_table(page, name):
    return list(
        csv.DictReader((page.parent / "report-tables" / f"{name}.csv").read_text("utf-8-sig").splitlines())
    )


def text(page):
    return html.unescape(re.sub("<.*?>", " ", Path(page).read_text()))


def test_every_page_follows_promotions_approvals_and_rollbacks(store, sweeps, monkeypatch):
    first, second, third = (sweeps.make({"shy": shy}) for shy in (4, 0, 3))
    promote(store, first, "news")
    own_copy, model_page = write_report(store, [first]), write_report(store, ["news"])
    assert "news version 1 became the champion" in answers(own_copy)[PROMOTED]
    promote(store, second, "news", "gate.approval=true")
    assert "Version 2 awaits approval" in answers(model_page)["Is anything waiting?"]

    decisions.approve(store, "news")
    assert "version 2 was approved as the champion" in answers(stored(store, second))[PROMOTED]
    for page in (stored(store, first), own_copy):
        assert "version 1 was the champion until version 2 replaced it" in answers(page)[PROMOTED]

    # The first version stands as it did, so its report gets a new stamp and is not drawn again.
    drawn, draw = [], report.sweep_part
    monkeypatch.setattr(
        report, "sweep_part", lambda evidence: drawn.append(evidence.run.id) or draw(evidence)
    )
    promote(store, third, "news", force=True)
    assert drawn == [third, second]
    for page in (own_copy, model_page, *(stored(store, each) for each in (first, second, third))):
        (champion,) = re.findall(r"Written at [\d: -]+ UTC. The champion of news is version (\d)", text(page))
        assert champion == "3"

    decisions.rollback(store, "news", reason="It broke <b>billing</b>.")
    page, run = stored(store, third), SweepRun(store, third)
    assert "rolled back to version 2. It broke <b>billing</b>." in answers(page)[PROMOTED]
    assert "has not been rolled back" not in text(page) and "became the champion" not in text(page)
    assert read_decision(run).outcome == run.tags["decision"] == "rolled back"
    assert "**rolled back**. The champion is [version 2]" in run.tags["mlflow.note.content"]
    assert "version 2 is the champion again" in answers(stored(store, second))[PROMOTED]
    assert "The champion is [version 2]" in store.client.get_registered_model("news").description
    descriptions = [store.client.get_model_version("news", number).description for number in "123"]
    assert [each.partition(".")[0] for each in descriptions] == ["Former champion", "Champion", "Rolled back"]

    rows = read_table(model_page, "versions")
    assert [row["status"] for row in rows] == ["rolled back", "champion", "former champion"]
    won = spansweep.select(second, store=store.location.uri).test_intervals["f1"]
    assert [float(rows[1][key]) for key in ("95% from", "test F1", "95% to")] == [
        won.low,
        won.value,
        won.high,
    ]
    assert {row["train texts"] for row in read_table(model_page, "data")} == {
        str(len(sweeps.splits["train"]))
    }
    assert "<b>billing" not in model_page.read_text() and len(read_table(model_page, "history")) == 6

    store.client.set_registered_model_alias("news", "champion", "1")
    write_report(store, ["models:/news"])
    assert "by hand" in answers(model_page)["Which version is the champion?"]
    assert "until the alias was moved by hand" in answers(stored(store, second))[PROMOTED]


def test_a_new_winner_does_not_inherit_the_old_ones_decision_or_hide_it(store, sweeps):
    sweep_id, uri = sweeps.make({"lr": 1e-3}, {"lr": 2e-3, "shy": 2}), store.location.uri

    def marked():
        found = store.search_runs(None, f"tags.`mlflow.parentRunId` = '{sweep_id}'")
        return [run.info.run_id for run in found if "selected" in run.data.tags]

    first = promote(store, sweep_id, "chosen")
    store.client.set_tag(sweep_id, "mlflow.note.content", "Checked by Ana.")
    metric = "recall" if SweepRun(store, sweep_id).trials()[1].run_id == first.run_id else "precision"
    other = spansweep.select(sweep_id, f"select.metric={metric}", store=uri)
    tags = SweepRun(store, sweep_id).tags
    assert marked() == [other.run_id] != [first.run_id]
    assert (
        not tags.keys() & {"decision", "registered_as"} and "Checked by Ana." in tags["mlflow.note.content"]
    )
    assert "chosen version 1 is the champion" in answers(other.report)[PROMOTED]

    assert promote(store, sweep_id, "chosen", "gate.min_f1=1").outcome == "declined"
    assert "An earlier winner is chosen version 1 (champion)" in answers(other.report)[PROMOTED]
    spansweep.select(sweep_id, "select.metric=f1", store=uri)
    tags = SweepRun(store, sweep_id).tags
    assert (tags["decision"], tags["registered_as"]) == ("promoted", "models:/chosen/1")
    assert answers(other.report)[PROMOTED].startswith("Yes: chosen version 1")


def test_a_broken_version_is_on_its_pages_and_a_page_that_cannot_be_written_stops_nothing(
    store, sweeps, monkeypatch, caplog
):
    broken = sweeps.make({"logged_f1": 0.3})
    with pytest.raises(RunError, match="Loaded again"):
        promote(store, broken, "frail")
    assert "frail version 1 is broken" in answers(stored(store, broken))[PROMOTED]
    model = RegisteredModel(store, "frail")
    for number in (1, model.register(model.version(1).source, model.version(1).run_id, {})):
        model.set_champion(number)
    with pytest.raises(InputError, match="up to 2,000 characters"):
        decisions.rollback(store, "frail", reason="x" * 2001)

    def refuse(*_):
        raise PermissionError("not yours")

    monkeypatch.setattr(store, "writing", refuse)
    assert decisions.rollback(store, "frail").version == model.alias("champion") == 1
    assert "not yours. To write them: spansweep report models:/frail" in caplog.text


def test_a_run_shows_its_datasets_and_its_model_as_mlflow_expects(finished):
    import mlflow

    client, result = finished.client, finished.result
    sweep, winner = client.get_run(result["sweep"]["sweep_id"]), client.get_run(result["select"]["run_id"])
    assert sweep.data.metrics["best_val_f1"] == winner.data.metrics["best_val_f1"]
    assert {each.dataset.name for each in winner.inputs.dataset_inputs} == {"train", "validation"}
    (test,) = [each.dataset for each in sweep.inputs.dataset_inputs if each.dataset.name == "test"]
    assert test.digest == result["prepare"]["dataset_id"]
    source = mlflow.artifacts.download_artifacts(test.source.split('"')[3], tracking_uri=finished.uri)
    assert len(Path(source).read_text().splitlines()) == result["prepare"]["splits"]["test"]["texts"]

    (output,) = winner.outputs.model_outputs
    model, version = client.get_logged_model(output.model_id), client.get_model_version("news", "1")
    assert (model.artifact_location, model.source_run_id) == (version.source, winner.info.run_id)
    assert {m.key: m.value for m in model.metrics}["test_f1"] == result["select"]["test"]["f1"]
    assert version.tags.keys() == {
        *("sweep_id", "run_id", "dataset_id"),
        *("decision", "reason", "decided_by", "decided_at", "previous_champion"),
    }


@pytest.mark.parametrize("before", ["", "Owner: Ana"])
@pytest.mark.parametrize("after", ["", "- a note", "x" * 4900])
def test_a_summary_replaces_the_last_and_keeps_what_people_wrote(before, after):
    edited = f"{before}\n{with_summary(None, 'old')}\n{after}"
    new = with_summary(edited, "new " * 50)
    assert new.startswith(before) and new.endswith(after) and "old" not in new and len(new) <= 5000
    assert with_summary(new, "new " * 50) == new
