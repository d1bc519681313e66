"""What `import spansweep` offers. The command line and the Kubeflow components call it too.

The functions share these arguments:

- `overrides` are `KEY=VALUE` strings, as on the command line.
- `train`, `validation` and `test` each take a path, a DataFrame, a Hugging Face `Dataset`, or a list of
  dictionaries or `Document`s. They take the place of `data.train`, `data.validation` and `data.test`.
- `store` is a folder or an MLflow URI. Without it the store is `tracking.uri`, then MLFLOW_TRACKING_URI,
  then `.spansweep/` in the working folder.
- `config_dir` is a folder of your own YAML groups, and `config` is a whole configuration to start from.

Bad input raises `InputError`, and work that could not finish raises `RunError`. MLflow, Ray and torch are
imported late, so that a mistake in a setting or a file is reported at once.
"""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .config.composing import Composer
from .config.schema import Config
from .corpus.document import Document
from .corpus.settings import DataSettings
from .display import SweepProgress
from .errors import InputError
from .process import handling, quiet_libraries, stop_signals
from .results import (
    CompressResult,
    PlanResult,
    PrepareResult,
    PromoteResult,
    Result,
    RunResult,
    SelectResult,
    SweepResult,
)
from .serving.parameters import asked_precision
from .tracking.location import Location
from .tracking.mlflow_internals import explained_errors

if TYPE_CHECKING:
    from .scoring.evaluation import Evaluation
    from .tracking.store import Store

Folder = str | os.PathLike[str]

_COMPRESS_KEYS = ("data.unlabelled", "data.encoding", "seed", "train.device", "tracking.uri")

_log = logging.getLogger(__name__)


@contextmanager
def _public_call() -> Iterator[None]:
    """A signal that would kill the process closes its runs first. The caller's own handlers stay."""
    unhandled = [number for number in stop_signals() if signal.getsignal(number) == signal.SIG_DFL]
    with quiet_libraries(), handling(unhandled), explained_errors():
        yield


def _log_findings(result: Result) -> None:
    for finding in result.findings if isinstance(result, PrepareResult) else ():
        _log.log(
            logging.INFO if finding["severity"] == "note" else logging.WARNING,
            "The data has %s %s; the result's findings say where.",
            finding["count"],
            finding["message"],
        )


@_public_call()
def run(
    *overrides: str,
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    store: Folder | None = None,
    config_dir: Folder | None = None,
    progress: bool = True,
    on_result: Callable[[Result], None] = _log_findings,
) -> RunResult:
    """Prepare the data, sweep, select the winner, promote it, and write the report.

    `on_result` gets each stage's result as soon as it is there. By default the audit's findings are logged.
    """
    request = _Request.of(overrides, store, config_dir).with_data(train, validation, test)
    request.location.model_name(request.config.registry.name, request.config.task.name)
    if request.config.compress.is_wanted:
        from .stages.compress import check_request

        check_request(request.config)
    on_result(prepared := request.prepare())
    on_result(swept := request.sweep(prepared.dataset_id, SweepProgress(shown=progress)))
    from .stages import select as stage

    selected = SelectResult(**vars(stage.select(_open(request.location), swept.sweep_id)))
    on_result(selected)
    on_result(promoted := promote(swept.sweep_id, store=request.location.uri))
    selected = replace(selected, report=promoted.report)
    compressed = None
    if request.config.compress.is_wanted and promoted.promoted:
        on_result(compressed := compress(promoted.name, store=request.location.uri, config=request.config))
    return RunResult(prepare=prepared, sweep=swept, select=selected, promote=promoted, compress=compressed)


@_public_call()
def plan(
    *overrides: str,
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    store: Folder | None = None,
    config_dir: Folder | None = None,
) -> PlanResult:
    """List a sweep's points, and estimate its time and disk from a few real steps. Nothing is stored."""
    request = _Request.of(overrides, store, config_dir).with_data(train, validation, test)
    location, config = request.location, request.config
    from .stages.prepare import read_splits

    splits = read_splits(location, config.data, config.measure, request.objects)
    from .stages.plan import estimate

    return estimate(location, config, splits)


@_public_call()
def prepare(
    *overrides: str,
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    store: Folder | None = None,
    config_dir: Folder | None = None,
    config: Config | None = None,
) -> PrepareResult:
    """Read, split and audit labelled data, and store it as a dataset."""
    return _Request.of(overrides, store, config_dir, config).with_data(train, validation, test).prepare()


@_public_call()
def sweep(
    *overrides: str,
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    dataset_id: str | None = None,
    resume: str | None = None,
    key: str | None = None,
    store: Folder | None = None,
    config_dir: Folder | None = None,
    config: Config | None = None,
    progress: bool = True,
    on_start: Callable[[str], None] | None = None,
    on_result: Callable[[Result], None] = _log_findings,
) -> SweepResult:
    """Train the points of the space, and log each to MLflow.

    The data is prepared first, unless `dataset_id` names a stored dataset. With `resume`, the overrides are
    laid over that sweep's settings, and only its unfinished points train. A second call with the same `key`
    and dataset goes on with the first call's sweep. `on_start` gets the id of a sweep that runs here.
    """
    request = _Request.of(overrides, store, config_dir, config, resume).with_data(train, validation, test)
    if dataset_id and any(data is not None for data in (train, validation, test)):
        raise InputError("give dataset_id or the data, not both")
    dataset_id = dataset_id or request.dataset_id(on_result)
    return request.sweep(dataset_id, SweepProgress(shown=progress, on_start=on_start), key)


@_public_call()
def detach(
    *overrides: str, resume: str | None, config_dir: Folder | None, on_result: Callable[[Result], None]
) -> str:
    """Hand a sweep to the cluster, and return its id at once. This is `sweep --detach`."""
    request = _Request.of(overrides, None, config_dir, None, resume)
    if not request.config.cluster.address:
        raise InputError("--detach leaves the sweep to a cluster; add cluster=ray")
    dataset_id = request.dataset_id(on_result)
    from .stages.sweep import stage

    return stage.detach(
        _open(request.location), request.config, dataset_id, resume=resume, started=request.started
    )


@_public_call()
def select(sweep_id: str, *overrides: str, store: Folder | None = None) -> SelectResult:
    """Pick a sweep's winner on validation, and score it on test. The overrides are `select.*` settings."""
    opened, config = _amended(sweep_id, overrides, store, "select")
    from .operations.report import log_report
    from .stages import select as stage

    selection = stage.select(opened, sweep_id, settings=config.select)
    return SelectResult(**vars(selection), report=log_report(opened, sweep_id))


@_public_call()
def promote(
    sweep_id: str, *overrides: str, force: bool = False, store: Folder | None = None
) -> PromoteResult:
    """Register a sweep's winner, and make it champion if it passes the gate, or with `force`.

    The overrides are `registry.*` and `gate.*` settings. A winner that the gate declines is no error.
    """
    opened, config = _amended(sweep_id, overrides, store, "registry", "gate")
    from .operations.report import log_report
    from .operations.updates import updated_on_failure
    from .stages import promote as stage

    with updated_on_failure(opened, sweep_id):
        decision = stage.promote(opened, sweep_id, force=force, config=config)
    return PromoteResult(**vars(decision), store=opened.location.shown, report=log_report(opened, sweep_id))


@_public_call()
def compress(
    name: str,
    *overrides: str,
    store: Folder | None = None,
    config_dir: Folder | None = None,
    config: Config | None = None,
) -> CompressResult:
    """Copy a champion into int8 on ONNX Runtime, and register it as NAME-compact if it passes the gate.

    With `compress.student=` it is distilled first. A copy that the gate declines is no error.
    """
    for key in (override.partition("=")[0] for override in _checked(overrides)):
        if key.partition(".")[0] not in ("compress", "gate") and key not in _COMPRESS_KEYS:
            raise InputError(f"compress takes compress.*, gate.* and {', '.join(_COMPRESS_KEYS)}, not {key}")
    request = _Request.of(overrides, store, config_dir, config)
    if not config and request.config.data.unlabelled and not request.config.compress.student:
        raise InputError("data.unlabelled is for a student; add compress.student=minilm or the like")
    opened = _open(request.location)
    from .stages import compress as stage

    base = config or replace(request.config, gate=stage.champion_gate(opened, name))
    return CompressResult(
        **vars(stage.compress(opened, name, _Request.of(overrides, store, config_dir, base).config))
    )


@_public_call()
def evaluate(
    model: Folder,
    test: Any,
    *overrides: str,
    against: Folder | None = None,
    rename: Mapping[str, str] | None = None,
    precision: float | None = None,
    output: Folder | None = None,
    store: Folder | None = None,
    device: str | None = None,
) -> Evaluation:
    """Score a model on new labels, with intervals and an error analysis. The overrides are `data.*` settings.

    `model` and `against` take what `load` does, or a Hugging Face token classifier. `rename` maps types in
    the labels and the predictions to new names, or to "" to drop them.
    """
    for override in _checked(overrides):
        if not override.startswith("data."):
            raise InputError(f"expected a setting such as data.format=csv, not {override}; quote a glob")
    data = Composer().load(overrides).data if overrides else DataSettings()
    from .operations import evaluate as operation

    return operation.evaluate(
        find_store(store),
        os.fspath(model),
        replace(data, test=_paths(test)),
        test,
        against=None if against is None else os.fspath(against),
        rename=rename,
        precision=precision,
        output=None if output is None else Path(output),
        device=device,
    )


class Model:
    """A trained model in this process's memory."""

    def __init__(self, answer: Callable[..., list[dict[str, Any]]]) -> None:
        self._answer = answer

    def predict(
        self, texts: Any, params: Mapping[str, Any] | None = None, **named: Any
    ) -> list[dict[str, Any]]:
        """A dictionary of `entities` and `relations` for each text, as the registered model answers.

        `texts` is a list of strings, dictionaries or `Document`s, or a DataFrame with a `text` column.
        With `precision=0.95`, or `params={"precision": 0.95}` as in MLflow, each label gains `review`.
        """
        if isinstance(texts, Document):
            texts = [texts]
        if isinstance(texts, list | tuple):
            texts = [t.to_json() | {"group": t.group} if isinstance(t, Document) else t for t in texts]
        # Both are checked, whichever of them is used.
        asked = [each for each in map(asked_precision, (named, params)) if each is not None]
        return self._answer(texts, {"precision": asked[0]} if asked else None)


@_public_call()
def load(model: Folder, *, store: Folder | None = None, device: str | None = None) -> Model:
    """Load `models:/NAME@champion`, `models:/NAME/3`, a name's champion, or a model's or checkpoint's folder.

    `device` is `cpu` or `cuda`. Without it the model takes a GPU if there is one.
    """
    from .operations.predict import load_service

    return Model(load_service(find_store(store), os.fspath(model), device))


def find_store(store: Folder | None = None, tracking_uri: str | None = None) -> Location:
    """The one place that looks for the store in the environment."""
    if store is not None:
        return Location.of(store)
    return Location.of_uri(tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"))


def _open(location: Location) -> Store:
    location.require_readable(may_be_missing=False)
    from .tracking.store import Store

    return Store(location)


def _stored_config(store: Store, sweep_id: str) -> Config:
    from .config.stored import config_of
    from .tracking.sweeps import SweepRun

    return config_of(SweepRun(store, sweep_id))


def _amended(
    sweep_id: str, overrides: Sequence[str], store: Folder | None, *sections: str
) -> tuple[Store, Config]:
    for override in _checked(overrides):
        if override.partition("=")[0].partition(".")[0] not in sections:
            raise InputError(f"this command takes only {' and '.join(sections)} settings, not {override}")
    opened = _open(find_store(store))
    stored = _stored_config(opened, sweep_id)
    return opened, Composer().amend(stored, overrides) if overrides else stored


def _checked(overrides: Sequence[object]) -> Sequence[str]:
    for override in overrides:
        if not isinstance(override, str):
            raise InputError(
                f"an override is a KEY=VALUE string, not a {type(override).__name__}; give data as train="
            )
    return list(map(str, overrides))


@dataclass(frozen=True)
class _Request:
    """What a call's arguments come to. `objects` holds the splits that are in memory, by name."""

    location: Location
    config: Config
    objects: dict[str, Any]
    resume: str | None
    names_data: bool
    # A budget counts from here.
    started: float = field(default_factory=time.time)

    @classmethod
    def of(
        cls,
        overrides: Sequence[str],
        store: Folder | None,
        config_dir: Folder | None,
        base: Config | None = None,
        resume: str | None = None,
    ) -> Self:
        composer, overrides = Composer(Path(config_dir) if config_dir else None), _checked(overrides)
        if resume and not base:
            # Alone they need not make a valid configuration, but they may name the store that holds the rest.
            changes = composer.changes(overrides)
            location = find_store(store, changes.get("tracking.uri"))
            stored = _stored_config(_open(location), resume)
            config = composer.amend(stored, overrides)
            return cls(
                location, config, {}, resume, bool(changes.get("data.train")) or config.data != stored.data
            )
        if base:
            config = composer.amend(base, overrides) if overrides else base
        else:
            config = composer.load(overrides)
        return cls(find_store(store, config.tracking.uri), config, {}, resume, True)

    def with_data(self, train: Any, validation: Any, test: Any) -> Self:
        given = {"train": train, "validation": validation, "test": test}
        paths: dict[str, Any] = {name: _paths(data) for name, data in given.items() if data is not None}
        return replace(
            self,
            config=replace(self.config, data=replace(self.config.data, **paths)),
            objects={name: given[name] for name, path in paths.items() if path is None},
            names_data=self.names_data or bool(paths),
        )

    def prepare(self) -> PrepareResult:
        from .stages.prepare import prepare

        config = self.config
        return prepare(
            self.location,
            config.data,
            next(iter(config.encoders), None),
            config.max_length,
            config.measure,
            self.objects,
        )

    def dataset_id(self, on_result: Callable[[Result], None]) -> str | None:
        """None for a resumed sweep that names no data. It has its dataset, wherever the files are now."""
        if not self.names_data:
            return None
        on_result(prepared := self.prepare())
        return prepared.dataset_id

    def sweep(self, dataset_id: str | None, progress: SweepProgress, key: str | None = None) -> SweepResult:
        from .operations.updates import update_sweep, updated_on_failure
        from .stages.sweep.stage import sweep

        store = _open(self.location)
        with updated_on_failure(store, self.resume), progress:
            result = sweep(
                store, self.config, dataset_id, progress, resume=self.resume, key=key, started=self.started
            )
        update_sweep(store, result.sweep_id)
        return result


def _paths(data: Any) -> str | list[str] | None:
    """None for data that is in memory."""
    if isinstance(data, str | os.PathLike):
        return str(os.fspath(data))
    if isinstance(data, list | tuple) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return list(map(os.fspath, data))
    return None
