"""Scores with one part of the match let go."""

from collections import Counter
from collections.abc import Callable, Collection
from operator import itemgetter
from typing import Any

from ..labels import Label, Labels
from ..scores import Scores, score_labels
from .spans import Span, places

# What must still agree, from a label's spans.
_Kept = Callable[[tuple[Span, ...]], tuple[Any, ...]]

_EDGES: dict[str, _Kept] = {
    "any_start": lambda spans: tuple(map(itemgetter(1), spans)),
    "any_end": lambda spans: tuple(map(itemgetter(0), spans)),
}
_ENDS: dict[str, _Kept] = {"any_head": lambda spans: spans[1:], "any_tail": lambda spans: spans[:1]}


def relaxed_scores(labels: Labels, of: str, symmetric: Collection[str] = ()) -> dict[str, Scores]:
    """The exact scores, then each relaxed one. A prediction still matches at most one gold label."""
    scores = {"exact": score_labels(labels)}
    for name, kept in (_EDGES | _ENDS if of == "relations" else _EDGES).items():
        scores[name] = score_labels(
            [(_cut(wanted, kept, symmetric), _cut(found, kept, symmetric)) for wanted, found in labels]
        )
    return scores


def _cut(labels: set[Label], kept: _Kept, symmetric: Collection[str]) -> set[Label]:
    """Labels that become alike are numbered, so that none is lost and they pair off one to one."""
    seen: Counter[Label] = Counter()
    cut: set[Label] = set()
    for label in labels:
        rest = kept(places(label))
        key = (label[0], tuple(sorted(rest)) if label[0] in symmetric else rest)
        seen[key] += 1
        cut.add((*key, seen[key]))
    return cut
