"""A sweep's saved view in MLflow's UI: its trials, best first, as a table and as charts.

The UI keeps a view as JSON in a tag of the experiment. That JSON is no public interface, so
tests/operations/test_ui.py opens the view in a browser.
"""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from .links import LOCAL_UI, runs_page
from .sweeps import SweepRun

_VIEW = "mlflow.sharedViewState."
# The UI lets nobody save a view once its menu has 40. Older sweeps leave the menu, and keep their links.
_IN_MENU = 10
_F1 = "metrics.`best_val_f1`"
# A trial's tag, and the heading of its column.
SELECTED = "selected"


def trials_page(run: SweepRun, *, charts: bool = False) -> str:
    return runs_page(run.experiment_id, f"viewStateShareKey={run.id}" + "&compareRunsMode=CHART" * charts)


def has_view(run: SweepRun) -> bool:
    return f"{_VIEW}{run.id}" in run.store.client.get_experiment(run.experiment_id).tags


def first_page(run: SweepRun) -> str:
    """The view or, for a sweep that has none, as much of it as an address can say."""
    if has_view(run):
        return trials_page(run)
    return runs_page(run.experiment_id, urlencode(_search(run), quote_via=quote).replace("False", "false"))


def trials_link(run: SweepRun) -> str | None:
    """A local store's is where `spansweep ui` listens by default. A database server has no UI."""
    location = run.store.location
    if location.database:
        return LOCAL_UI + first_page(run)
    return f"{location.shown.rstrip('/')}/{first_page(run)}" if location.is_server else None


def save_view(run: SweepRun, axes: Sequence[str]) -> None:
    """`axes` are the params in which the trials differ."""
    client, key = run.store.client, f"{_VIEW}{run.id}"
    tags = client.get_experiment(run.experiment_id).tags
    state = json.dumps(_search(run) | _table(axes) | _charts(axes), separators=(",", ":"))
    name = f"{run.started:%Y-%m-%d %H:%M} {run.name} ({run.id[:8]})"
    view: dict[str, Any] = {
        "name": name,
        "createdAt": int(run.started.timestamp() * 1000),
        "state": state,
        "spansweep": True,
    }
    views = {k: own for k, value in tags.items() if k.startswith(_VIEW) and (own := _own_view(value))}
    newest = sorted((views | {key: view}).items(), key=lambda item: -item[1]["createdAt"])
    wanted = {k: json.dumps(each) if i < _IN_MENU else each["state"] for i, (k, each) in enumerate(newest)}
    for tag, value in wanted.items():
        if tags.get(tag) != value:
            client.set_experiment_tag(run.experiment_id, tag, value)


def mark_selected(run: SweepRun) -> None:
    """Tag the winner's run and its ensemble's, and no run that an earlier `select` chose."""
    client, marks = run.store.client, dict.fromkeys(run.winner_runs, "ensemble")
    marks |= dict.fromkeys(run.winner_runs[:1], "winner")
    condition = f"tags.`mlflow.parentRunId` = '{run.id}' and tags.{SELECTED} LIKE '%'"
    marked = {
        each.info.run_id: each.data.tags[SELECTED]
        for each in run.store.search_runs(run.experiment_id, condition)
    }
    for run_id in marked.keys() - marks.keys():
        client.delete_tag(run_id, SELECTED)
    for run_id, mark in marks.items() - marked.items():
        if client.get_run(run_id).info.lifecycle_stage == "active":
            client.set_tag(run_id, SELECTED, mark)


def _own_view(tag: str) -> dict[str, Any] | None:
    try:
        view = json.loads(tag)
    except ValueError:  # the UI may compress those that people save
        return None
    return view if isinstance(view, dict) and view.get("spansweep") else None


def _search(run: SweepRun) -> dict[str, Any]:
    return {"searchFilter": f"tags.mlflow.parentRunId = '{run.id}'", "orderByKey": _F1, "orderByAsc": False}


def _table(axes: Sequence[str]) -> dict[str, Any]:
    columns = {
        _F1: 105,
        f"tags.`{SELECTED}`": 72,
        **{f"params.`{axis}`": 200 if axis == "model" else max(70, 6 * len(axis) + 32) for axis in axes},
        "tags.`outcome`": 85,
        "params.`seed`": 55,
        "attributes.`Models`": 150,
        "attributes.`Dataset`": 200,
    }
    # The UI always shows the name and the time of creation first, and the duration somewhere.
    widths = {"attributes.`Run Name`": 290, "runDateAndNestInfo": 40, **columns, "duration": 80}
    return {
        "selectedColumns": list(columns),
        "columnOrder": list(widths),
        "columnWidths": widths,
    }


def _charts(axes: Sequence[str]) -> dict[str, Any]:
    curves = {"xAxisKey": "step", "scaleType": "linear", "lineSmoothness": 0}
    sections: dict[str, list[dict[str, Any]]] = {
        "F1 by settings": [
            {
                "type": "PARALLEL",
                "selectedParams": axes,
                "selectedMetrics": ["best_val_f1"],
                "showAllRuns": True,
            }
        ],
        "Validation F1": [
            {"type": "BAR", "metricKey": "best_val_f1"},
            {"type": "LINE", "metricKey": "val_f1", **curves},
        ],
    }
    shared = {"runsCountToCompare": 10, "isGenerated": False, "deleted": False}
    return {
        "compareRunCharts": [
            card | shared | {"uuid": card["type"], "metricSectionId": name}
            for name, cards in sections.items()
            for card in cards
        ],
        "compareRunSections": [
            {"uuid": name, "name": name, "columns": len(cards), "display": True, "isReordered": True}
            for name, cards in sections.items()
        ],
        # Otherwise the UI sorts these sections among those that it makes for the other metrics.
        "isAccordionReordered": True,
    }
