"""The command that runs a model over texts and documents."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..annotate.ingest.blocks import Options, printable
from ..errors import InputError
from ..serving.parameters import asked_precision
from ..wording import counted, listed
from . import printing
from .files import data_settings
from .ingest import Columns, Force, OcrLanguage, WorkerCount, check_output, left_out, progress_bars
from .options import find_store, load_config

if TYPE_CHECKING:
    from ..annotate.labeling.taxonomy import Taxonomy
    from ..cluster.settings import ClusterSettings
    from ..config.schema import Config
    from ..formats.predictions import RowWriter
    from ..formats.rows import InputText, Row

app = typer.Typer()

_OVERRIDE = re.compile(r"[+~]?[\w.]+=")
_CLUSTER_OVERRIDE = re.compile(r"(cluster|tracking)[.=]")
# Progress is told after this many rows, which costs less than after each.
_PROGRESS_ROWS = 100


@app.command()
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="NAME, models:/NAME@champion, or a checkpoint folder.")
    ],
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT... [KEY=VALUE]...",
            help="Records, documents, folders, a text a line, labelled files, or - for standard input. "
            "The settings are those of data, or cluster=ray and its own.",
        ),
    ],
    output_names: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .jsonl, .parquet, a .csv of entities or an .html page. May be repeated.",
        ),
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="Mark for review what is not right this often, such as 0.95.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Copy this column of each record, beside its id. May be repeated."
        ),
    ] = None,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Copy all the columns.")] = False,
    registers: Annotated[
        list[Path] | None,
        typer.Option(
            "--register", metavar="FILE", help="Write a risk register as .csv or .html. May be repeated."
        ),
    ] = None,
    taxonomies: Annotated[
        list[str] | None,
        typer.Option(
            "--taxonomy", metavar="NAME", help="The register's preset or YAML file. Default: construction."
        ),
    ] = None,
    columns: Columns = None,
    ocr_language: OcrLanguage = "eng",
    workers: WorkerCount = None,
    force: Force = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Find entities and relations, and print a JSON line for each text or write files."""
    from ..annotate.inputs import Inputs
    from ..annotate.outputs import OUTPUT_SUFFIXES, REGISTER_SUFFIXES, write_predictions
    from ..formats.predictions import SUFFIXES, JsonLinesWriter, KeptColumns, row_writer
    from ..operations.batch import predict_rows
    from ..operations.predict import ModelName

    params = None if precision is None else {"precision": asked_precision({"precision": precision})}
    kept = KeptColumns(tuple(keep or ()), keep_all)
    overrides = [each for each in arguments if _OVERRIDE.match(each) and not Path(each).exists()]
    if not (names := [each for each in arguments if each not in overrides]):
        raise InputError("name an INPUT: a file, a folder, or - for standard input")
    of_cluster = list(filter(_CLUSTER_OVERRIDE.match, overrides))
    config = load_config(of_cluster, None) if of_cluster else None
    overrides = [each for each in overrides if each not in of_cluster]
    if config and config.cluster.address:
        if overrides or registers or taxonomies or workers or force or len(columns or ()) > 1:
            raise InputError(
                "on a cluster, predict takes only --output, --precision, --keep, --keep-all, one --column, "
                "and the settings of cluster and tracking"
            )
        # The group's default is for sweeps, and would leave a cluster with no GPUs waiting.
        gpus = config.cluster.gpus if any(each.startswith("cluster.gpus=") for each in of_cluster) else 0
        options = {"keep": kept, "column": columns[0] if columns else None, "params": params}
        _on_cluster(config, replace(config.cluster, gpus=gpus), model, names, output_names or [], options)
        return

    if remote := next((name for name in output_names or () if "://" in name), None):
        raise InputError(f"--output {remote}: only with cluster=ray can the output be an address")
    outputs, registers = list(map(Path, output_names or ())), registers or []
    written = [*outputs, *registers]
    _check_suffixes("--output", outputs, (*SUFFIXES, *OUTPUT_SUFFIXES))
    _check_suffixes("--register", registers, REGISTER_SUFFIXES)
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("--output and --register name the same file twice")
    for path in written:
        check_output(path, force=force)
    taxonomy = _taxonomy(taxonomies, needed=bool(registers))
    inputs = Inputs(
        names, Options(columns=tuple(columns or ()), ocr_language=ocr_language), data_settings(overrides)
    )
    for path in written:
        inputs.refuse_as_output(path)
    version = ModelName(find_store(config), model).resolve()
    workers = workers or (config.cluster.workers if config else None)

    def unread() -> Iterator[str]:
        failed = [failure.to_json() for failure in inputs.tally.failed]
        return left_out({"failed": failed, "skipped": list(map(str, inputs.found.skipped))})

    with ExitStack() as stack:
        progress = stack.enter_context(progress_bars())
        of_rows = [path for path in outputs if path.suffix.lower() in SUFFIXES]
        writers = [stack.enter_context(row_writer(path, reviewed=params is not None)) for path in of_rows]
        rows = stack.enter_context(
            closing(predict_rows(version, inputs.read(workers, progress), kept, params, workers))
        )
        # A bar would be drawn over the lines that go to the same terminal.
        show = progress("texts") if written or not sys.stdout.isatty() else None
        texts = _written(
            _good(rows, lambda done: show and show(done, inputs.expected_rows)),
            writers if written else [JsonLinesWriter(sys.stdout.buffer)],
        )
        others = [path for path in outputs if path not in of_rows]
        result = write_predictions(texts, others, registers, taxonomy, model=version.uri, left_out=unread)
    for line in chain(unread(), _predicted(result, written, taxonomy) if written else ()):
        printing.say(line)


@app.command(hidden=True)
def predict_job(described: str) -> None:
    """What the Ray job of `predict` runs."""
    from ..operations.batch_on_ray import drive

    drive(find_store(), described)


def _on_cluster(
    config: Config,
    cluster: ClusterSettings,
    model: str,
    names: Sequence[str],
    outputs: Sequence[str],
    options: dict[str, Any],
) -> None:
    from ..formats.predictions import SUFFIXES
    from ..operations.batch_on_ray import PredictJob, submit

    if len(outputs) != 1 or Path(outputs[0]).suffix.lower() not in SUFFIXES:
        raise InputError("on a cluster, give one --output: a new folder named NAME.parquet or NAME.jsonl")
    job = PredictJob(model=model, inputs=tuple(names), output=outputs[0], cluster=cluster, **options)
    submit(find_store(config), job)


def _good(rows: Iterable[Row], progress: Callable[[int], object]) -> Iterator[InputText]:
    """The others are listed as they come, since there may be too many to keep."""
    done = bad = 0
    first = None
    for done, row in enumerate(rows, 1):
        if isinstance(row, InputError):
            bad, first = bad + 1, first or row
            printing.say(printable(f"Not read: {row}"))
        else:
            yield row
        if done % _PROGRESS_ROWS == 0:
            progress(done)
    if bad == done > 0:
        raise InputError(printable(f"no row could be read; the first is {first}"))
    if bad:
        printing.say(f"Left out {bad:,} of {counted(done, 'row')}.")


def _written(texts: Iterable[InputText], writers: Sequence[RowWriter]) -> Iterator[InputText]:
    for text in texts:
        for writer in writers:
            writer.write(text)
        yield text
    # Before any file takes its place, so that all are written or none.
    for writer in writers:
        writer.finish()


def _check_suffixes(option: str, paths: Sequence[Path], suffixes: Sequence[str]) -> None:
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} {path}: the name must end in one of {' '.join(suffixes)}")


def _taxonomy(names: list[str] | None, *, needed: bool) -> Taxonomy:
    from ..annotate.labeling.taxonomy import load_taxonomy

    if names and not needed:
        raise InputError("--taxonomy is for a risk register; add --register FILE")
    taxonomy = load_taxonomy(names or ["construction"] * needed)
    if names and not taxonomy.with_role("risk"):
        raise InputError(f"--taxonomy {' '.join(names)}: a register needs a type with `role: risk`")
    return taxonomy


def _predicted(result: printing.Result, written: Sequence[Path], taxonomy: Taxonomy) -> Iterator[str]:
    types, risks = result["types"], result["risks_by_model"]
    entities = f"{types.total():,} {'entity' if types.total() == 1 else 'entities'}"
    entities += f" and {counted(result['relations'], 'relation')}" * bool(result["relations"])
    yield f"Found {entities} in {counted(result['texts'], 'text')}, and wrote {listed(map(str, written))}."
    if risks is None:
        return
    yield (
        f"The register has {counted(risks[True], 'row')} from the model, and {risks[False]:,} that only the "
        "taxonomy matches." + " If those are real risks, label more like them." * bool(risks[False])
    )
    if types and not risks[True]:
        wanted = listed(each.name for each in taxonomy.with_role("risk"))
        yield printable(f"Risks have the type {wanted}; the model found {listed(types)}.")
