"""The commands that choose a winner and a champion."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer
from rich.console import RenderableType

from ..scoring.measure import read_measure
from . import printing
from .cluster import show_link
from .options import Json, SweepId, find_store, open_store

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="A registered model.")]


@app.command()
def select(
    sweep_id: SweepId,
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as select.metric=recall.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Pick a sweep's winner on validation, and score it on test."""
    from .. import api

    out, result = printing.Output(as_json), api.select(sweep_id, *overrides or [])
    out.only(result.to_json(), describe_selected)
    show_link(out, open_store(), sweep_id)
    out.show_report(result.report)


@app.command()
def promote(
    sweep_id: SweepId,
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Such as registry.name=news gate.margin=0.02."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Promote even if the gate declines.")] = False,
    as_json: Json = False,
) -> None:
    """Register a sweep's winner, and make it champion if it passes the gate."""
    from .. import api

    out, result = printing.Output(as_json), api.promote(sweep_id, *overrides or [], force=force)
    out.only(result.to_json(), partial(describe_promoted, store=result.store))
    show_link(out, open_store(), sweep_id)
    out.show_report(result.report)


@app.command()
def approve(
    name: Name,
    version: Annotated[int | None, typer.Argument(min=1, help="Default: the challenger.")] = None,
    as_json: Json = False,
) -> None:
    """Make champion a version that passed the gate and awaits approval."""
    from ..operations.decisions import approve

    printing.Output(as_json).only(
        asdict(approve(open_store(), name, version)), partial(describe_promoted, store=find_store().shown)
    )


@app.command()
def rollback(
    name: Name,
    reason: Annotated[str | None, typer.Option(help="Why, for the model's history.")] = None,
    as_json: Json = False,
) -> None:
    """Restore the previous champion."""
    from ..operations.decisions import rollback

    printing.Output(as_json).only(asdict(rollback(open_store(), name, reason=reason)), _describe_rolled_back)


@app.command()
def copy(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="NAME, or a URI such as models:/NAME/3.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Such as registry.name=production gate.margin=0.02."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="STORE", help="A folder or an MLflow URI. Default: the same store.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Promote even if the gate declines.")] = False,
    as_json: Json = False,
) -> None:
    """Copy a version and its dataset to another store or name, through the gate there."""
    from ..operations.decisions import copy
    from ..tracking.location import Location

    target = Location.of(to) if to else find_store()
    decision = copy(open_store(), model, overrides or [], to=target, force=force)
    out = printing.Output(as_json)
    out.only(asdict(decision), partial(describe_promoted, store=target.shown))
    if target != find_store() and not decision.promoted:
        out.show(
            {}, lambda _: [f"  For commands on the copy, set MLFLOW_TRACKING_URI={shlex.quote(target.shown)}"]
        )


@app.command()
def history(name: Name, as_json: Json = False) -> None:
    """List who promoted, declined or rolled back which version, when and why."""
    from ..selection.history import history

    past = history(open_store(), name)
    aliases = f"Champion: {past.champion or 'none'}. Challenger: {past.challenger or 'none'}."
    page = f"On one page, with the scores: spansweep report {shlex.quote(f'models:/{name}')}"
    printing.Output(as_json).only(asdict(past), lambda _: [*map(str, past.events), aliases, page])


def describe_selected(result: printing.Result) -> Iterator[RenderableType]:
    yield "Winner: {name}, seed {seed}, epoch {epoch} (run {run_id}).".format(**result)
    yield result["reason"]
    if result["finalists"]:
        rows = (
            (f["name"], f["search_score"], " ".join(f"{seed['score']:.4f}" for seed in f["seeds"]), f["mean"])
            for f in result["finalists"]
        )
        yield printing.table("finalist", "search", "new seeds", "mean", rows=rows)
    yield printing.scores_table("split", {split: result[split] for split in ("validation", "test")})
    yield from read_measure(result["measure"]).score_notes(result["test"])
    yield "The test F1's 95% interval is {low:.4f} to {high:.4f}.".format(**result["test_intervals"]["f1"])
    yield from result["caveats"]


def describe_promoted(result: printing.Result, store: str) -> Iterator[RenderableType]:
    name, version = result["name"], result["version"]
    if version is None:
        yield f"Nothing was registered. {result['reason']}"
    else:
        alias = "champion" if result["promoted"] else "challenger"
        yield f"{result['outcome'].capitalize()}: {name} version {version} is the {alias}. {result['reason']}"
    if result["next_step"]:
        yield f"  Next: {result['next_step']}"
    if result["promoted"]:
        yield f"  Try it:   spansweep predict {shlex.quote(f'models:/{name}@champion')} FILE"
        yield f"  From another folder, set MLFLOW_TRACKING_URI={shlex.quote(store)}"


def _describe_rolled_back(result: printing.Result) -> Iterator[RenderableType]:
    yield (
        f"{result['name']} version {result['version']} is the champion again. "
        f"Version {result['rolled_back']} returns only by promote --force."
    )
