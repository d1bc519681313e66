"""`spansweep ui`, started as a user starts it, and MLflow's pages in a real browser."""

import re
import signal
import socket
from types import SimpleNamespace

import psutil
import pytest
import requests
from typer.testing import CliRunner

import spansweep
from spansweep.cli.main import app
from spansweep.errors import InputError
from spansweep.operations.decisions import rollback
from spansweep.stages.promote import promote
from spansweep.tracking.ui import serve_ui
from tests.browser import follow, laptop_page, open_link, visible_trials
from tests.cluster.service import free_port
from tests.conftest import Project

MODELS = "api/2.0/mlflow/registered-models"


@pytest.fixture(scope="module")
def ui(store, sweeps):
    older = sweeps.make({"shy": 1})
    newest = sweeps.make({"lr": 1e-4, "shy": 4}, {"lr": 5e-4}, {"lr": 1e-3, "shy": 100})
    promote(store, older, config=sweeps.config("news"))
    spansweep.promote(newest, "registry.name=news", force=True, store=store.location.uri)
    process = Project(store.location.folder.parent).start("ui", "--port", free_port())
    try:
        link, base, token = re.search(
            r"((http://[\d.:]+/)\?token=([\w-]+)\S+)", process.stdout.readline()
        ).groups()
        yield SimpleNamespace(link=link, base=base, token=token, pid=process.pid, sweep_id=newest)
    finally:
        process.send_signal(signal.SIGTERM)
        output = process.communicate()
    assert (process.returncode, output) == (0, ("", ""))


def test_only_whoever_has_the_token_gets_in_and_no_process_list_shows_it(ui, store):
    move = {"name": "news", "alias": "champion", "version": "1"}
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {ui.token[:-1]}é"}):
        for path in (
            "",
            "?token=",
            f"{MODELS}/search",
            f"get-artifact?run_uuid={ui.sweep_id}&path=config.json",
        ):
            assert requests.get(ui.base + path, headers=headers).status_code == 401
        assert requests.post(f"{ui.base}{MODELS}/alias", json=move, headers=headers).status_code == 401
    assert requests.get(f"{ui.base}health").ok
    found = requests.get(f"{ui.base}{MODELS}/search", headers={"Authorization": f"Bearer {ui.token}"})
    assert [each["name"] for each in found.json()["registered_models"]] == ["news"]

    browser = requests.Session()
    assert "HttpOnly" in browser.get(ui.link).headers["Set-Cookie"]
    assert browser.get(f"{ui.base}{MODELS}/search", headers={"Origin": ui.base.rstrip("/")}).ok
    from_another_port = {"Origin": "http://127.0.0.1:1"}
    assert browser.post(f"{ui.base}{MODELS}/alias", json=move, headers=from_another_port).status_code == 401
    assert int(store.client.get_model_version_by_alias("news", "champion").version) == 2

    server = psutil.Process(ui.pid)
    for process in (server, *server.children(recursive=True)):
        assert ui.token not in str([process.cmdline(), process.environ()])


def test_no_link_is_printed_for_a_port_that_another_has(store):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(InputError, match="another --port"):
        serve_ui(store.location, other.getsockname()[1], pytest.fail, protected=True)


def test_the_link_shows_the_sweeps_trials_best_first_and_a_rollback_reaches_every_page(ui, store):
    with laptop_page() as page:
        # This is the link that `run` prints, which has no token.
        page.goto(ui.link.replace(f"?token={ui.token}", ""))
        page.get_by_label("Token").fill(ui.token)
        page.keyboard.press("Enter")
        rows = visible_trials(page)
        assert ui.token not in page.url
        assert [row["params.`lr`"] for row in rows] == ["0.0005", "0.0001", "0.001"]
        assert [row["tags.`selected`"] for row in rows] == ["winner", "-", "-"]
        best = store.client.get_run(ui.sweep_id).data.metrics["best_val_f1"]
        assert float(rows[0]["metrics.`best_val_f1`"]) == pytest.approx(best)
        # Only the settings in which the trials differ have a column.
        assert "tags.`outcome`" in rows[0] and "params.`eps`" not in rows[0]

        rollback(store, "news", reason="It broke billing.")
        page.goto(f"{ui.base}#/runs/{ui.sweep_id}")
        report = follow(page, "Report")
        assert "version 2 was rolled back" in report and "The champion of news is version 1." in report
        assert "became the champion" not in report and "has not been rolled back" not in report
        page.goto(f"{ui.base}#/runs/{ui.sweep_id}")
        open_link(page, "Charts")
        page.get_by_text("F1 by settings").wait_for()
        page.goto(f"{ui.base}#/models/news")
        page.get_by_text("The champion is version 1.").wait_for()
        assert "It broke billing." in follow(page, "every version with its score, data and decision")


def test_a_shared_store_has_its_own_link(ui, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", ui.base)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", ui.token)
    said = CliRunner().invoke(app, ["ui"], catch_exceptions=False).stdout
    assert said.split()[-1] == ui.link.replace(f"?token={ui.token}", "")
