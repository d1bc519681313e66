"""The command that runs a model over texts."""

import json
import sys
from typing import Annotated

import typer

from .files import DataOverrides, data_settings

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="NAME, models:/NAME@champion, or a checkpoint folder.")
    ],
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A text a line, a labelled file, or - for standard input.")
    ],
    overrides: DataOverrides = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Find entities, and print a JSON line for each text."""
    from ..formats.reading import read_unlabelled

    texts = read_unlabelled(source, data_settings(overrides))
    from ..stages.predict import predict as predict_texts

    for document in predict_texts(model, texts):
        sys.stdout.buffer.write(json.dumps(document.to_json(), ensure_ascii=False).encode() + b"\n")
