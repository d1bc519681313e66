"""What MLflow holds on one sweep, each part read once and only if a page shows it."""

import math
from collections import defaultdict
from functools import cache, cached_property
from typing import Any

from ..corpus.document import Document
from ..scoring.measure import Measure
from ..search.method import SearchSettings
from ..search.space import Space, distinct
from ..selection.ranking import Criterion, competing, rank, seed_bound
from ..selection.results import read_selection
from ..selection.standing import Standing
from ..tracking.datasets import load_audit, load_validation
from ..tracking.records import TrialRecord
from ..tracking.sweeps import SweepRun
from ..wording import listed
from .landscape import Landscape, height


class Evidence:
    def __init__(
        self, run: SweepRun, *, measure: Measure, space: Space, search: SearchSettings, uses_finalists: bool
    ) -> None:
        self.run, self.measure, self.search = run, measure, search
        self._uses_finalists = uses_finalists
        self.trials = run.trials()
        self.landscape = Landscape(space, self.trials)
        self.selection, self.standing = read_selection(run), Standing.of(run)
        self.decision = self.standing.decision
        self.info = run.store.client.get_run(run.id).info
        # A run's metric by epoch, given the run's id and the metric's key.
        self.curve = cache(run.store.curve)

    @cached_property
    def winner(self) -> TrialRecord | None:
        """The selected trial or, until there is one, the search's best completed trial."""
        if self.selection:
            return next((trial for trial in self.trials if trial.run_id == self.selection.run_id), None)
        return next((t for t in self.landscape.at_every_size if t.outcome == "completed"), None)

    @cached_property
    def is_stale(self) -> bool:
        """Whether selecting again would conclude otherwise, as it may once a sweep has been resumed."""
        if self.selection is None:
            return False
        criterion = Criterion(self.selection.settings, self.run.store, self.validation, self.measure)
        now = rank(competing(self.trials, self._uses_finalists), criterion, self.landscape.space)
        stored = self.selection.run_id, [each.seeds for each in self.selection.finalists]
        return now is not None and (now.winner.run_id, [each.seeds for each in now.finalists]) != stored

    @property
    def judged_on(self) -> str:
        """It is equal for two sweeps only if their scores compare."""
        types = sorted(self.measure.either_way)
        return self.measure.description + (f", with {listed(types)} either way round" if types else "")

    @property
    def seconds(self) -> float | None:
        """By the clock, with any pause before a resume. None until the sweep ends."""
        ended = self.info.end_time and not self.run.is_open
        return (self.info.end_time - self.info.start_time) / 1000 if ended else None

    @property
    def unstarted(self) -> int:
        """Points of a grid that have no trial. A search over ranges has no such points."""
        if self.search.samples:
            return 0
        started = {trial.point.computation for trial in self.trials}
        return sum(point.computation not in started for point in distinct(self.landscape.space.grid()))

    @cached_property
    def noise(self) -> float | None:
        """The gap in validation F1 that two seeds of a point stay under 19 times in 20, by the re-runs."""
        by_point = defaultdict(list)
        for trial in self.trials:
            if trial.phase == "finalist" and trial.outcome == "completed":
                by_point[trial.point].append(height(trial))
        bound = seed_bound(list(by_point.values()))
        return bound and bound * math.sqrt(2)

    @cached_property
    def audit(self) -> dict[str, Any]:
        return load_audit(self.run.store, self.run.dataset_id)

    def type_counts(self, split: str, measure: Measure | None = None) -> dict[str, int]:
        """Of the labels that the sweep is judged by, or of another measure's."""
        return dict(self.audit["splits"][split][(measure or self.measure).audit_key])

    @cached_property
    def validation(self) -> list[Document]:
        return load_validation(self.run)
