"""The commands that watch, cancel and clean up sweeps."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from ..tracking.links import LOCAL_UI, PORT
from ..wording import counted
from .options import Json, SweepId, find_store, open_store
from .printing import Output, Result, table

if TYPE_CHECKING:
    from ..tracking.store import Store

app = typer.Typer()


@app.command()
def status(
    sweep_id: Annotated[str | None, typer.Argument(metavar="[SWEEP_ID]")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the sweep ends.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many sweeps to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List the newest sweeps, or show one with its log."""
    if follow and not sweep_id:
        raise typer.BadParameter("--follow needs a SWEEP_ID")
    from ..operations.status import list_sweeps, status

    if sweep_id:
        out, store = Output(as_json), open_store()
        out.only(status(store, sweep_id, follow=follow), _describe_sweep)
        if not as_json:
            show_link(out, store, sweep_id)
    else:
        Output(as_json).only({"sweeps": list_sweeps(open_store(), limit)}, _describe_sweeps)


@app.command()
def ui(
    sweep_id: Annotated[str | None, typer.Argument(metavar="[SWEEP_ID]", help="Default: the newest.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = PORT,
    token: Annotated[
        bool, typer.Option(help="Without one, every account on this machine can read and change the store.")
    ] = True,
) -> None:
    """Open a sweep's trials in the MLflow UI, on loopback."""
    from ..operations.status import first_view
    from ..tracking.ui import serve_ui

    location = find_store()
    page = first_view(open_store(), sweep_id)
    if location.database is None:
        address = f"{location.shown.rstrip('/')}/{page}" if location.is_server else location.shown
        print(f"The store is shared, and has its own UI: {address}")
        return

    def announce(address: str) -> None:
        print(f"Starting MLflow; Ctrl-C ends it. Open {address}{page}", flush=True)

    # That is how it is meant to end.
    with suppress(KeyboardInterrupt):
        serve_ui(location, port, announce, protected=token)


def show_link(out: Output, store: Store, sweep_id: str) -> None:
    from ..tracking.sweeps import SweepRun
    from ..tracking.views import trials_link

    if link := trials_link(SweepRun(store, sweep_id)):
        out.show({}, lambda _: describe_link(link, sweep_id))


def describe_link(link: str, sweep_id: str) -> Iterator[RenderableType]:
    yield f"Trials: {link}"
    if link.startswith(LOCAL_UI):
        yield f"  To open it, run:   spansweep ui {sweep_id}"


@app.command()
def cancel(sweep_id: SweepId, as_json: Json = False) -> None:
    """Stop a sweep. Its finished trials are kept, and it can resume."""
    from ..operations.status import cancel

    Output(as_json).only(cancel(open_store(), sweep_id), _describe_sweep)


@app.command()
def gc(
    sweep_ids: Annotated[list[str] | None, typer.Argument(metavar="[SWEEP_ID]...")] = None,
    older_than: Annotated[
        int, typer.Option(min=0, max=36500, metavar="DAYS", help="Which sweeps, if none is named.")
    ] = 30,
    delete: Annotated[bool, typer.Option("--delete", help="Free them. Without it, only show.")] = False,
    as_json: Json = False,
) -> None:
    """Show, or free, old sweeps' checkpoints. Winners, finalists and registered models stay."""
    from ..operations.gc import collect

    Output(as_json).only(
        collect(open_store(), sweep_ids or [], days=older_than, delete=delete), _describe_collected
    )


@app.command(hidden=True)
def drive(sweep_id: SweepId) -> None:
    """What a sweep's Ray job runs."""
    from ..display import SweepProgress
    from ..operations.updates import update_sweep, updated_on_failure
    from ..stages.sweep.drive import drive_job

    store = open_store()
    # Whoever submitted the sweep may have detached from it.
    with updated_on_failure(store, sweep_id), SweepProgress() as progress:
        drive_job(store, sweep_id, progress)
    update_sweep(store, sweep_id)


def _describe_sweeps(result: Result) -> Iterator[RenderableType]:
    # Not a table: on a narrow terminal it would fold the ids, which people copy.
    for sweep in result["sweeps"]:
        started = datetime.fromisoformat(sweep["started"]).astimezone()
        yield (
            f"{sweep['sweep_id']}  {sweep['state']:<9}  {started:%Y-%m-%d %H:%M}  "
            f"{sweep['user']}  {sweep['name']}"
        )
    if not result["sweeps"]:
        yield "There are no sweeps yet."


def _describe_sweep(result: Result) -> Iterator[RenderableType]:
    facts = [result["state"], *(f"{count} {outcome}" for outcome, count in result["trials"].items())]
    facts += [f"{result['planned_trials']} planned"] if result["planned_trials"] else []
    facts += [f"{result['gpu_hours']:.2f} GPU hours"] if result["gpu_hours"] else []
    yield f"Sweep {result['sweep_id']}: {', '.join(facts)}."
    if best := result["best"]:
        yield f"Best validation F1: {best['f1']:.4f} at {best['name']}."
    if result["ending"]:
        yield f"Why it ended: {result['ending']}"
    if result["state"] in {"lost", "failed", "cancelled"} and "--resume" not in (result["ending"] or ""):
        yield f"Continue with: spansweep sweep --resume {result['sweep_id']}"


def _describe_collected(result: Result) -> Iterator[RenderableType]:
    if outside := result["outside_store"]:
        yield f"Outside the store's folder, gc leaves {counted(outside, 'checkpoint')} alone."
    if not result["sweeps"]:
        yield "There is nothing to free. Unless sweeps are named, gc looks only at those past --older-than."
        return
    rows = (
        [each["sweep_id"], each["checkpoints"], f"{each['bytes'] / 1e9:.2f}"] for each in result["sweeps"]
    )
    yield table("sweep", "checkpoints", "GB", rows=rows)
    size = f"{result['bytes'] / 1e9:.2f} GB"
    yield f"Freed {size}." if result["deleted"] else f"Add --delete to free {size}."
