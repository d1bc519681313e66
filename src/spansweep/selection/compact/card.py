"""The files that say what a compact version is."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from ...tracking.links import markdown_text
from ..review import HEADINGS, calibration_notes, shown_review
from ..versions import FORMAT, Trained
from .results import Compression


def card_files(result: Compression, trained: Trained) -> dict[str, str]:
    """By name. `read_trained` reads them as it does those of any version."""
    card = {"format": FORMAT, "task": trained.task, "types": sorted(trained.types)}
    paragraphs = (each if each[0] in "#|" else markdown_text(each) for each in _paragraphs(result, trained))
    return {
        "MODEL_CARD.md": "\n\n".join(paragraphs) + "\n",
        "card.json": json.dumps(card | {"compression": asdict(result)}, indent=1, ensure_ascii=False),
        "seen_texts.json": json.dumps(sorted(trained.seen)),
    }


def _paragraphs(result: Compression, trained: Trained) -> Iterator[str]:
    yield "# Model card"
    yield f"Task: {trained.task}. Types: {', '.join(sorted(trained.types))}."
    yield f"This is a compact copy of {result.source_uri}, whose card describes the data."
    if student := result.student:
        teacher = "that model" if len(student.teachers) == 1 else f"{len(student.teachers)} runs together"
        yield "## Student"
        yield (
            f"The encoder is {student.encoder} at revision {student.revision}. It learned from {teacher} on "
            f"{student.labelled_texts:,} labelled and {student.unlabelled_texts:,} unlabelled texts, at a "
            f"learning rate of {student.lr:.2g}. Validation chose epoch {student.best_epoch} of "
            f"{student.epochs}, with F1 {student.validation_f1:.4f}."
        )
    yield "## Scores"
    yield from (check.finding for check in result.checks)
    for of, reliability in result.calibration.items():
        yield f"## Precision against the share of {of} to review"
        yield "Its scores and thresholds were fitted anew on validation, and these figures are from test."
        rows = [
            HEADINGS,
            ["---"] * len(HEADINGS),
            *(shown_review(vars(each)) for each in reliability.reviews),
        ]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        yield from calibration_notes(of, reliability)
    yield "## Serving"
    yield (
        f"It runs in 8-bit integers on ONNX Runtime, and takes {result.bytes / 1e6:,.0f} MB to its source's "
        f"{result.source_bytes / 1e6:,.0f} MB. On one CPU thread, one test text took a median of "
        f"{result.latency_ms:.1f} ms to its source's {result.source_latency_ms:.1f} ms."
    )
