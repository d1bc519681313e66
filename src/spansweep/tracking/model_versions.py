"""What is on record of one version of a registered model, and what follows from the model's history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .events import PROMOTIONS, ROLLED_BACK, Event


@dataclass(frozen=True, kw_only=True)
class Version:
    """One that spansweep did not make has no lineage and no events."""

    name: str
    number: int
    source: str
    created: datetime
    run_id: str | None
    lineage: Mapping[str, str]
    # Of the whole model, since another version's promotion ends this one's time as champion.
    history: Sequence[Event]
    champion: int | None
    challenger: int | None

    def __str__(self) -> str:
        return f"{self.name} version {self.number}"

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    @property
    def checkpoint_uri(self) -> str:
        return f"{self.source}/artifacts/checkpoint"

    @property
    def run_ids(self) -> list[str]:
        """The runs whose checkpoints it holds: one, or an ensemble's. A copy names those of its original."""
        return str(self.lineage.get("members", self.run_id)).split()

    @property
    def sweep_id(self) -> str | None:
        return self.lineage.get("sweep_id")

    @property
    def dataset_id(self) -> str | None:
        return self.lineage.get("dataset_id")

    @property
    def weights(self) -> str | None:
        """Their digest."""
        return self.lineage.get("weights")

    @property
    def test_f1(self) -> float | None:
        return float(self.lineage["test_f1"]) if "test_f1" in self.lineage else None

    @property
    def test_sample(self) -> list[str]:
        """The hashes of a few of its test texts. Only a sweep's winner has them, and a copy of one."""
        return self.lineage.get("test_sample", "").split()

    @property
    def copied_from(self) -> str | None:
        return self.lineage.get("copied_from")

    @property
    def events(self) -> list[Event]:
        return [event for event in self.history if event.version == self.number]

    @property
    def decision(self) -> str | None:
        return self.events[-1].what if self.events else None

    @property
    def gate(self) -> dict[str, Any]:
        """The settings that it was last judged with."""
        return next((event.gate for event in reversed(self.events) if event.gate is not None), {})

    @property
    def unbeaten(self) -> list[int]:
        """The champions that it did not outscore when it was last promoted."""
        return next((event.unbeaten for event in reversed(self.events) if event.unbeaten is not None), [])

    @property
    def is_champion(self) -> bool:
        return self.number == self.champion

    @property
    def is_rolled_back(self) -> bool:
        """Only a promotion undoes a rollback."""
        decisive = [event.what for event in self.events if event.what in PROMOTIONS | {ROLLED_BACK}]
        return decisive[-1:] == [ROLLED_BACK]

    @property
    def is_former_champion(self) -> bool:
        """Whether its latest decision made it the champion, which it no longer is."""
        return not self.is_champion and bool(self.events) and self.events[-1].makes_champion

    @property
    def replacement(self) -> Event | None:
        """What ended a former champion's time. There is none if someone moved the alias by hand."""
        if not self.is_former_champion:
            return None
        since = self.history[self.history.index(self.events[-1]) + 1 :]
        return next((e for e in since if e.makes_champion and e.champion_before == self.number), None)

    @property
    def status(self) -> str:
        if self.is_champion:
            return "champion"
        return "former champion" if self.is_former_champion else self.decision or "not judged"
