"""What callers of a registered model send, and what they get back."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeGuard

from ..corpus.document import UNTYPED, Document, Entity, span_fault
from ..errors import InputError
from ..scoring.calibration import read_calibration
from ..scoring.thresholds import Thresholds
from .parameters import asked_precision
from .predictor import Predictor

_KEYS = ("text", "entities", "pairs", "group")
_PRECISIONS_KEPT = 64

_log = logging.getLogger(__name__)


class Service:
    """The registered model's `predict`."""

    def __init__(self, checkpoint: str, device: str = "auto") -> None:
        self._predictor = Predictor(Path(checkpoint), device=device)
        self._calibration = read_calibration(Path(checkpoint))
        self._thresholds = lru_cache(_PRECISIONS_KEPT)(self._find_thresholds)

    def predict(self, request: Any, params: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """With `params={"precision": 0.95}` each label gains `review`.

        Where that precision cannot be promised, every label needs review, and its answer has a `warning`.
        """
        precision = asked_precision(params)
        thresholds = None if precision is None else self._thresholds(precision)
        documents = to_documents(request, with_entities=self._predictor.task.measure.entities_given)
        found = list(self._predictor.predict(documents))
        if self._calibration:
            found = self._calibration.apply(found)
        return [_answer(document, thresholds) for document in found]

    def _find_thresholds(self, precision: float) -> dict[str, Thresholds]:
        if self._calibration is None:
            raise InputError(
                "this checkpoint has no calibration, so it cannot promise a precision; "
                "use the version that `spansweep promote` registers"
            )
        thresholds = self._calibration.thresholds(precision)
        for each in thresholds.values():
            if each.warning:
                _log.warning("%s", each.warning)
        return thresholds


def _answer(document: Document, thresholds: Mapping[str, Thresholds] | None) -> dict[str, Any]:
    stored = document.to_json()
    answer = {of: stored[of] for of in ("entities", "relations")}
    if thresholds is None:
        return answer
    for of, labels in answer.items():
        for label in labels:
            # Entities that the caller gave have no thresholds.
            label["review"] = of in thresholds and thresholds[of].needs_review(label["type"], label["score"])
    if warnings := [each.warning for of, each in thresholds.items() if each.warning and answer[of]]:
        answer["warning"] = " ".join(warnings)
    return answer


def to_documents(request: Any, *, with_entities: bool = False) -> list[Document]:
    """Accepts an item, a list or array of items, or their columns. An item is a text or `{"text": ...}`."""
    if hasattr(request, "columns"):
        if "text" not in request.columns and len(request.columns) != 1:
            raise InputError(f"the frame needs a column named text; it has {list(request.columns)}")
        frame = request if "text" in request.columns else request.set_axis(["text"], axis=1)
        request = {key: frame[key] for key in _KEYS if key in frame.columns}
    request = _plain(request)
    if isinstance(request, Mapping) and isinstance(request.get("text"), list):
        columns = {key: request[key] for key in _KEYS if isinstance(request.get(key), list)}
        if any(len(column) != len(request["text"]) for column in columns.values()):
            raise InputError(f"the columns {', '.join(columns)} must be equally long")
        request = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    items = request if isinstance(request, list) else [request]
    return [_document(item, f"item {number}", with_entities) for number, item in enumerate(items, 1)]


def _plain(value: Any) -> Any:
    """Over HTTP, MLflow delivers lists and even single strings as arrays."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _document(item: Any, name: str, with_entities: bool) -> Document:
    item = item if isinstance(item, Mapping) else {"text": item}
    if "text" not in item:
        raise InputError(f"{name} needs a key named text; it has {list(item)}")
    text, group = item["text"], item.get("group")
    if not isinstance(text, str):
        raise InputError(f"{name} must be a string, not {type(text).__name__}")
    group = str(group) if isinstance(group, str | int) else None
    if not with_entities:
        return Document(text, group=group)
    if not isinstance(item.get("entities"), list):
        raise InputError(
            f"this model finds the relations between given entities, so {name} must be "
            '{"text": ..., "entities": [{"start": ..., "end": ..., "type": ...}]}'
        )
    entities = tuple(_entity(each, text, f"{name}, entity {n}") for n, each in enumerate(item["entities"]))
    pairs = item.get("pairs")
    if not isinstance(pairs, list):
        return Document(text, entities, group=group)
    for pair in pairs:
        if not (
            isinstance(pair, list) and len(pair) == 2 and all(_is_within(i, len(entities) - 1) for i in pair)
        ):
            raise InputError(f"{name}: a pair is two of its {len(entities)} entities, from 0, not {pair}")
    return Document(text, entities, group=group, pairs=tuple((head, tail) for head, tail in pairs))


def _entity(item: Any, text: str, name: str) -> Entity:
    item = item if isinstance(item, Mapping) else {}
    if fault := span_fault(text, item.get("start"), item.get("end"), item.get("text")):
        raise InputError(f"{name} {fault}")
    return Entity(item["start"], item["end"], str(item.get("type") or UNTYPED))


def _is_within(value: Any, most: int) -> TypeGuard[int]:
    return type(value) is int and 0 <= value <= most
