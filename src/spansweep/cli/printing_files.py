"""An audit, a conversion and scores, as text for people."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from ..audit.findings import shown_place
from ..corpus.document import UNTYPED
from .printing import Result, table, tally

_PLACES = 5
_TYPES = 40
_SCORES = ("precision", "recall", "f1")
_TYPES_SHOWN = 5


def inspected(result: Result) -> Iterator[RenderableType]:
    counts = tally(result, "texts", "entities", "relations")
    yield f"{result['format']}: {counts}."
    splits = result["splits"]
    # A file on its own is not yet a training set.
    names = list(splits) if len(splits) > 1 else ["all"]
    for title, key in (("type", "types"), ("relation", "relation_types")):
        types = list(dict.fromkeys(name for split in splits.values() for name in split[key]))
        if types:
            rows = [[_inert(name), *(split[key].get(name, 0) for split in splits.values())] for name in types]
            yield ""
            yield table(title, *names, rows=rows[:_TYPES])
            if len(types) > _TYPES:
                yield f"  and {len(types) - _TYPES} more; --json lists them all."
    unit = "tokens" if result["tokenizer"] else "words"
    recall = "best recall of task=entities" if result["relations"] else "best possible recall"
    measures = {
        "texts": [split["texts"] for split in splits.values()],
        f"median {unit}": [split["lengths"]["median"] for split in splits.values()],
        "95th percentile": [split["lengths"]["p95"] for split in splits.values()],
        "longest": [split["lengths"]["max"] for split in splits.values()],
        "need windows": [_percent(split["lengths"]["share_windowed"]) for split in splits.values()],
        "entities seen in train": [_percent(split["seen_in_train"]) for split in splits.values()],
        recall: [_percent(split["best_recall"]) for split in splits.values()],
    }
    yield ""
    yield table("", *names, rows=([name, *values] for name, values in measures.items() if any(values)))
    yield ""
    yield (
        f"Tokens are those of {result['tokenizer']}."
        if result["tokenizer"]
        else "Name a model to count its tokens."
    )
    for finding in result["findings"]:
        yield f"\n{_headline(finding)}"
        for place in finding["places"][:_PLACES]:
            yield _inert(f"  {shown_place(place)}  {place['detail']}".rstrip())
        if finding["count"] > _PLACES:
            yield f"  and {finding['count'] - _PLACES} more"
    if not result["findings"]:
        yield "Nothing is wrong that an audit can see."


def findings(result: Result) -> Iterator[RenderableType]:
    """A line for each finding of `prepare`."""
    for finding in result["findings"]:
        places = finding["places"]
        # A type is found by its name, and not by where it first occurs.
        names = "; ".join(each["detail"] for each in places[:_TYPES_SHOWN]) + "; ..." * (
            len(places) > _TYPES_SHOWN
        )
        about_types = finding["kind"].startswith("rare_") or "types_absent" in finding["kind"]
        yield _inert(
            f"  {_headline(finding)} ({names if about_types else f'first at {shown_place(places[0])}'})"
        )


def converted(result: Result) -> Iterator[RenderableType]:
    yield f"Wrote {tally(result, 'texts')} to {result['path']} as {result['format']}."
    for what, count in result["lost"].items():
        yield f"  Left out {what}, which {result['format']} cannot hold: {count}."
    for message, count in result["notes"].items():
        yield f"  Note: {count} {message}."


def scored(result: Result) -> Iterator[RenderableType]:
    relations = result.get("relations")
    # Files that classify pairs give both sides the same entities, and a perfect score would mislead.
    given = relations and result["f1"] == 1 and result["by_type"].keys() == {UNTYPED}
    if not given:
        yield _by_type("type", result)
    if relations:
        summary = _by_type("relation", relations)
        if not given:
            yield ""
            summary.add_row("strict: with entity types", *_overall(result["strict_relations"]))
        yield summary
        if len(relations.get("by_triples", ())) > 1:
            yield ""
            yield _scores("relations in the text", relations["by_triples"])


def _by_type(title: str, scores: Result) -> Table:
    summary = _scores(title, scores["by_type"])
    summary.add_section()
    summary.add_row("micro average", *_overall(scores))
    summary.add_row("macro average", "", "", f"{scores['macro_f1']:.4f}")
    return summary


def _scores(title: str, by_name: Result) -> Table:
    rows = ([_inert(name), *(each[key] for key in (*_SCORES, "support"))] for name, each in by_name.items())
    return table(title, "precision", "recall", "F1", "support", rows=rows)


def _overall(scores: Result) -> list[str]:
    support = sum(each["support"] for each in scores["by_type"].values())
    return [*(f"{scores[key]:.4f}" for key in _SCORES), str(support)]


def _headline(finding: Result) -> str:
    return f"{finding['severity'].capitalize()}: {finding['count']} {finding['message']}"


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _inert(text: str) -> str:
    """Control characters in a label or a file name must not reach the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
