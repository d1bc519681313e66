"""The command that serves a model over HTTP."""

from typing import Annotated

import typer

from ..server.settings import ServerSettings
from .options import find_store

app = typer.Typer()


@app.command()
def serve(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="NAME, a URI such as models:/NAME/3, or a model's folder.")
    ],
    host: Annotated[str, typer.Option(help="The server has no authentication.")] = ServerSettings.host,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free one.")] = ServerSettings.port,
    workers: Annotated[
        int, typer.Option(min=1, help="Processes that hold the model.")
    ] = ServerSettings.workers,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Threads of each worker. Default: its share of cores, up to 4.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="Such as cpu or cuda:1. Default: a GPU if one works.")
    ] = None,
    max_body_mb: Annotated[
        float, typer.Option(min=0.001, max=2**10, help="A larger request gets status 413.")
    ] = ServerSettings.max_body_mb,
    max_queue: Annotated[
        int, typer.Option(min=1, help="While this many requests wait, others get status 503.")
    ] = ServerSettings.max_queue,
    timeout: Annotated[
        float,
        typer.Option(
            min=0.001,
            max=86400,
            metavar="SECONDS",
            envvar="MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT",
            show_envvar=False,
            help="A slower request gets status 504.",
        ),
    ] = ServerSettings.timeout,
    poll: Annotated[
        float,
        typer.Option(min=0, max=86400, metavar="SECONDS", help="How often to look at the alias; 0 is never."),
    ] = ServerSettings.poll,
) -> None:
    """Answer /invocations and the Open Inference Protocol over HTTP, and follow the model's alias."""
    from ..server.run import serve

    settings = ServerSettings(
        host=host,
        port=port,
        workers=workers,
        threads=threads,
        device=device,
        max_body_mb=max_body_mb,
        max_queue=max_queue,
        timeout=timeout,
        poll=poll,
    )
    serve(find_store(), model, settings)
