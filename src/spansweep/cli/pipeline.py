"""The Kubeflow pipeline's commands."""

import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..wording import duration
from . import printing
from .cluster import show_link
from .compress import describe_compressed
from .decisions import describe_promoted, describe_selected
from .options import ConfigDir, Json, Overrides, find_store, load_config, open_store
from .stages import describe_prepared

app = typer.Typer(no_args_is_help=True)


@app.command("compile")
def compile_to(file: Annotated[Path, typer.Argument(metavar="FILE")], as_json: Json = False) -> None:
    """Write the pipeline as YAML, to upload in Kubeflow's UI."""
    if file.suffix not in (".yaml", ".yml") or file.is_dir():
        raise InputError(f"{file}: the pipeline's file must end in .yaml")
    if not file.parent.is_dir():
        raise InputError(f"{file}: there is no folder {file.parent}")
    _require_kfp()
    from ..pipelines.search import compile_pipeline

    compile_pipeline(file)
    printing.Output(as_json).only({"path": str(file.absolute())}, lambda result: [f"Wrote {result['path']}"])


@app.command()
def run(overrides: Overrides = None, config_dir: ConfigDir = None, as_json: Json = False) -> None:
    """Run the pipeline's steps on this machine, with no Kubeflow."""
    config = load_config(overrides, config_dir)
    _require_kfp()
    from ..operations.report import log_report
    from ..pipelines.local import run_pipeline
    from ..pipelines.search import Results

    out = printing.Output(as_json)
    describe: dict[str, printing.Describe] = {
        "prepare": describe_prepared,
        "sweep": printing.swept,
        "select": describe_selected,
        "promote": partial(describe_promoted, store=find_store(config).shown),
        "compress": describe_compressed,
    }
    started = time.monotonic()

    def announce(stage: str) -> None:
        stages, elapsed = Results._fields, duration(time.monotonic() - started)
        printing.say(f"Step {stages.index(stage) + 1} of {len(stages)}: {stage} ({elapsed} so far)")

    result = run_pipeline(config, announce, lambda stage, result: out.show(result, describe[stage]))
    store, sweep_id = open_store(config), result["sweep"]["sweep_id"]
    report = log_report(store, sweep_id)
    show_link(out, store, sweep_id)
    out.show_report(report, config)
    out.finish(result)


@app.command()
def submit(
    host: Annotated[str, typer.Option(envvar="KF_PIPELINES_ENDPOINT", help="Kubeflow Pipelines' address.")],
    image: Annotated[
        str, typer.Option(envvar="SPANSWEEP_IMAGE", help="The image that the Ray cluster runs.")
    ],
    overrides: Overrides = None,
    namespace: Annotated[str | None, typer.Option(help="Your profile, on a multi-user install.")] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(
            envvar="KF_PIPELINES_SA_TOKEN_PATH", exists=True, dir_okay=False, help="A bearer token."
        ),
    ] = None,
    schedule: Annotated[str | None, typer.Option(metavar="CRON", help="Retrain, as in '0 2 * * 1'.")] = None,
    config_dir: ConfigDir = None,
    as_json: Json = False,
) -> None:
    """Start the pipeline on Kubeflow, now or on a schedule."""
    _require_kfp()
    from ..pipelines.submit import Kubeflow, cluster_config, submit

    kubeflow = Kubeflow(host=host, namespace=namespace, token_file=token_file)
    submitted = submit(cluster_config(overrides or [], config_dir), kubeflow, image=image, schedule=schedule)
    verb = "Scheduled" if schedule else "Submitted"
    printing.Output(as_json).only(submitted, lambda result: [f"{verb}: {result['url']}"])


def _require_kfp() -> None:
    if not (find_spec("kfp") and find_spec("kfp.kubernetes")):
        raise InputError("the pipeline needs kfp; in spansweep's folder, run: pip install '.[kubeflow]'")
