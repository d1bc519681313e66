"""What `predict` is given: documents, passages from `ingest`, or anything that `formats` reads."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..corpus.document import Document
from ..corpus.settings import DataSettings
from ..errors import InputError
from ..formats import source as files
from ..formats.json_values import json_values, looks_like_json
from ..formats.layout import looks_like_columns
from ..formats.passages import Source, source_of
from ..formats.reading import read_unlabelled
from .blocks import Options
from .kinds import find_files, matches, reader_of


class Placed(NamedTuple):
    """A text, with its source if it comes from a document."""

    document: Document
    source: Source | None


def names_documents(name: str, options: Options, data: DataSettings) -> bool:
    """Text and CSV files may be labelled, so they are documents only where nothing else could be meant."""
    paths = matches(name)
    if not paths or data != DataSettings():
        return False
    found = find_files([name])
    kinds = set(map(reader_of, found.files))
    if any(file.suffix.lower() == ".ann" for file in (*found.files, *found.skipped)):
        return False
    if kinds - {"text", "table", None} or (options.columns and "table" in kinds):
        return True
    is_prose_folder = kinds == {"text"} and not found.skipped and any(path.is_dir() for path in paths)
    return is_prose_folder and not any(map(_is_labelled, found.files))


def read_placed(name: str, data: DataSettings) -> list[Placed]:
    """JSON lines from `ingest`, or from `predict` itself, keep their sources."""
    sources = {place: source for path in matches(name) for place, source in _sources(path)}
    placed = []
    for document in read_unlabelled(name, data):
        source = sources.get((document.file, document.line))
        placed.append(Placed(replace(document, group=source.group) if source else document, source))
    return placed


def _sources(path: Path) -> Iterator[tuple[tuple[str | None, int | None], Source]]:
    # A pipe can be read only once.
    file = files.Source(str(path), files.read_file(path) if path.is_file() else b"")
    if b'"source"' in file.data and b"\0" not in file.data and looks_like_json(file):
        for line, item, record in json_values(file):
            if item is None and (source := source_of(record, file.name)):
                yield (file.name, line), source


def _is_labelled(path: Path) -> bool:
    # A file that cannot be read is listed later, with the others.
    with suppress(InputError):
        return looks_like_columns(files.Source(str(path), files.read_file(path)))
    return False
