"""Prometheus metrics. Every answer passes through the one HTTP process, so these cover all the workers."""

from collections.abc import Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from ..operations.predict import Answer, ModelVersion

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_KINDS = {"entities": "entity", "relations": "relation"}


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._add(Counter, "requests", "Requests for predictions.", "protocol", "status")
        self.seconds = self._add(
            Histogram, "request_seconds", "The time to answer a request.", "protocol", buckets=_SECONDS
        )
        self.batch_size = self._add(
            Histogram, "batch_requests", "The requests in a batch.", buckets=[2**n for n in range(9)]
        )
        self.waiting = self._add(Gauge, "waiting_requests", "Requests that no worker has taken yet.")
        self.workers = self._add(Gauge, "ready_workers", "Workers that can answer.")
        self.restarts = self._add(Counter, "worker_restarts", "Times that a worker was started again.")
        self.is_current = self._add(
            Gauge, "model_current", "1 if the last look at the alias found it served."
        )
        self.is_current.set(1)
        self._model = self._add(Gauge, "model_info", "The version being served.", "model", "version")
        self._texts = self._add(Counter, "texts", "Texts answered.", "version")
        labels = ("version", "kind", "type")
        self._scores = self._add(Histogram, "score", "Scores of what was found.", *labels, buckets=_SCORES)
        self._reviews = self._add(Counter, "reviews", "What was found and marked for review.", *labels)
        # The versions that have time series, oldest first.
        self._versions: list[str] = []

    def now_serving(self, version: ModelVersion) -> None:
        """The version before it keeps its series, to compare with. Older ones would pile up."""
        number = _label(version)
        self._model.clear()
        self._model.labels(version.name, number).set(1)
        *older, before = [each for each in dict.fromkeys(self._versions) if each != number] or [number]
        for each in older:
            for metric in (self._texts, self._scores, self._reviews):
                metric.remove_by_labels({"version": each})
        self._versions = [before, number]

    def count(self, version: ModelVersion, answers: Sequence[Answer], *, entities_given: bool) -> None:
        """Entities that callers gave are not counted: any name could become a time series."""
        number = _label(version)
        self._texts.labels(number).inc(len(answers))
        for key in ("relations",) if entities_given else _KINDS:
            for found in (each for answer in answers for each in answer[key]):
                labels = number, _KINDS[key], found["type"]
                # A task from another package need not score what it finds.
                self._scores.labels(*labels).observe(found.get("score", 1))
                if found.get("review"):
                    self._reviews.labels(*labels).inc()

    def _add[M: (Counter, Gauge, Histogram)](
        self, kind: type[M], name: str, meaning: str, *labels: str, **options: Any
    ) -> M:
        return kind(name, meaning, labels, namespace="spansweep", registry=self.registry, **options)


def _label(version: ModelVersion) -> str:
    return str(version.number or "")
