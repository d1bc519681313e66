"""Map a function over a corpus with Ray Data, in the Ray job that this process is."""

import io
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import batched
from typing import Any

import pyarrow  # type: ignore[import-untyped]
import ray
import ray.data
from ray.data.datasource import BlockBasedFileDatasink
from ray.data.exceptions import SystemException
from ray.exceptions import GetTimeoutError, RayError
from ray.util.queue import Queue

from ..errors import InputError, RunError, first_line
from .ray_internals import init_ray
from .settings import WORKER_ENVIRONMENT, ClusterSettings

# A block is the work that goes to one actor. At Ray's 128 MB, a million sentences would stay on one core.
_BLOCK_BYTES = 2**21
_BATCH_ROWS = 1000
_FILE_ROWS = 100_000

# Takes an Arrow table, and gives the table to write and a report for the driver.
Mapper = Callable[[Any], tuple[Any, Any]]


def map_files(
    filesystem: Any,
    files: Sequence[str],
    folder: str,
    load: Callable[[], Mapper],
    settings: ClusterSettings,
    on_report: Callable[[Any], None],
    *,
    reads_lines: bool,
    writes_lines: bool,
) -> None:
    """Each actor calls `load` once. Files are Parquet, or else lines.

    Lines are read as the columns `file`, `number` and `line`, and written from `line`, which holds bytes.
    """
    with _joined(settings), _reports(on_report) as reports:
        if reads_lines:
            names = ray.data.from_items([{"file": file} for file in files], override_num_blocks=len(files))
            # Ray's read_text holds a whole file, and also breaks lines at characters that JSON may hold.
            lines = names.map_batches(partial(_lines, filesystem), batch_size=1, batch_format="pyarrow")
            dataset = lines.repartition(target_num_rows_per_block=10 * _BATCH_ROWS)
        else:
            dataset = ray.data.read_parquet(list(files), filesystem=filesystem, file_extensions=None)
        limits = [limit for limit in (settings.workers, settings.gpus) if limit]
        mapped = dataset.map_batches(
            _Actor,
            fn_constructor_args=(load, reports),
            batch_size=_BATCH_ROWS,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(limits, default=None)),
            num_cpus=1,
            num_gpus=1 if settings.gpus else 0,
        )
        # A node that does not share the folder must fail, and not make one of its own.
        options = {"filesystem": filesystem, "try_create_dir": False, "min_rows_per_file": _FILE_ROWS}
        if writes_lines:
            mapped.write_datasink(_LinesSink(folder, file_format="jsonl", **options))
        else:
            mapped.write_parquet(folder, **options)


@contextmanager
def _joined(settings: ClusterSettings) -> Iterator[None]:
    with ExitStack() as stack:
        init_ray(address="auto", runtime_env={"env_vars": WORKER_ENVIRONMENT})
        stack.callback(ray.shutdown)
        context = ray.data.DataContext.get_current()
        context.target_max_block_size = _BLOCK_BYTES
        context.enable_progress_bars = False
        context.wait_for_min_actors_s = max(1, round(60 * settings.wait_minutes))
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        try:
            yield
        except GetTimeoutError:
            raise RunError(
                f"no node took the work within cluster.wait_minutes={settings.wait_minutes:g}"
            ) from None
        except (RayError, SystemException) as error:
            raise _explained(getattr(error, "cause", error)) from error


def _explained(error: Exception) -> Exception:
    if isinstance(error, InputError | RunError):
        return error
    return RunError(f"Ray Data failed with {type(error).__name__}: {first_line(error)}")


@contextmanager
def _reports(on_report: Callable[[Any], None]) -> Iterator[Queue]:
    """The driver blocks until all is written, so a thread passes on what the actors report meanwhile."""
    # On the driver's node, which the autoscaler does not take away.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    queue = Queue(actor_options={"num_cpus": 0, "label_selector": here})

    errors: list[Exception] = []

    def pass_on() -> None:
        while (report := queue.get()) is not None:
            (errors.append if isinstance(report, Exception) else on_report)(report)

    thread = threading.Thread(target=pass_on, daemon=True)
    thread.start()
    try:
        yield queue
    finally:
        queue.put(None)
        thread.join()
        if errors:
            raise errors[0]


def _lines(filesystem: Any, names: Any) -> Iterator[Any]:
    for name in names["file"].to_pylist():
        with io.BufferedReader(filesystem.open_input_stream(name), _BLOCK_BYTES) as file:
            for batch in batched(enumerate(file, 1), _BATCH_ROWS, strict=False):
                numbers, lines = zip(*batch, strict=True)
                yield pyarrow.table({"file": [name] * len(batch), "number": numbers, "line": lines})


class _Actor:
    def __init__(self, load: Callable[[], Mapper], reports: Queue) -> None:
        self._load, self._reports = load, reports
        self._map: Mapper | None = None

    def __call__(self, table: Any) -> Any:
        try:
            self._map = self._map or self._load()
            table, report = self._map(table)
        except Exception as error:
            # Ray would tell the driver only that a function had failed.
            self._reports.put(_explained(error))
            raise
        self._reports.put(report)
        return table


class _LinesSink(BlockBasedFileDatasink):
    def write_block_to_file(self, block: Any, file: Any) -> None:
        for batch in block.to_arrow().to_batches(_BATCH_ROWS):
            file.write(b"".join(batch["line"].to_pylist()))
