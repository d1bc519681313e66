"""The command that makes a champion's compact copy."""

import shlex
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.console import RenderableType

from . import printing
from .options import ConfigDir, Json

app = typer.Typer()


@app.command()
def compress(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A registered model.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...", help="Such as compress.student=minilm data.unlabelled=FILE."
        ),
    ] = None,
    config_dir: ConfigDir = None,
    as_json: Json = False,
) -> None:
    """Copy a champion into int8 for CPUs, and register it as NAME-compact if it loses little F1."""
    from .. import api

    result = api.compress(name, *overrides or [], config_dir=config_dir)
    printing.Output(as_json).only(result.to_json(), describe_compressed)


def describe_compressed(result: printing.Result) -> Iterator[RenderableType]:
    if result["accepted"]:
        yield "Accepted: {uri} is a compact copy of {source_uri}. {reason}".format(**result)
    else:
        yield "Declined: no copy of {source_uri} was registered. {reason}".format(**result)
    rows = (
        (name, result[f"{key}f1"], f"{result[f'{key}latency_ms']:.1f}", f"{result[f'{key}bytes'] / 1e6:,.0f}")
        for name, key in (("champion", "source_"), ("copy", ""))
    )
    yield printing.table("model", "test F1", "ms a text", "MB", rows=rows)
    yield f"On one thread, the copy answers one text {result['speedup']:.1f} times as fast."
    if result["next_step"]:
        yield f"  Next: {result['next_step']}"
    if result["is_champion"]:
        yield f"  Try it:   spansweep serve {shlex.quote(result['name'])}"
