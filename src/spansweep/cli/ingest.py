"""The command that turns documents and news into passages, and what `predict` shares with it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ..annotate.ingest.blocks import Failure, Options, failure_lines, printable
from ..annotate.ingest.files import require_extra
from ..errors import InputError
from ..wording import counted
from . import printing
from .options import Json

app = typer.Typer()

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME", help="The column to read. For CSV it may be repeated."),
]
OcrLanguage = Annotated[str, typer.Option(metavar="NAMES", help="The languages of scans, such as eng+fra.")]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", min=1, help="Processes that share the work. Default: one a core.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace an output that exists.")]

_SKIPPED_SHOWN = 5
_LOG_SECONDS = 15


def _day(help: str) -> typer.models.OptionInfo:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


@app.command()
def ingest(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="JSON lines, a passage a line.")
    ],
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Files and folders: PDF, scans, Word, HTML, text, CSV."),
    ] = None,
    columns: Columns = None,
    ocr_language: OcrLanguage = "eng",
    workers: WorkerCount = None,
    news: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TAXONOMY", help="Search the News API for the risks of this preset or YAML file."
        ),
    ] = None,
    query: Annotated[
        str | None, typer.Option(help="What articles must also match, such as Australia.")
    ] = None,
    language: Annotated[str, typer.Option(help="The language of articles.")] = "en",
    domains: Annotated[
        str | None, typer.Option(help="Only articles from these sites, with commas between.")
    ] = None,
    since: Annotated[datetime | None, _day("The first day of articles.")] = None,
    until: Annotated[datetime | None, _day("The last day of articles.")] = None,
    max_articles: Annotated[int, typer.Option(min=1, help="Stop after this many articles.")] = 2000,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn documents or news into passages to label."""
    if not paths and not news:
        raise InputError("name files or folders to read, or a taxonomy with --news")
    if not news and (query or domains or since or until):
        raise InputError(
            "--query, --domains, --since and --until choose articles, so they need --news TAXONOMY"
        )
    if since and until and since > until:
        raise InputError(f"--since {since:%Y-%m-%d} is after --until {until:%Y-%m-%d}")
    check_output(output, force=force)
    require_extra()
    from ..annotate.ingest.news import News, Search
    from ..annotate.ingest.reading import ingest as ingest_documents
    from ..annotate.labeling.taxonomy import load_taxonomy

    articles = None
    if news:
        if not (terms := load_taxonomy(news).terms("risk")):
            raise InputError(f"--news {' '.join(news)}: no type with `role: risk` has terms to search for")
        search = Search(
            terms=tuple(terms),
            also=query,
            language=language,
            domains=domains,
            since=since and since.date(),
            until=until and until.date(),
            max_articles=max_articles,
        )
        articles = News(search)
    options = Options(columns=tuple(columns or ()), ocr_language=ocr_language)
    with progress_bars() as progress:
        result = ingest_documents(
            paths or [], output, options, news=articles, workers=workers, progress=progress
        )
    if as_json:
        for line in left_out(result):
            printing.say(line)
    printing.Output(as_json).only(result, _ingested)


def check_output(path: Path, *, force: bool) -> None:
    """Before the work, which may take hours."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name a file to write")
    if path.exists() and not force:
        raise InputError(f"{path} exists; name a new file, or replace it with --force")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Callable[[int, int | None], None]]]:
    """On standard error: a bar for each thing that is counted, or in a log a line now and then."""
    from rich import progress

    console = printing.console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bars = progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )

    def counter(name: str) -> Callable[[int, int | None], None]:
        if not bars.disable:
            bars.start()
        task, said = bars.add_task(name, total=None), time.monotonic()
        began = False

        def update(done: int, total: int | None) -> None:
            nonlocal said, began
            bars.update(task, completed=done, total=total)
            if bars.disable and (time.monotonic() - said > _LOG_SECONDS or (began and done == total)):
                said, began = time.monotonic(), done != total
                printing.say(f"{done:,} {name}" if total is None else f"{done:,} of {total:,} {name}")

        return update

    try:
        yield counter
    finally:
        bars.live.stop()


def left_out(result: printing.Result) -> Iterator[str]:
    for line in failure_lines(Failure(**failure) for failure in result["failed"]):
        yield f"Not read: {line}"
    if skipped := result["skipped"]:
        names = printable(", ".join(skipped[:_SKIPPED_SHOWN])) + (", ..." if skipped[_SKIPPED_SHOWN:] else "")
        yield f"Skipped {counted(len(skipped), 'file')} of other kinds: {names}"


def _ingested(result: printing.Result) -> Iterator[str]:
    yield from left_out(result)
    if news := result.get("news"):
        yield (
            f"The News API gave {counted(news['articles'], 'article')} and "
            f"{counted(news['duplicates'], 'duplicate')} in {counted(news['requests'], 'request')}."
        )
        if capped := news["capped_queries"]:
            yield f"Your plan cut short {capped} of the queries; narrow them with --since and --until."
    yield (
        f"Wrote {counted(result['passages'], 'passage')} from {counted(result['documents'], 'document')} "
        f"to {result['path']}."
    )
