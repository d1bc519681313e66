"""A registered model's history, which is the one record of its decisions. All that shows them is derived."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

# The decisions by which the gate makes a champion.
PROMOTIONS = frozenset({"promoted", "approved", "forced"})
ROLLED_BACK, RESTORED = "rolled back", "restored"
# The width of MLflow's column for a registered model's tag.
_TAG_CHARACTERS = 5000


@dataclass(frozen=True, kw_only=True)
class Event:
    """One line of a model's history."""

    when: str
    who: str
    version: int
    what: str
    why: str
    champion_before: int | None
    # The gate's settings, if the gate decided.
    gate: dict[str, Any] | None = None
    # Of a promotion: the champions that the version did not outscore.
    unbeaten: list[int] | None = None

    def __str__(self) -> str:
        before = f"champion before: {self.champion_before or 'none'}"
        return f"{self.when[:19]}Z, {self.who}: version {self.version} {self.what} ({before}). {self.why}"

    @property
    def makes_champion(self) -> bool:
        return self.what in PROMOTIONS | {RESTORED}

    @property
    def time(self) -> str:
        """To the second."""
        return f"{self.when[:19]}+00:00"

    @property
    def minute(self) -> str:
        return f"{self.when[:10]} {self.when[11:16]} UTC"

    @property
    def tags(self) -> dict[str, str]:
        """Those of a version whose latest event this is."""
        return {
            "decision": self.what,
            "reason": self.why,
            "decided_by": self.who,
            "decided_at": self.time,
            "previous_champion": str(self.champion_before or "none"),
        }

    def to_tag(self) -> str:
        tag = json.dumps(asdict(self), ensure_ascii=False)
        if len(tag) > _TAG_CHARACTERS and len(self.why) > 10:
            return replace(self, why=f"{self.why[: len(self.why) * 4 // 5]}…").to_tag()
        return tag


def read_events(tags: Mapping[str, str], prefix: str) -> list[Event]:
    return [Event(**json.loads(value)) for key, value in sorted(tags.items()) if key.startswith(prefix)]


def read_format_1(versions: Sequence[Mapping[str, str]]) -> list[Event]:
    """Given each version's tags. They held its own events, and the gate's settings for the latest alone."""
    events = []
    for tags in versions:
        own = read_events(tags, "history.")
        promotions = [i for i, event in enumerate(own) if event.what in PROMOTIONS]
        if promotions and "unbeaten" in tags:
            own[promotions[-1]] = replace(own[promotions[-1]], unbeaten=json.loads(tags["unbeaten"]))
        judged = [i for i, event in enumerate(own) if event.what not in {ROLLED_BACK, RESTORED, "broken"}]
        if judged and "gate" in tags:
            own[judged[-1]] = replace(own[judged[-1]], gate=json.loads(tags["gate"]))
        events += own
    return sorted(events, key=lambda event: event.when)
