"""The queue of requests, and the workers that take batches from it.

A worker takes whatever has gathered while it was busy. So a lone request waits for nothing, and batches grow
with the load.
"""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field

from ..errors import InputError, RunError
from ..operations.model_process import ModelProcess, ProcessEnded
from ..operations.predict import Answer, ModelVersion
from .answering import Outcome, Query, answer_batch
from .metrics import Metrics
from .settings import ServerSettings

# Some hundred sentences. A larger batch is no faster, and keeps its first request waiting.
_BATCH_BYTES = 2**15
# However few requests hold them.
_QUEUE_BYTES = 2**28
_CHECK_SECONDS = 1

_log = logging.getLogger(__name__)


class Overloaded(RunError):
    pass


@dataclass(frozen=True)
class Reply:
    version: ModelVersion
    answers: list[Answer]
    entities_given: bool


@dataclass
class _Request:
    query: Query
    size: int
    future: Future[Reply] = field(default_factory=Future)
    arrived: float = field(default_factory=time.monotonic)
    # Whether a worker has ended while it held this request, which may have been the cause.
    is_suspect: bool = False


class Deployment:
    """A version's files and its workers' processes, loaded and tried."""

    def __init__(self, version: ModelVersion, settings: ServerSettings, threads: int) -> None:
        self.version, self._device, self._threads = version, settings.device, threads
        self.processes: list[ModelProcess] = []
        with ExitStack() as stack:
            # A download is kept, so that a worker can start again while the store is down.
            self._folder = stack.enter_context(version.folder())
            stack.callback(self._end_processes)
            self.processes.extend(self._start() for _ in range(settings.workers))
            for process in self.processes:
                process.wait_until_loaded()
            self.close = stack.pop_all().close

    def restart(self, worker: int) -> None:
        self.processes[worker].close()
        self.processes[worker] = self._start()
        self.processes[worker].wait_until_loaded()

    def _start(self) -> ModelProcess:
        return ModelProcess(self._folder, threads=self._threads, device=self._device)

    def _end_processes(self) -> None:
        for process in self.processes:
            process.close()


class Batcher:
    """Requests belong to no version until a worker takes them, so none is lost when the version changes."""

    def __init__(self, deployment: Deployment, settings: ServerSettings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._waiting: deque[_Request] = deque()
        self._changed = threading.Condition()
        self._deployment, self._is_closed = deployment, False
        self._threads = self._start(deployment)
        metrics.waiting.set_function(lambda: len(self._waiting))
        metrics.workers.set_function(lambda: self.ready_workers)

    @property
    def version(self) -> ModelVersion:
        return self._deployment.version

    @property
    def ready_workers(self) -> int:
        return sum(process.is_ready for process in self._deployment.processes)

    def submit(self, query: Query, size: int) -> Future[Reply]:
        """`size` is that of the request's body. A request that is cancelled while it waits is not run."""
        request = _Request(query, size)
        with self._changed:
            if self._is_full():
                self._waiting = deque(each for each in self._waiting if not each.future.cancelled())
            if self._is_full():
                raise Overloaded(f"{len(self._waiting):,} requests are waiting already; try again later")
            self._waiting.append(request)
            self._changed.notify()
        return request.future

    def switch(self, deployment: Deployment) -> None:
        """From now on the new version takes every batch. The old one finishes those that it has."""
        with self._changed:
            old, threads = deployment, []
            if not self._is_closed:
                old, threads = self._deployment, self._threads
                self._deployment = deployment
                self._changed.notify_all()
                self._threads = self._start(deployment)
        for thread in threads:
            thread.join()
        old.close()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._deployment.close()

    def _start(self, deployment: Deployment) -> list[threading.Thread]:
        self._metrics.now_serving(deployment.version)
        threads = [
            threading.Thread(target=self._work, args=(deployment, worker), daemon=True)
            for worker in range(len(deployment.processes))
        ]
        for thread in threads:
            thread.start()
        return threads

    def _is_full(self) -> bool:
        size = sum(request.size for request in self._waiting)
        return len(self._waiting) >= self._settings.max_queue or size >= _QUEUE_BYTES

    def _serves(self, deployment: Deployment) -> bool:
        return deployment is self._deployment and not self._is_closed

    def _work(self, deployment: Deployment, worker: int) -> None:
        while self._serves(deployment):
            process = deployment.processes[worker]
            if not process.is_ready:
                self._restart(deployment, worker)
            elif batch := self._take(deployment, process):
                self._run(batch, process, deployment.version)

    def _take(self, deployment: Deployment, process: ModelProcess) -> list[_Request]:
        """Now and then it gives an empty batch, so that the end of an idle worker is noticed."""
        batch: list[_Request] = []
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._serves(deployment), _CHECK_SECONDS)
            size, can_run = 0, self._serves(deployment) and process.is_ready
            while self._waiting and can_run:
                request = self._waiting[0]
                size += request.size
                if batch and (size > _BATCH_BYTES or request.is_suspect or batch[0].is_suspect):
                    break
                self._waiting.popleft()
                if request.is_suspect or request.future.set_running_or_notify_cancel():
                    batch.append(request)
            if self._waiting:
                self._changed.notify()
        return batch

    def _run(self, batch: list[_Request], process: ModelProcess, version: ModelVersion) -> None:
        self._metrics.batch_size.observe(len(batch))
        outcomes: list[Outcome]
        try:
            outcomes = process.call(answer_batch, [each.query for each in batch], self._settings.timeout)
        except ProcessEnded as error:
            _log.warning("%s.", str(error).capitalize())
            self._try_again(batch, error)
            return
        # Such as a query that is nested too deeply to be sent. This thread must outlive it.
        except Exception as error:
            self._try_again(batch, RunError(f"the request could not be run: {type(error).__name__}"))
            return
        for request, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Exception):
                request.future.set_exception(outcome)
            else:
                request.future.set_result(Reply(version, outcome, process.entities_given))

    def _try_again(self, batch: list[_Request], error: RunError) -> None:
        """Each request gets one more try, alone, so that the one at fault fails no other."""
        with self._changed:
            for request in reversed(batch):
                # Its caller has been told that the time is up, and it would only end another worker.
                is_late = time.monotonic() - request.arrived > self._settings.timeout
                if request.is_suspect or is_late:
                    request.future.set_exception(error)
                else:
                    request.is_suspect = True
                    self._waiting.appendleft(request)
            self._changed.notify_all()

    def _restart(self, deployment: Deployment, worker: int) -> None:
        _log.warning("Starting worker %d again.", worker + 1)
        self._metrics.restarts.inc()
        try:
            deployment.restart(worker)
        except (InputError, RunError, OSError) as error:
            _log.error("Worker %d did not start: %s.", worker + 1, error)
            time.sleep(_CHECK_SECONDS)
