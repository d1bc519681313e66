"""The `spansweep` command. Each command imports what it needs, so that help and errors come at once."""

import gc
import os
from typing import Annotated

import typer

from . import analyze, cluster, decisions, files, ingest, label, pipeline, predict, report, stages
from .exits import run_command

app = typer.Typer(
    help="Search hyperparameters for entity and relation extraction, and promote the winner.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
app.add_typer(stages.app)
for commands in (decisions, report, ingest, predict, files, analyze, cluster):
    app.add_typer(commands.app)
app.add_typer(label.app, name="label", help="Pre-label passages, and choose which to label next.")
app.add_typer(pipeline.app, name="pipeline", help="Compile, run or submit the Kubeflow pipeline.")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("spansweep"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # At the default threshold the collector takes a fifth of the time of importing transformers.
    gc.set_threshold(100_000)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise transformers asks a hub service to convert any model that has no safetensors file.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    run_command(app)
