"""A reviewer on the team's MLflow server, whose pages are in S3."""

import re

from typer.testing import CliRunner

from spansweep.cli.main import app
from spansweep.operations import decisions
from spansweep.tracking.location import Location
from spansweep.tracking.store import Store
from tests.browser import follow, laptop_page, visible_trials
from tests.selection.sweeps import Sweeps


def test_the_printed_link_opens_the_trials_and_no_page_is_stale(team, stack, finished, caplog):
    server = stack.environment["MLFLOW_TRACKING_URI"]
    store = Store(Location.of_uri(server))
    sweep_id = Sweeps(finished, store).make({"lr": 1e-4, "shy": 100}, {"lr": 2e-3})
    said = CliRunner().invoke(app, ["promote", sweep_id, "registry.name=reviewed"], catch_exceptions=False)
    link = re.search(r"^Trials: (\S+)", said.stdout, re.M)[1]
    assert link.startswith(server)
    laptop = finished.open_store()
    copied = decisions.copy(laptop, "news", ["registry.name=reviewed"], to=store.location, force=True)
    assert (copied.promoted, copied.version, copied.champion_version) == (True, 2, 1)

    user = {"username": "admin", "password": stack.environment["MLFLOW_TRACKING_PASSWORD"]}
    with laptop_page(http_credentials=user) as page:
        page.goto(link)
        rows = visible_trials(page)
        assert [(row["params.`lr`"], row["tags.`selected`"]) for row in rows] == [
            ("0.002", "winner"),
            ("0.0001", "-"),
        ]
        page.goto(f"{server}/#/runs/{sweep_id}")
        assert "was the champion until version 2 replaced it" in follow(page, "Report")

        decisions.rollback(store, "reviewed", reason="It broke billing.")
        page.goto(f"{server}/#/runs/{sweep_id}")
        report = follow(page, "Report")
        assert "version 1 is the champion again" in report and "champion of reviewed is version 1" in report
        page.goto(f"{server}/#/models/reviewed")
        history = follow(page, "every version with its score, data and decision")
        assert "It broke billing." in history and "models:/news/1 in sqlite" in history
    assert "could not be brought up to date" not in caplog.text + said.stderr
