"""The command that runs a model over texts and documents."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..annotate.ingest.blocks import Options, printable
from ..errors import InputError
from ..wording import counted, listed
from . import printing
from .files import data_settings
from .ingest import Columns, Force, OcrLanguage, WorkerCount, check_output, left_out, progress_bars
from .options import find_store

if TYPE_CHECKING:
    from ..annotate.labeling.taxonomy import Taxonomy

app = typer.Typer()

_OVERRIDE = re.compile(r"[+~]?[\w.]+=")


@app.command()
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="NAME, models:/NAME@champion, or a checkpoint folder.")
    ],
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT... [data.KEY=VALUE]...",
            help="Documents, folders, passages, a text a line, labelled files, or - for standard input.",
        ),
    ],
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .jsonl, a .csv of entities or an .html page. May be repeated.",
        ),
    ] = None,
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
    from ..annotate.inputs import Inputs, predict_inputs
    from ..annotate.outputs import OUTPUT_SUFFIXES, REGISTER_SUFFIXES, print_predictions, write_predictions

    outputs, registers = outputs or [], registers or []
    written = [*outputs, *registers]
    _check_suffixes("--output", outputs, OUTPUT_SUFFIXES)
    _check_suffixes("--register", registers, REGISTER_SUFFIXES)
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("--output and --register name the same file twice")
    for path in written:
        check_output(path, force=force)
    taxonomy = _taxonomy(taxonomies, needed=bool(registers))
    overrides = [each for each in arguments if _OVERRIDE.match(each) and not Path(each).exists()]
    if not (names := [each for each in arguments if each not in overrides]):
        raise InputError("name an INPUT: a file, a folder, or - for standard input")
    options = Options(columns=tuple(columns or ()), ocr_language=ocr_language)
    inputs = Inputs(names, options, data_settings(overrides))
    for path in written:
        inputs.refuse_as_output(path)

    def unread() -> Iterator[str]:
        failed = [failure.to_json() for failure in inputs.tally.failed]
        return left_out({"failed": failed, "skipped": list(map(str, inputs.found.skipped))})

    with progress_bars() as progress:
        predictions = predict_inputs(find_store(), model, inputs.read(workers, progress))
        if written:
            result = write_predictions(
                predictions, outputs, registers, taxonomy, model=model, left_out=unread
            )
        else:
            print_predictions(predictions)
    for line in unread():
        printing.say(line)
    for line in _predicted(result, written, taxonomy) if written else ():
        printing.say(line)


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
