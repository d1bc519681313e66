"""`predict` on a Ray cluster: a job whose nodes read the corpus, and write a folder of parts, themselves."""

import logging
import os
import shlex
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow  # type: ignore[import-untyped]
from pyarrow import fs
from pydantic import TypeAdapter

from ..cluster.jobs import Jobs, Unreachable
from ..cluster.settings import ClusterSettings
from ..errors import InputError, RunError, first_line
from ..formats import predictions
from ..formats.predictions import KeptColumns
from ..formats.rows import InputText, Row, json_line, record_text
from ..formats.sources.source import SourceFile
from ..process import quiet_libraries
from ..tracking.location import Location
from ..tracking.server import node_environment
from ..wording import counted
from .batch import check_request, in_this_process, predict_chunk
from .predict import ModelName

_S3 = "s3://"
_LINES = (".jsonl", ".jsonl.gz")
# As Spark and Hadoop mark a folder that is complete.
_COMPLETE = "_SUCCESS"
# How the job's own lines begin, among Ray's, and how `spansweep` begins the message that it ends with.
_SAID, _FAILURE = "predict: ", "spansweep: "
_PROGRESS_SECONDS = 15
_UNREACHABLE_SECONDS = 600

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PredictJob:
    """`inputs` and `output` are all on S3, or all on a file system that the nodes share."""

    model: str
    inputs: tuple[str, ...]
    output: str
    keep: KeptColumns
    column: str | None
    params: dict[str, Any] | None
    cluster: ClusterSettings


def submit(location: Location, job: PredictJob) -> None:
    """Follows the job to its end, and stops it if this is interrupted."""
    job = replace(job, inputs=tuple(map(_absolute, job.inputs)), output=_absolute(job.output))
    filesystem, _, _ = _checked(job)
    assert job.cluster.address
    jobs, job_id = Jobs(job.cluster.address), f"predict-{uuid.uuid4().hex}"
    # Every node must load one version, even if the alias moves meanwhile.
    version = ModelName(location, job.model).resolve()
    needed = job.output if job.output.startswith(_S3) else version.source
    environment = node_environment(location, needed)
    environment["MLFLOW_TRACKING_URI"] = job.cluster.tracking_uri or location.uri
    described = TypeAdapter(PredictJob).dump_json(replace(job, model=version.uri)).decode()
    _log.info("Predicting with %s in the Ray job %s.", version.uri, job_id)
    try:
        jobs.submit(job_id, f"exec python -m spansweep predict-job {shlex.quote(described)}", environment)
        _follow(jobs, job_id)
    except KeyboardInterrupt:
        jobs.stop(job_id)
        raise
    if filesystem.get_file_info(f"{_path(job.output)}/{_COMPLETE}").type == fs.FileType.NotFound:
        raise RunError(
            f"the cluster's {job.output} is not this machine's; use S3, or a folder that they share"
        )


def drive(location: Location, described: str) -> None:
    """What the Ray job runs."""
    from ..cluster.data import map_files

    job = TypeAdapter(PredictJob).validate_json(described)
    filesystem, files, reads_lines = _checked(job)
    folder, progress = _path(job.output), _Progress()
    if not job.output.startswith(_S3):
        filesystem.create_dir(folder)
    map_files(
        filesystem,
        files,
        folder,
        partial(_Mapper, location, job, reads_lines),
        job.cluster,
        progress.add,
        reads_lines=reads_lines,
        writes_lines=_writes_lines(job),
    )
    if progress.bad and not progress.texts:
        raise InputError("no row could be read")
    filesystem.open_output_stream(f"{folder}/{_COMPLETE}").close()
    left_out = f", and left out {counted(progress.bad, 'row')}" * bool(progress.bad)
    _say(f"Wrote {counted(progress.texts, 'text')} to {job.output}{left_out}.")


class _Progress:
    def __init__(self) -> None:
        self.texts, self.bad, self._said = 0, 0, time.monotonic()

    def add(self, report: tuple[int, list[str]]) -> None:
        texts, errors = report
        self.texts, self.bad = self.texts + texts, self.bad + len(errors)
        for error in errors:
            _say(f"Not read: {error}")
        if time.monotonic() - self._said > _PROGRESS_SECONDS:
            self._said = time.monotonic()
            _say(counted(self.texts, "text"))


class _Mapper:
    """Lives as long as its actor."""

    def __init__(self, location: Location, job: PredictJob, reads_lines: bool) -> None:
        self._job, self._reads_lines, self._stack = job, reads_lines, ExitStack()
        self._stack.enter_context(quiet_libraries())
        folder = self._stack.enter_context(ModelName(location, job.model).resolve().folder())
        self._call, self._is_first = in_this_process(folder), True

    def __call__(self, table: Any) -> tuple[Any, tuple[int, list[str]]]:
        job = self._job
        rows = self._lines(table) if self._reads_lines else self._records(table)
        if self._is_first and (texts := [row for row in rows if isinstance(row, InputText)]):
            job.keep.check(texts)
            self._call(check_request, (job.model, [text.document for text in texts], job.params))
            self._is_first = False
        rows = predict_chunk(self._call, job.keep, job.params, rows)
        texts = [row for row in rows if isinstance(row, InputText)]
        report = len(texts), [str(row) for row in rows if isinstance(row, InputError)]
        if _writes_lines(job):
            lines = pyarrow.array(map(predictions.json_line, texts), pyarrow.binary())
            return pyarrow.table({"line": lines}), report
        types = job.keep.types({field.name: field.type for field in table.schema})
        if job.column in (None, "text"):
            types.pop("input_text", None)
        schema = predictions.parquet_schema(types, reviewed=job.params is not None)
        return pyarrow.Table.from_pylist([text.columns for text in texts], schema), report

    def _lines(self, table: Any) -> list[Row]:
        rows: list[Row] = []
        for each in table.to_pylist():
            if each["line"].strip():
                source = SourceFile(each["file"], b"")
                read = json_line(source, each["number"], each["line"].decode(errors="surrogateescape"))
                rows.append(
                    read if isinstance(read, InputError) else record_text(source, read, self._job.column)
                )
        return rows

    def _records(self, table: Any) -> list[Row]:
        """Ray does not say where in which file a row was, so a bad one is known by its id."""
        source = _Unplaced("a row", b"")
        return [record_text(source, (0, None, record), self._job.column) for record in table.to_pylist()]


class _Unplaced(SourceFile):
    def error(self, line: int, cause: str, item: int | None = None) -> InputError:
        return InputError(f"{self.name}: {cause}")


def _checked(job: PredictJob) -> tuple[Any, list[str], bool]:
    """The file system, the files to read, and whether they are JSON lines."""
    if len({name.startswith(_S3) for name in (*job.inputs, job.output)}) > 1:
        raise InputError("on a cluster, the inputs and --output must all be on S3, or all in shared folders")
    filesystem = _s3() if job.output.startswith(_S3) else fs.LocalFileSystem()
    try:
        files = [file for name in job.inputs for file in _files(filesystem, name)]
        kind = filesystem.get_file_info(_path(job.output)).type
        is_taken = kind == fs.FileType.File or (
            kind == fs.FileType.Directory and filesystem.get_file_info(fs.FileSelector(_path(job.output)))
        )
    except OSError as error:
        raise InputError(f"cannot list the inputs or --output: {first_line(error)}") from error
    if is_taken:
        raise InputError(f"{job.output} exists; on a cluster, --output names a new or empty folder")
    kinds = {file.lower().endswith(_LINES) for file in files}
    if len(kinds) > 1:
        raise InputError("on a cluster, the inputs must be all Parquet or all JSON lines")
    if kinds == {True} and not _writes_lines(job):
        raise InputError(
            "on a cluster, JSON lines give JSON lines, since they have no schema; use NAME.jsonl"
        )
    return filesystem, files, kinds.pop()


def _files(filesystem: Any, name: str) -> list[str]:
    found = [filesystem.get_file_info(root := _path(name))]
    if found[0].type == fs.FileType.NotFound:
        raise InputError(f"{name}: no such file or folder")
    if not found[0].is_file:
        found = [
            each
            for each in filesystem.get_file_info(fs.FileSelector(root, recursive=True))
            # Other tools keep their unfinished parts under such names.
            if not any(
                part.startswith((".", "_")) for part in PurePosixPath(each.path).relative_to(root).parts
            )
        ]
    files = sorted(
        each.path for each in found if each.is_file and each.path.lower().endswith((".parquet", *_LINES))
    )
    if not files:
        raise InputError(
            f"{name}: on a cluster, predict reads files that end in .parquet, .jsonl or .jsonl.gz"
        )
    return files


def _s3() -> Any:
    """From an s3:// address alone, Arrow would ask Amazon for the region of a bucket that is elsewhere."""
    return fs.S3FileSystem(
        endpoint_override=os.environ.get("AWS_ENDPOINT_URL"),
        region=os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION"),
    )


def _absolute(name: str) -> str:
    return name.rstrip("/") if name.startswith(_S3) else str(Path(name).expanduser().absolute())


def _path(name: str) -> str:
    return name.removeprefix(_S3)


def _writes_lines(job: PredictJob) -> bool:
    return job.output.lower().endswith(".jsonl")


def _say(line: str) -> None:
    _log.info("%s%s", _SAID, line if line.isprintable() else repr(line)[1:-1])


def _follow(jobs: Jobs, job_id: str) -> None:
    shown, answered = 0, time.monotonic()
    while True:
        try:
            state, lines = jobs.job(job_id), jobs.log(job_id).split("\n")[:-1]
        except Unreachable as error:
            if time.monotonic() - answered > _UNREACHABLE_SECONDS:
                raise RunError(f"{error}. The job {job_id} may still be running") from error
        else:
            for line in lines[shown:]:
                if line.startswith(_SAID):
                    _log.info("%s", line.removeprefix(_SAID))
            shown, answered = max(shown, len(lines)), time.monotonic()
            if state.status == "SUCCEEDED":
                return
            if state.has_ended:
                said = [line.removeprefix(_FAILURE) for line in lines if line.startswith(_FAILURE)]
                cause = (said or state.message.strip().splitlines() or [state.status])[-1]
                raise (InputError if state.exit_code == 2 else RunError)(f"on the cluster: {cause}")
        time.sleep(1)
