"""Keep the server on the version that its alias points to. Whatever goes wrong here, it goes on serving."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import first_line
from ..operations.predict import ModelName, ModelVersion
from ..tracking.location import without_passwords
from .batching import Batcher, Deployment
from .metrics import Metrics

# A failed load has cost a download and seconds of each worker's core.
_POLLS_BETWEEN_LOADS = 12
_ENDING_SECONDS = 5

_log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self,
        name: ModelName,
        batcher: Batcher,
        deploy: Callable[[ModelVersion], Deployment],
        metrics: Metrics,
    ) -> None:
        self._name, self._batcher, self._deploy, self._metrics = name, batcher, deploy, metrics
        self._problem: str | None = None
        self._failed: ModelVersion | None = None
        self._polls_to_skip = 0

    @contextmanager
    def following(self, seconds: float) -> Iterator[None]:
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(seconds):
                self.poll()

        # A store that hangs must not keep the server from ending.
        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            # A load that is cut short would leave its download behind.
            thread.join(_ENDING_SECONDS)

    def poll(self) -> None:
        try:
            wanted = self._name.resolve()
        except Exception as error:
            self._report(f"Cannot look up {self._name.model}", error)
            return
        if wanted == self._failed and self._polls_to_skip:
            self._polls_to_skip -= 1
            return
        if wanted != self._batcher.version:
            _log.info("Loading %s.", wanted.uri)
            try:
                self._batcher.switch(self._deploy(wanted))
            except Exception as error:
                self._failed, self._polls_to_skip = wanted, _POLLS_BETWEEN_LOADS
                self._report(f"Cannot load {wanted.uri}", error)
                return
            finally:
                # MLflow leaves a pool of threads behind each download, in a cycle of references.
                gc.collect()
            _log.info("Serving %s.", wanted.uri)
        elif self._problem:
            _log.info("%s is the version being served again.", self._name.model)
        self._problem = self._failed = None
        self._metrics.is_current.set(1)

    def _report(self, problem: str, error: Exception) -> None:
        """Once, however long it lasts."""
        self._metrics.is_current.set(0)
        if problem != self._problem:
            cause = without_passwords(first_line(error))
            _log.warning("%s, so %s goes on serving: %s", problem, self._batcher.version.uri, cause)
        self._problem = problem
