"""The `spansweep` command. Each command imports what it needs, so that help and errors come at once."""

import atexit
import gc
import os
import sys
from typing import Annotated, NoReturn

import typer

from ..display import show_log
from ..errors import InputError, RunError
from ..process import handling, quiet_libraries, stop_signals
from ..tracking.location import without_passwords
from ..tracking.mlflow_internals import explained_errors
from . import analyze, cluster, compress, decisions, files, ingest, label, pipeline, predict, serve, stages
from .streams import outlive_readers

app = typer.Typer(
    help="Search hyperparameters for entity and relation extraction, and promote the winner.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
app.add_typer(stages.app)
for commands in (decisions, compress, serve, ingest, predict, files, analyze, cluster):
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
    show_log()


def main() -> None:
    # At the default threshold the collector takes a fifth of the time of importing transformers.
    gc.set_threshold(100_000)
    outlive_readers()
    code = 1
    # Tearing down torch's modules takes the interpreter seconds. Registered first, this runs after the exit
    # functions of every library that the command imports.
    atexit.register(lambda: _exit_at_once(code))
    code = _run()
    sys.exit(code)


def _run() -> int:
    with handling(stop_signals()):
        try:
            with quiet_libraries(), explained_errors():
                app()
        except SystemExit as exit:
            # Typer turns an interruption into exit code 130.
            return _fail("interrupted", 1) if exit.code == 130 else int(exit.code or 0)
        except (InputError, RunError) as error:
            return _fail(str(error), 2 if isinstance(error, InputError) else 1)
        except ModuleNotFoundError as error:
            # As in the environment without torch that serves compact models.
            return _fail(f"this command needs {error.name}; run it where spansweep is installed in full", 1)
    return 0


def _fail(message: str, code: int) -> int:
    print(f"spansweep: {without_passwords(message)}", file=sys.stderr)
    return code


def _exit_at_once(code: int) -> NoReturn:
    # If output cannot be written, this raises, and the interpreter ends as it always does and reports that.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
