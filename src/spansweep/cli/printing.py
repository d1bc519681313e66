"""Results, as JSON for programs or as text for people."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich.columns import Columns
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table

from ..display import console, table
from ..wording import agreeing, duration

Result = dict[str, Any]
Describe = Callable[[Result], Iterable[RenderableType]]

_NOUNS = {"texts": "text[|s]", "entities": "entit[y|ies]", "relations": "relation[|s]"}


def say(line: str) -> None:
    """A line of progress."""
    print(line, file=sys.stderr, flush=True)


class Output:
    """With `as_json`, standard output gets the final object alone and the text goes to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._console = console(stderr=as_json)

    def show(self, result: Result, describe: Describe) -> Result:
        for part in describe(result):
            self._console.print(part, soft_wrap=isinstance(part, str))
        return result

    def show_report(self, path: str) -> None:
        self._console.print(f"Report: {path}", soft_wrap=True)

    def finish(self, result: Result) -> None:
        if self._as_json:
            print(json.dumps(result, allow_nan=False))

    def only(self, result: Result, describe: Describe) -> None:
        if not self._as_json:
            self.show(result, describe)
        self.finish(result)


def tally(counts: Result, *keys: str) -> str:
    return ", ".join(f"{counts[key]} {agreeing(_NOUNS[key], counts[key])}" for key in keys)


def planned(result: Result) -> Iterator[RenderableType]:
    if result["names"]:
        yield Columns(result["names"], padding=(0, 3))
    else:
        yield from (
            f"{axis}: {values}"
            for axis, values in result["space"].items()
            if len(values) > 1 or isinstance(values, dict)
        )
    yield (
        f"{result['points']} points, {result['trials']} to train, "
        f"{result['finalist_trials']} re-runs of finalists, "
        f"{result['workers']} at a time on the {'GPU' if result['device'] == 'cuda' else 'CPU'}: "
        f"about {duration(result['estimated_seconds'])} and {result['estimated_bytes'] / 1e9:.2f} GB of disk."
    )


def settings(rows: list[Result]) -> Iterator[RenderableType]:
    from ..config.reference import shown

    for key, default, axis, meaning in map(shown, rows):
        takes = {"": "", "list": "  (an axis: a list)"}.get(axis, f"  (an axis: a list, or a {axis} range)")
        yield f"{key}={default}{takes}"
        yield Padding(meaning.replace("`", ""), (0, 0, 0, 4), expand=False)


def prepared(result: Result) -> Iterator[RenderableType]:
    splits = result["splits"]
    labels = ["entities"] + ["relations"] * any(split["relations"] for split in splits.values())
    counts = (f"{name} {tally(split, 'texts')} ({tally(split, *labels)})" for name, split in splits.items())
    yield f"Dataset {result['dataset_id']}: {', '.join(counts)}."


def swept(result: Result) -> Iterator[RenderableType]:
    outcomes = Counter(trial["outcome"] for trial in result["trials"]) + Counter(skipped=result["skipped"])
    outcomes += Counter({"re-runs of finalists": len(result["finalists"])})
    yield f"Sweep {result['sweep_id']}: {', '.join(f'{count} {name}' for name, count in outcomes.items())}."
    for error, count in Counter(trial["error"] for trial in result["trials"] if "error" in trial).most_common(
        3
    ):
        yield f"  {count} failed with {error}"
    yield from (f"  {line}" for line in result.get("explanation", ()))
    if "ending" in result:
        yield f"Note: {result['ending']}"


def detached(result: Result) -> Iterator[RenderableType]:
    yield f"Sweep {result['sweep_id']} is on the cluster."
    yield f"Follow it with: spansweep status --follow {result['sweep_id']}"


def scores_table(title: str, by_name: Result) -> Table:
    rows = ([name, each["precision"], each["recall"], each["f1"]] for name, each in by_name.items())
    return table(title, "precision", "recall", "F1", rows=rows)
