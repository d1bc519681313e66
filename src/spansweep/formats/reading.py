"""Reading files whose format is told from their content, since names such as .txt tell nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..corpus.document import Document
from ..corpus.settings import DataSettings, as_list
from ..errors import InputError, suggestion
from ..wording import agreeing
from . import docbin, semeval
from .brat import parse_brat
from .columns.conll import is_comment, looks_like_columns, parse_columns
from .exports import SUPERSEDED, latest_and_superseded, one_copy_each
from .offsets import trim
from .pubtator import looks_like_pubtator, parse_pubtator
from .records.detecting import SHAPES, Records, read_records, unlabelled_records
from .records.json_values import json_values, looks_like_json
from .sources.inputs import STANDARD_INPUT, Input, Names, find_inputs, read_label_file
from .sources.source import Hints, Note, SourceFile, read_file
from .tables import arrow, xlsx
from .tables.delimited import find_table, has_quoted_tabs
from .tables.table import DataTable
from .webanno import looks_like_webanno, parse_webanno

SEMEVAL, ANSWERS = "semeval", "semeval-answers"
FORMATS = (
    "conll",
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "arrow",
    "brat",
    "webanno",
    "pubtator",
    "json",
    "jsonl",
    "text",
    SEMEVAL,
    *SHAPES,
)
MAX_ROW_CHARACTERS = 2_000_000
_PASSED_OVER = Note("passed_over", "file[|s] or sheet[|s] beside the data that [was|were] not read")
_CUT = Note("cut_into_sentences", "file[|s] that mark[s|] no sentences, cut into sentences or pieces")
# With this many texts, a file with no sentences is taken for one document among others.
_ENOUGH_TEXTS = 10


@dataclass(kw_only=True)
class Labelled:
    """What some files hold. Each note comes with its place, as a document with no text."""

    documents: list[Document] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    notes: list[tuple[Note, Document]] = field(default_factory=list)
    # As `SourceFile.pieces`.
    pieces: dict[str | None, list[Document]] = field(default_factory=dict)

    def require_texts(self, name: str) -> None:
        if not self.documents:
            cause = f", only {agreeing(self.notes[0][0].message, 2)}" if self.notes else ""
            raise InputError(f"{name}: holds no labelled texts{cause}")

    def cut_long_texts(self) -> None:
        if self.pieces and len(self.documents) < _ENOUGH_TEXTS:
            self.notes += [(_CUT, Document("", line=1, file=name)) for name in self.pieces]
            self.documents = [piece for d in self.documents for piece in self.pieces.get(d.file, [d])]


def read_documents(names: Names, data: DataSettings | None = None) -> list[Document]:
    """The documents of a labelled file, or of whatever else `find_inputs` takes."""
    return read_inputs(find_inputs(names), data or DataSettings()).documents


def read_inputs(inputs: Sequence[Input], data: DataSettings, *, compared: bool = False) -> Labelled:
    """Files that are `compared` with others keep long texts whole, and may be SemEval's answers alone."""
    read = _read_each(inputs, data, partial(_documents, answers=compared))
    read.require_texts(inputs[0].name)
    if not compared:
        read.cut_long_texts()
    return read


def read_objects(data: object, name: str, settings: DataSettings) -> Labelled:
    """Read a DataFrame, a Hugging Face `Dataset`, or a list of dictionaries or `Document`s, like a file.

    `name` stands for the file's name, and a row's position, counted from 1, for its line.
    """
    # This imports pandas, which is too slow for a command that reads only files.
    from .sources.memory import as_json, rows_of

    rows, label_names = rows_of(data, name)
    if not rows:
        raise InputError(f"{name}: holds no rows")
    if any(isinstance(row, Document) for row in rows):
        # The other settings settle doubts, and a Document leaves none.
        settings = DataSettings(format="spansweep", trim=settings.trim)

    def parse(source: SourceFile) -> tuple[str, list[Document]]:
        source = replace(source, in_memory=True)
        records = [(number, None, as_json(row, number, source)) for number, row in enumerate(rows, 1)]
        return _rows_or_records(source, records.__iter__)

    read = _read_each([Input(name=name, load=bytes, label_names=label_names)], settings, parse)
    read.require_texts(name)
    read.cut_long_texts()
    return read


def read_unlabelled(names: Names, data: DataSettings | None = None) -> Iterable[Document]:
    """A model's input: each line as typed, or a file's texts with their entities, pairs and groups.

    Relations are left out, so that no model can pass on the file's own.
    """
    inputs = [each for each in find_inputs(names) if not each.passed_over]
    return unlabelled_documents(inputs, data or DataSettings())


def unlabelled_documents(inputs: Sequence[Input], data: DataSettings) -> list[Document]:
    read = _read_each(inputs, data, lambda source: ("text", _unlabelled(source)))
    read.cut_long_texts()
    return [replace(document, relations=()) for document in read.documents]


def _read_each(
    inputs: Sequence[Input], data: DataSettings, parse: Callable[[SourceFile], tuple[str, list[Document]]]
) -> Labelled:
    hints = hints_of(data)
    read, edits, copies = Labelled(), {}, {}
    for index, each in enumerate(inputs):
        source = None if each.passed_over else each.open(hints)
        # doccano writes an empty file for a member who approved nothing.
        if source is None or (len(inputs) > 1 and source.suffix == ".jsonl" and not source.data):
            read.notes.append((_PASSED_OVER, Document("", line=1, file=each.name)))
            continue
        name, documents = parse(source)
        read.documents += _finished(documents, index if len(inputs) > 1 else None, data.trim)
        read.pieces |= {file: list(_finished(own, None, data.trim)) for file, own in source.pieces.items()}
        read.formats += [] if name in read.formats else [name]
        edits[source.name] = source.edits
        copies.update(source.copies)
        read.notes += source.notes
    read.documents, older = latest_and_superseded(read.documents, edits)
    read.documents, others = one_copy_each(read.documents, copies)
    left_out = [(SUPERSEDED, document) for document in older] + others
    read.notes += [(note, replace(document, text="")) for note, document in left_out]
    return read


def _finished(documents: list[Document], file_number: int | None, trim: bool) -> Iterable[Document]:
    if file_number is not None:
        # Each file numbers its articles from the start.
        documents = [
            d if d.group is None else replace(d, group=f"{file_number}/{d.group}") for d in documents
        ]
    return map(trimmed, documents) if trim else documents


def hints_of(data: DataSettings) -> Hints:
    name = data.format and data.format.lower().replace("_", "-")
    if name and name not in FORMATS:
        raise InputError(f"data.format={data.format} is unknown; {suggestion(name, FORMATS)}")
    labels = as_list(data.labels)
    if len(labels) == 1:
        labels = read_label_file(SourceFile(labels[0], read_file(Path(labels[0]).expanduser())))
    return Hints(
        format=name,
        labels=tuple(labels),
        columns=tuple(as_list(data.columns)),
        offsets=data.offsets,
        encoding=data.encoding or "utf-8",
    )


def container_of(source: SourceFile, *, labelled: bool) -> str | None:
    """How the file is laid out; None for lines that may be columns, a table or prose."""
    named = source.hints.format
    if source.data.startswith(xlsx.MAGIC):
        return "xlsx"
    if kind := arrow.kind_of(source):
        return kind
    if docbin.is_docbin(source):
        return "docbin"
    if named in ("xlsx", "parquet", "arrow", "brat") or (not named and source.suffix == ".ann"):
        return named or "brat"
    if not source.head and source.name != STANDARD_INPUT:
        raise InputError(f"{source.name}: the file is empty")
    if named in ("json", "jsonl") or (named in (None, *SHAPES) and looks_like_json(source)):
        return "json"
    if named in ("text", "webanno", "pubtator"):
        return named
    if not named and looks_like_webanno(source):
        return "webanno"
    if not named and looks_like_pubtator(source):
        return "pubtator"
    if named in (None, SEMEVAL):
        if semeval.looks_like_sentences(source):
            return SEMEVAL
        if semeval.looks_like_answers(source):
            return ANSWERS
    # Looking for columns in a whole book on one line would take minutes.
    if line := next((number for number, text in source.head if len(text) > MAX_ROW_CHARACTERS), None):
        if not named and not labelled:
            return "text"
        raise source.error(line, f"longer than the limit of {MAX_ROW_CHARACTERS:,} characters for a row")
    return named if named in ("conll", SEMEVAL) else None


def _table(source: SourceFile) -> tuple[str, DataTable] | None:
    """The file as a table, unless the reader of columns, which knows comments and articles, suits it."""
    named = source.hints.format
    found = find_table(source, required=named is not None)
    if found is None or named or found[0] == "csv" or found[1].has_sentence_rows or has_quoted_tabs(source):
        return found
    commented = any(is_comment(line, "\t") for _, line in source.head)
    headed = found[1].has_named_header or (found[1].has_header and not source.head[0][1].startswith("#"))
    return found if headed and not commented else None


def _documents(source: SourceFile, *, answers: bool = False) -> tuple[str, list[Document]]:
    match container := container_of(source, labelled=True):
        case "json":
            return read_records(source, partial(json_values, source))
        case "parquet" | "arrow":
            return container, _rows_or_records(*arrow.open_arrow(source, container))[1]
        case "xlsx":
            return container, _workbook(source)
        case "brat":
            return container, parse_brat(source)
        case "docbin":
            return "spacy", docbin.parse_docbin(source)
        case "webanno":
            return container, parse_webanno(source)
        case "pubtator":
            return container, parse_pubtator(source)
        case "semeval":
            return container, semeval.parse_sentences(source)
        case "semeval-answers":
            if not answers:
                raise source.error(
                    source.head[0][0],
                    "holds SemEval's answers without their sentences, which only score and "
                    "analyze can use; give the file with the sentences, such as TRAIN_FILE.TXT",
                )
            return container, semeval.parse_answers(source)
        case "text":
            raise InputError(f"{source.name}: data.format=text is for texts with no labels")
        case None if found := _table(source) or (
            source.suffix == ".csv" and not looks_like_columns(source) and find_table(source, required=True)
        ):
            return found[0], found[1].documents()
    # The column reader either reads a doubtful file or says what it lacks.
    return "conll", parse_columns(source)


def _rows_or_records(source: SourceFile, records: Records) -> tuple[str, list[Document]]:
    if rows := arrow.plain_rows(source, records):
        return "table", DataTable(source, rows).documents()
    return read_records(source, records)


def _workbook(source: SourceFile) -> list[Document]:
    sheets = xlsx.sheets(source)
    labelled = [table for _, table in sheets if table.has_tags] or [sheets[0][1]]
    documents = []
    for sheet, table in sheets:
        if table in labelled:
            documents += table.documents()
            source.notes.extend(sheet.notes)
        else:
            replace(source, name=sheet.name).note(_PASSED_OVER, 1)
    return documents


def _unlabelled(source: SourceFile) -> list[Document]:
    container = container_of(source, labelled=False)
    if container == SEMEVAL:
        return semeval.parse_sentences(source, labelled=False)
    if container == "docbin":
        return docbin.parse_docbin(source, labelled=False)
    tables = []
    if container == "json":
        return unlabelled_records(source, partial(json_values, source))
    if container in ("parquet", "arrow"):
        source, records = arrow.open_arrow(source, container)
        if not ((rows := arrow.plain_rows(source, records)) and DataTable(source, rows).has_tags):
            return unlabelled_records(source, records)
    if container == "xlsx":
        tables = [table for _, table in xlsx.sheets(source)]
    elif container is None and (source.suffix in (".csv", ".tsv") or source.hints.format):
        tables = [found[1]] if (found := find_table(source, required=True)) else []
    if tables and not any(table.has_tags for table in tables) and (texts := tables[0].texts()) is not None:
        return [Document(text, file=source.name) for text in texts]
    if container == "text" or (container is None and not is_labelled(source)):
        return [Document(line.removesuffix("\n"), line=n, file=source.name) for n, line in source.lines()]
    return _documents(source)[1]


def is_labelled(source: SourceFile) -> bool:
    """Whether lines that might be prose have tags, well formed or not."""
    if replace(source.hints, encoding=None) != Hints() or looks_like_columns(source):
        return True
    found = find_table(source, required=False)
    return found is not None and (found[1].has_named_header or found[1].has_sentence_rows)


def trimmed(document: Document) -> Document:
    return replace(document, entities=tuple(trim(entity, document.text) for entity in document.entities))
