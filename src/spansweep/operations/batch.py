"""Run a model over any number of texts on this machine's cores, in order and in flat memory."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

import psutil

from ..corpus.document import Document, Entity, Relation
from ..errors import InputError, RunError
from ..formats.predictions import KeptColumns
from ..formats.rows import InputText, Row, place
from .model_process import SAMPLE, ModelProcess, ProcessEnded, answer_each
from .predict import Answer, LoadedService, ModelVersion, Params

# A chunk is enough to sort into full batches, and little enough that progress shows.
_CHUNK_CHARACTERS, _CHUNK_ROWS = 100_000, 1000
# Neighbours in a group are each other's context, so a chunk grows up to this size to keep them together.
_GROUP_CHARACTERS = 800_000
# A worker takes seconds to start, so a small input is left to this process's threads.
_CHUNKS_A_WORKER = 2
# What a worker needs in the middle of a chunk, as a multiple of what it holds after loading.
_MEMORY_FACTOR = 1.5

Items = Sequence[dict[str, Any]]
Outcomes = list[Answer | InputError]
# Runs `function(service, argument)` wherever the model is.
Call = Callable[[Callable[[LoadedService, Any], Any], Any], Any]


def predict_rows(
    version: ModelVersion, rows: Iterable[Row], keep: KeptColumns, params: Params, workers: int | None
) -> Generator[Row]:
    """Each text with its labels, and with its output as its columns. A row that fails gives its error."""
    chunks = _chunks(rows)
    most = workers or os.process_cpu_count() or 1
    first = list(islice(chunks, _CHUNKS_A_WORKER * most))
    texts = [row for chunk in first[:1] for row in chunk if isinstance(row, InputText)]
    if texts:
        keep.check(texts)
    with ExitStack() as stack:
        folder = stack.enter_context(version.folder())
        pool = None
        if (count := min(most, len(first) // _CHUNKS_A_WORKER)) > 1:
            pool = stack.enter_context(_Workers(folder, count, is_fixed=workers is not None))
        call = pool.call if pool else in_this_process(folder)
        call(check_request, (version.uri, [text.document for text in texts], params))
        predict, chunks = partial(predict_chunk, call, keep, params), chain(first, chunks)
        for chunk in pool.map(predict, chunks) if pool else map(predict, chunks):
            yield from chunk


def in_this_process(folder: Path) -> Call:
    service = LoadedService(folder)
    return lambda function, argument: function(service, argument)


def check_request(service: LoadedService, request: tuple[str, Sequence[Document], Params]) -> None:
    """Refuse once what would be wrong with every row."""
    model, first, params = request
    if service.entities_given and first and not any(document.entities for document in first):
        raise InputError(
            f"{model} finds the relations between given entities, and the input gives none; "
            'use a labelled file or JSON lines with "text" and "entities", or a model of task=joint'
        )
    service([SAMPLE], params)


def predict_chunk(call: Call, keep: KeptColumns, params: Params, rows: Sequence[Row]) -> list[Row]:
    documents = (row.document for row in rows if isinstance(row, InputText))
    items = [replace(each, relations=()).to_json() | {"group": each.group} for each in documents]
    outcomes = iter(call(_answer_items, (items, params)))
    return [_predicted(row, next(outcomes), keep) if isinstance(row, InputText) else row for row in rows]


def _answer_items(service: LoadedService, request: tuple[Items, Params]) -> Outcomes:
    items, params = request
    outcomes = answer_each(partial(service, params=params), items, InputError)
    good = [item for item, each in zip(items, outcomes, strict=True) if not isinstance(each, InputError)]
    if len(good) == len(items):
        return outcomes
    # The search for a bad row has parted texts from their context.
    again = iter(service(good, params))
    return [each if isinstance(each, InputError) else next(again) for each in outcomes]


def _predicted(text: InputText, answer: Answer | InputError, keep: KeptColumns) -> Row:
    if isinstance(answer, InputError):
        return InputError(f"{place(text)}: {str(answer).replace('text 1 ', 'the text ', 1)}")
    document = replace(
        text.document,
        entities=tuple(Entity(e["start"], e["end"], e["type"], e.get("score")) for e in answer["entities"]),
        relations=tuple(
            Relation(r["head"], r["tail"], r["type"], r.get("score")) for r in answer["relations"]
        ),
        pairs=None,
    )
    return keep.row(text, answer)._replace(document=document)


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size, group = 0, None
    for row in rows:
        document = row.document if isinstance(row, InputText) else Document("", group=group)
        goes_on = document.group is not None and document.group == group
        is_full = size >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_ROWS
        if size >= _GROUP_CHARACTERS or (is_full and not goes_on):
            yield chunk
            chunk, size = [], 0
        chunk.append(row)
        size, group = size + len(document.text) + 1, document.group
    if chunk:
        yield chunk


class _Workers:
    """Unless their number `is_fixed`, no more start than fit in memory, and one alone uses a GPU."""

    def __init__(self, folder: Path, count: int, *, is_fixed: bool) -> None:
        self._folder, self._count, self._is_fixed = folder, count, is_fixed
        self._idle: SimpleQueue[ModelProcess] = SimpleQueue()

    def __enter__(self) -> Self:
        start = partial(ModelProcess, self._folder, threads=(os.process_cpu_count() or 1) // self._count or 1)
        with ExitStack() as stack:
            self._threads = ThreadPoolExecutor(self._count)
            stack.callback(self._threads.shutdown, cancel_futures=True)
            first = start()
            stack.callback(first.close)
            self._idle.put(first)
            if not self._is_fixed:
                first.wait_until_loaded()
                needed = _MEMORY_FACTOR * psutil.Process(first.pid).memory_info().rss
                fitting = int(psutil.virtual_memory().available / needed)
                self._count = 1 if first.uses_gpu else max(1, min(self._count, fitting))
            for _ in range(self._count - 1):
                process = start()
                stack.callback(process.close)
                self._idle.put(process)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *details: object) -> None:
        self._close()

    def call(self, function: Callable[[LoadedService, Any], Any], argument: Any) -> Any:
        process = self._idle.get()
        try:
            return process.call(function, argument)
        except ProcessEnded as error:
            raise RunError(f"{error}; try fewer --workers") from None
        finally:
            self._idle.put(process)

    def map[T](self, function: Callable[[T], T], items: Iterable[T]) -> Iterator[T]:
        return self._threads.map(function, items, buffersize=2 * self._count)
