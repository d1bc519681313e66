"""Results, as JSON for programs or as text for people."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from rich.columns import Columns
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table

from ..annotate.ingest.blocks import printable
from ..display import console, table
from ..setting import format_value
from ..wording import agreeing, counted, duration
from .options import find_store

if TYPE_CHECKING:
    from ..config.schema import Config

Result = dict[str, Any]
Describe = Callable[[Result], Iterable[RenderableType]]

_NOUNS = {"texts": "text[|s]", "entities": "entit[y|ies]", "relations": "relation[|s]"}


def say(line: str) -> None:
    """A line of progress."""
    # Not `print`, which kfp's local runner replaces while a step runs.
    sys.stderr.write(f"{line}\n")
    sys.stderr.flush()


class Output:
    """With `as_json`, standard output gets the final object alone and the text goes to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._console = console(stderr=as_json)

    def show(self, result: Result, describe: Describe) -> Result:
        for part in describe(result):
            self._console.print(part, soft_wrap=isinstance(part, str))
        return result

    def show_report(self, path: str, config: Config | None = None) -> None:
        """The report's warnings, and then where it is. `config` may name the store that holds it."""
        from ..report.page import read_warnings
        from ..tracking import artifacts

        with artifacts.reading(path, find_store(config).uri) as page:
            warnings = read_warnings(page)
        for each in warnings:
            text = _printable(f"{each.question} {each.lead} {each.text}")
            self._console.print(f"Check: {text}", soft_wrap=True)
            if each.command:
                self._console.print(f"  {each.command}", soft_wrap=True)
        self._console.print(f"Report: {path}", soft_wrap=True)

    def finish(self, result: Result) -> None:
        if self._as_json:
            print(json.dumps(result, allow_nan=False))

    def only(self, result: Result, describe: Describe) -> None:
        if not self._as_json:
            self.show(result, describe)
        self.finish(result)


def _printable(text: str) -> str:
    """A trial's error may span lines, and quote control characters from the data."""
    return printable(" ".join(text.split()))


def tally(counts: Result, *keys: str) -> str:
    return ", ".join(f"{counts[key]} {agreeing(_NOUNS[key], counts[key])}" for key in keys)


def planned(result: Result, *, points: bool = False) -> Iterator[RenderableType]:
    time, gigabytes = duration(result["estimated_seconds"]), result["estimated_bytes"] / 1e9
    yield f"About {time} and {gigabytes:.2f} GB of disk."
    yield (
        f"{counted(result['points'], 'point')}, {result['trials']:,} to train, "
        f"{counted(result['finalist_trials'], 're-run')} of finalists, "
        f"{result['workers']} at a time on the {'GPU' if result['device'] == 'cuda' else 'CPU'}."
    )
    for name, axis in result["space"].items():
        if not isinstance(axis, list) or len(axis) > 1:
            yield f"  {name}: {_axis(axis)}"
    if points:
        unknown = "This search picks its points as it goes, so they cannot be listed."
        yield Columns(result["names"], padding=(0, 3)) if result["names"] else unknown
    elif len(result["names"]) > 1:
        yield "Add --points to list the points."


def _axis(axis: Any) -> str:
    """A list, a range, or either of them by another setting."""
    if isinstance(axis, dict):
        ((parent, cases),) = axis.items()
        return "; ".join(f"{_axis(case)} with {parent}={value}" for value, case in cases.items())
    if isinstance(axis, str):
        return axis
    return ", ".join(value if isinstance(value, str) else format_value(value) for value in axis)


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
