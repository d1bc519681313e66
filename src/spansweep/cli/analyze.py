"""The commands that write a page: a sweep's report, a model's evaluation, and the analysis of its errors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from ..errors import InputError
from . import printing, printing_files
from .files import DataOverrides, Encoding, data_settings
from .options import Json, open_store

app = typer.Typer()

AnalysisOutput = Annotated[
    Path | None,
    typer.Option(help="A folder, or a .json or .html file with the other beside it. Default: in .spansweep/"),
]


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
    out = printing.Output(as_json)
    out.show_report(str(path))
    out.finish({"path": str(path)})


@app.command()
def analyze(
    gold: Annotated[str, typer.Argument(metavar="GOLD")],
    predicted: Annotated[str, typer.Argument(metavar="PREDICTED")],
    overrides: DataOverrides = None,
    output: AnalysisOutput = None,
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


@app.command()
def evaluate(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A registered model, a checkpoint's folder, or a Hugging Face token classifier.",
        ),
    ],
    file: Annotated[str, typer.Argument(metavar="FILE", help="A labelled file, a folder, a glob or a list.")],
    overrides: DataOverrides = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A second model, to compare on the same texts.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename a type in the file and the predictions. OLD= drops it."),
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="Check this precision, and not the usual ones from 0.7 to 0.99.")
    ] = None,
    output: AnalysisOutput = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Score a model on new labels, with intervals and an error analysis."""
    from .. import api

    for each in rename or []:
        if "=" not in each:
            raise InputError(f"--rename takes OLD=NEW, or OLD= to drop a type, not {each}")
    evaluation = api.evaluate(
        model,
        file,
        *(overrides or []),
        *([f"data.encoding={encoding}"] if encoding else []),
        against=against,
        rename=dict(each.split("=", 1) for each in rename or []),
        precision=precision,
        output=output,
    )
    printing.Output(as_json).only(evaluation.to_json(), _evaluated)


def _evaluated(result: printing.Result) -> Iterator[RenderableType]:
    of = result["of"]
    yield from printing_files.scored(result)
    yield ""
    for each in [result, result["against"]] if "against" in result else [result]:
        scores = each.get(of) or each
        bounds = "{:.4f} to {:.4f}".format(*scores["interval"])
        yield f"{each['model']}: F1 {scores['f1']:.4f} for {of}, with a 95% interval of {bounds}."
    if gap := result.get("difference"):
        yield (
            f"The verdict is {gap['verdict']}: the first model's lead is {gap['value']:+.4f}, "
            f"with a 95% interval of {gap['low']:+.4f} to {gap['high']:+.4f}."
        )
    if (calibration := result["calibration"][of])["labels"]:
        yield f"Its expected calibration error is {calibration['ece']:.4f}."
        yield from _reviews(calibration["reviews"])
    yield ""
    yield from _analyzed(result["analysis"])
    yield from (f"Note: {caveat}" for caveat in result["caveats"])


def _reviews(reviews: list[printing.Result]) -> Iterator[RenderableType]:
    from ..selection.review import HEADINGS, shown_review

    if reviews:
        yield ""
        yield printing.table(*HEADINGS, rows=map(shown_review, reviews))
    yield from [each["warning"] for each in reviews if each["warning"]][:1]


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
