"""The commands that write a page: a sweep's report, and the analysis of a model's errors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from . import printing
from .files import DataOverrides, Encoding, data_settings
from .options import Json, open_store

app = typer.Typer()


@app.command()
def report(
    sweep_ids: Annotated[
        list[str], typer.Argument(metavar="SWEEP_ID...", help="Or one model, as models:/NAME.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(help="An .html file, or a folder for report.html. Default: in the store's folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Explain a sweep or a registered model, or compare several sweeps, on one HTML page."""
    from ..operations.report import write_report

    path = write_report(open_store(), sweep_ids, output)
    printing.Output(as_json).only({"path": str(path)}, lambda result: [f"Report: {result['path']}"])


@app.command()
def analyze(
    gold: Annotated[str, typer.Argument(metavar="GOLD")],
    predicted: Annotated[str, typer.Argument(metavar="PREDICTED")],
    overrides: DataOverrides = None,
    output: Annotated[
        Path | None,
        typer.Option(
            help="A folder, or a .json or .html file with the other beside it. Default: in .spansweep/"
        ),
    ] = None,
    tagger: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="A Hugging Face model, by name or folder, that tags parts of speech."
        ),
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Say why a file of predictions is wrong, as JSON and on an HTML page."""
    from ..operations.analyze import write_analysis

    result = write_analysis(gold, predicted, data_settings(overrides, encoding), output=output, tagger=tagger)
    printing.Output(as_json).only(result, _analyzed)


def _analyzed(result: printing.Result) -> Iterator[RenderableType]:
    from ..scoring.mistakes import REASONS

    of = result["of"]
    yield f"Missed {result['missed']} of {result['gold']} gold {of}; {result['spurious']} spurious."
    if result["missed"]:
        rows = ([f"{reason}: {REASONS[of][reason]}", count] for reason, count in result["errors"].items())
        yield printing.table("reason", of, rows=rows)
        if sum(result["errors"].values()) > result["missed"]:
            yield "A miss may have two reasons."
    yield f"Page: {result['page']}"
    yield f"JSON: {result['path']}"
