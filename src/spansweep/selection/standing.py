"""Where a sweep's winners stand now, by the registry's history. The gate's record says where they stood."""

from dataclasses import dataclass, replace
from typing import Self

from ..tracking.events import ROLLED_BACK
from ..tracking.model_versions import Version
from ..tracking.registry import RegisteredModel, versions_from
from ..tracking.sweeps import SweepRun
from ..wording import as_sentence
from . import checks
from .results import Decision, read_decision, write_decision


@dataclass(frozen=True, kw_only=True)
class Standing:
    # On the present winner. It is None if the gate's latest work on this sweep was on another winner.
    decision: Decision | None
    # The present winner's.
    version: Version | None
    # Those of earlier winners, and the present winner's under other names.
    others: list[Version]

    @classmethod
    def of(cls, run: SweepRun) -> Self:
        versions, decision = versions_from(run.store, run.id), read_decision(run)
        own = [each for each in versions if each.run_ids == run.winner_runs and not each.copied_from]
        if decision:
            own = [each for each in own if (each.name, each.number) == (decision.name, decision.version)]
        version = max(own, key=lambda each: each.created, default=None)
        if decision and version and version.decision == ROLLED_BACK:
            decision = _rolled_back(decision, version)
        return cls(decision=decision, version=version, others=[v for v in versions if v is not version])

    @property
    def versions(self) -> list[Version]:
        return [self.version, *self.others] if self.version else self.others

    @property
    def champions(self) -> dict[str, int | None]:
        """Of each registered model that has a version from the sweep."""
        return {each.name: each.champion for each in self.versions}

    @property
    def outline(self) -> str:
        """It changes with anything that a page says of these versions themselves."""
        versions = [(each.uri, each.status, each.events, each.replacement) for each in self.versions]
        return repr([self.decision and self.decision.outcome, versions])

    @property
    def tags(self) -> dict[str, str | None]:
        """Those of the sweep's run."""
        outcome = self.decision.outcome if self.decision else self.version and self.version.decision
        return {"decision": outcome or None, "registered_as": self.version.uri if self.version else None}


def store_rollback(run: SweepRun, decision: Decision | None) -> None:
    """Scripts read the run's decision.json, which must not go on saying that a version was promoted."""
    if decision and decision.outcome == ROLLED_BACK and decision != read_decision(run):
        # A promotion writes its decision under this lock.
        with RegisteredModel(run.store, decision.name).lock():
            if now := Standing.of(run).decision:
                write_decision(run, now)


def _rolled_back(decision: Decision, version: Version) -> Decision:
    event, undone = version.events[-1], checks.not_rolled_back(version.number, version.number)
    since = version.history[version.history.index(event) :]
    restored = next((f" to version {each.version}" for each in since if each.makes_champion), "")
    return replace(
        decision,
        promoted=False,
        outcome="rolled back",
        reason=f"It was rolled back{restored}. {as_sentence(event.why)}",
        next_step=undone.remedy,
        checks=[undone if check.name == undone.name else check for check in decision.checks],
        decided_by=event.who,
        decided_at=event.time,
    )
