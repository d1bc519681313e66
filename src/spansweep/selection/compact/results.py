"""What came of compressing a champion."""

from dataclasses import dataclass

from ...scoring.intervals import Gap
from ...scoring.reliability import Reliability
from ..results import Check


@dataclass(frozen=True, kw_only=True)
class Student:
    """A distilled encoder, with its scores before it was quantised."""

    encoder: str
    revision: str
    # The runs whose checkpoints taught it.
    teachers: list[str]
    labelled_texts: int
    unlabelled_texts: int
    lr: float
    epochs: int
    best_epoch: int
    validation_f1: float


@dataclass(frozen=True, kw_only=True)
class Compression:
    """Only an accepted copy is registered, and so has a `version` and a `uri`."""

    accepted: bool
    reason: str
    next_step: str
    name: str
    version: int | None = None
    uri: str | None = None
    # False for an accepted copy only if its source stopped being the champion meanwhile.
    is_champion: bool = False
    source_uri: str
    run_id: str | None = None
    # Both are of the same test texts, and `gap` is the first less the second.
    f1: float
    source_f1: float
    gap: Gap
    texts: int
    # The source's median time for one text over the copy's, on one CPU thread.
    speedup: float
    latency_ms: float
    source_latency_ms: float
    bytes: int
    source_bytes: int
    student: Student | None
    # How its scores hold on the test texts, for entities, relations or both.
    calibration: dict[str, Reliability]
    checks: list[Check]
