"""What `predict` is given: documents, passages from `ingest`, or anything that `formats` reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path, PurePath, PurePosixPath
from zipfile import ZipFile

from ..corpus.settings import DataSettings
from ..errors import InputError
from ..formats.columns.conll import looks_like_columns
from ..formats.reading import read_unlabelled
from ..formats.rows import InputText as InputText
from ..formats.rows import Row
from ..formats.sources.folders import LABEL_FILES, is_data
from ..formats.sources.inputs import Input, find_inputs
from ..formats.streaming import TextReader, local_size
from .ingest.blocks import Failure, Options, Progress, Tally, failure_lines
from .ingest.files import find_files, is_visible, markup_reason, matches, reader_of, require_extra, text_file

# The texts of these are fields, which may begin with anything.
_RECORD_SUFFIXES = (".json", ".jsonl", ".parquet", ".arrow", ".xlsx")
_PASSED_OVER = "lies beside the data and is no part of it; to read it, give it as an INPUT of its own"


class Inputs:
    """Texts in the order given, then documents. All are found at once, and read as they are needed."""

    def __init__(self, names: Sequence[str], options: Options, data: DataSettings) -> None:
        self._names, self._options, self._data = names, options, data
        documents = [name for name in names if names_documents(name, options, data)]
        if documents:
            require_extra()
        elif len(options.columns) > 1:
            raise InputError("several --column are for CSV files, and go with no data.KEY=VALUE")
        self.found = find_files(documents)
        self.tally = Tally()
        self._reader = TextReader(data, options.columns[0] if options.columns and not documents else None)
        self._files = [(name, find_inputs(name)) for name in names if name not in documents]
        self._sizes = [
            local_size(each) for _, inputs in self._files for each in inputs if not each.passed_over
        ]
        self._rows = 0

    def refuse_as_output(self, path: Path) -> None:
        named = chain(self.found.files, *map(matches, self._names))
        within = (Path(each.name) for _, inputs in self._files for each in inputs if not each.passed_over)
        if path.exists() and any(each.exists() and path.samefile(each) for each in chain(named, within)):
            raise InputError(f"{path} is one of the inputs; name another file to write")

    @property
    def expected_rows(self) -> int | None:
        """From the share of the files that has been read. Pipes and documents give no estimate."""
        if self.found.files or not all(self._sizes) or not self._reader.bytes_read:
            return None
        return round(self._rows * sum(self._sizes) / self._reader.bytes_read)

    def read(self, workers: int | None, progress: Callable[[str], Progress]) -> Iterator[Row]:
        for name, inputs in self._files:
            for row in self._without_markup(
                self._reader.read([each for each in inputs if not each.passed_over])
            ):
                self._rows += 1
                yield row
            self.tally.failed += (
                Failure(file=file, reason=_PASSED_OVER) for file in _passed_over(name, inputs)
            )
        if self.found.files:
            from .ingest.reading import read_files

            counter = progress("pages")
            for each in read_files(
                self.found.files, self._options, self.tally, workers=workers, progress=counter
            ):
                yield InputText(each.document(), each.source)
            if not self._rows:
                self.tally.require_passages()

    def _without_markup(self, rows: Iterable[Row]) -> Iterator[Row]:
        markup, has_texts = [], False
        for file, of_file in groupby(rows, key=lambda row: isinstance(row, InputText) and row.document.file):
            first, reason = [], None
            if file and not self._data.format and PurePath(file).suffix.lower() not in _RECORD_SUFFIXES:
                for row in of_file:
                    first.append(row)
                    if isinstance(row, InputText) and row.document.text.strip():
                        reason = None if row.columns else markup_reason(file, row.document.text)
                        break
            if reason:
                markup.append(Failure(file=str(file), reason=reason))
            else:
                has_texts = True
                yield from chain(first, of_file)  # noqa: B031
        if markup and not has_texts:
            raise InputError(next(failure_lines(markup)))
        self.tally.failed += markup


def names_documents(name: str, options: Options, data: DataSettings) -> bool:
    """Text and CSV files may be labelled, so they are documents only where nothing else could be meant."""
    paths = matches(name)
    if not paths or data != DataSettings():
        return False
    found = find_files([name])
    every = [*found.files, *found.skipped]
    kinds = set(map(reader_of, found.files))
    if any(file.suffix.lower() == ".ann" for file in every):
        return False
    if kinds - {"text", "delimited", None} or (options.columns and "delimited" in kinds):
        return True
    if not any(path.is_dir() for path in paths):
        return False
    texts = [file for file in found.files if reader_of(file) == "text"]
    # A README beside records does not make a folder one of documents.
    has_prose = any(is_data(PurePosixPath(f"{file.stem}.txt")) for file in texts)
    return (has_prose or 0 < len(texts) == len(every)) and not any(map(_is_labelled, every))


def _passed_over(name: str, inputs: list[Input]) -> list[str]:
    """The files under this name that `formats` does not take for data."""
    names = [each.name for each in inputs if each.passed_over]
    if matches(name) and name != "-":
        found = find_files([name])
        names += [each for file in (*found.files, *found.skipped) for each in _members(file, inputs)]
    read = {
        Path(file.name) for each in inputs if not each.passed_over for file in (each, each.companion or each)
    }
    if any(each.label_names for each in inputs):
        read |= {Path(file) for file in names if Path(file).name in LABEL_FILES}
    return sorted({file for file in names if Path(file) not in read})


def _members(file: Path, inputs: list[Input]) -> list[str]:
    """The file itself, or the files in it if it was opened as an archive."""
    if file.suffix.lower() != ".zip" or not any(file in Path(each.name).parents for each in inputs):
        return [str(file)]
    with ZipFile(file) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [f"{file}/{name}" for name in names if all(map(is_visible, name.split("/")))]


def _is_labelled(path: Path) -> bool:
    if not path.is_file():
        return False
    # A file that cannot be read is listed later, with the others.
    with suppress(InputError):
        # Columns count even if their tags are malformed, or all O.
        if looks_like_columns(text_file(path)):
            return True
    with suppress(InputError):
        return any(document.entities for document in read_unlabelled(path))
    return False
