"""The commands that run the stages."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from ..errors import InputError
from . import printing, printing_files
from .cluster import describe_link
from .compress import describe_compressed
from .decisions import describe_promoted, describe_selected
from .options import ConfigDir, Json, Overrides, load_config

if TYPE_CHECKING:
    from ..results import Result, SweepResult

app = typer.Typer()


@app.command()
def run(overrides: Overrides = None, config_dir: ConfigDir = None, as_json: Json = False) -> None:
    """Prepare, sweep, select, promote and report. `spansweep settings` lists every key."""
    from .. import api

    out = printing.Output(as_json)
    result = api.run(*overrides or [], config_dir=config_dir, on_result=partial(_show, out))
    _show_link(out, result.sweep)
    out.show_report(result.report, load_config(overrides, config_dir))
    out.finish(result.to_json())


@app.command()
def plan(
    overrides: Overrides = None,
    points: Annotated[bool, typer.Option("--points", help="List a grid's points too.")] = False,
    config_dir: ConfigDir = None,
    as_json: Json = False,
) -> None:
    """Estimate the time and disk that a sweep will take here."""
    from .. import api

    result = api.plan(*overrides or [], config_dir=config_dir)
    printing.Output(as_json).only(result.to_json(), partial(printing.planned, points=points))


@app.command()
def prepare(overrides: Overrides = None, config_dir: ConfigDir = None, as_json: Json = False) -> None:
    """Read and split labelled files, and store them as a dataset."""
    from .. import api

    result = api.prepare(*overrides or [], config_dir=config_dir)
    printing.Output(as_json).only(result.to_json(), describe_prepared)


@app.command()
def sweep(
    overrides: Overrides = None,
    resume: Annotated[
        str | None, typer.Option(metavar="SWEEP_ID", help="Run what this sweep has left.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Return once the cluster has the sweep.")] = False,
    config_dir: ConfigDir = None,
    as_json: Json = False,
) -> None:
    """Train the points of the space, and log each to MLflow."""
    from .. import api

    out = printing.Output(as_json)
    show = partial(_show, out)
    if detach:
        sweep_id = api.detach(*overrides or [], resume=resume, config_dir=config_dir, on_result=show)
        out.only({"sweep_id": sweep_id}, printing.detached)
    else:
        result = api.sweep(*overrides or [], resume=resume, config_dir=config_dir, on_result=show)
        out.only(result.to_json(), printing.swept)
        _show_link(out, result)


@app.command()
def settings(
    word: Annotated[str, typer.Argument(help="List only the keys that contain this, such as train.")] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
    as_json: Json = False,
) -> None:
    """List every key with its default and meaning."""
    from ..config.reference import describe_settings, markdown_table

    rows = [row for row in describe_settings() if word in row["key"]]
    if not rows:
        raise InputError(f"no key contains {word}")
    printing.Output(as_json).only(
        {"settings": rows}, lambda _: [markdown_table(rows)] if markdown else printing.settings(rows)
    )


def describe_prepared(result: printing.Result) -> list[RenderableType]:
    return [*printing.prepared(result), *printing_files.findings(result)]


def _show_link(out: printing.Output, result: SweepResult) -> None:
    if link := result.link:
        out.show({}, lambda _: describe_link(link, result.sweep_id))


def _show(out: printing.Output, result: Result) -> None:
    from .. import results

    describe: dict[type, printing.Describe] = {
        results.PrepareResult: describe_prepared,
        results.SweepResult: printing.swept,
        results.CompressResult: describe_compressed,
        results.SelectResult: describe_selected,
    }
    if isinstance(result, results.PromoteResult):
        describe[type(result)] = partial(describe_promoted, store=result.store)
    out.show(result.to_json(), describe[type(result)])
