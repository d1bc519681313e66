"""An analysis as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...corpus.document import Document
from ..labels import Label
from .analysis import Analysis
from .reasons import Mistake
from .spans import Span, places

FORMAT = 1
_CONTEXT = 120


def to_json(analysis: Analysis, gold: Sequence[Document]) -> dict[str, Any]:
    caused = {
        name: asdict(each) | {"share": each.share} for name, each in analysis.caused_by_entities.items()
    }
    return {
        "gold": analysis.gold,
        "missed": analysis.missed,
        "spurious": analysis.spurious,
        "errors": analysis.errors,
        **({"caused_by_entities": caused} if caused else {}),
        "scores": {name: scores.to_json() for name, scores in analysis.scores.items()},
        "confusion": asdict(analysis.confusion),
        "together": list(map(asdict, analysis.together)),
        "by": {trait: {v: asdict(g) for v, g in groups.items()} for trait, groups in analysis.by.items()},
        "examples": {
            reason: [_example(mistake, gold[mistake.text]) for mistake in mistakes]
            for reason, mistakes in analysis.examples.items()
        },
        "mistakes": [_mistake(mistake, gold[mistake.text]) for mistake in analysis.mistakes],
    }


def excerpt(text: str, start: int) -> Span:
    """A short text whole, or the part of a long one around this offset."""
    if len(text) <= 4 * _CONTEXT:
        return 0, len(text)
    start = max(0, start - _CONTEXT)
    return start, min(len(text), start + 4 * _CONTEXT)


def _example(mistake: Mistake, document: Document) -> dict[str, Any]:
    start, end = excerpt(document.text, min(mistake.spans)[0])
    return _mistake(mistake, document) | {"excerpt": document.text[start:end]}


def _mistake(mistake: Mistake, document: Document) -> dict[str, Any]:
    return {
        "index": mistake.text,
        "line": document.line,
        "reasons": mistake.reasons,
        "gold": mistake.gold and _label(mistake.gold, document.text),
        "predicted": mistake.predicted and _label(mistake.predicted, document.text),
    }


def _label(label: Label, text: str) -> dict[str, Any]:
    first, *rest = ({"start": start, "end": end, "text": text[start:end]} for start, end in places(label))
    return {"type": label[0], **({"head": first, "tail": rest[0]} if rest else first)}
