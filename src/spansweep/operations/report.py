"""Sweeps and registered models to the pages that explain them, kept up to date. No model is run here.

Every page is derived from the runs and the registry's history. So nothing here is told what has happened:
it compares what a page was written from with what is on record now.
"""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ..config.stored import config_of
from ..errors import InputError
from ..report.blocks import Part
from ..report.evidence import Evidence
from ..report.model import Entry, model_part
from ..report.page import Page, earlier_tables
from ..report.summary import show_sweep
from ..report.sweep import comparison_part, sweep_part
from ..selection.history import open_model
from ..selection.standing import Standing, store_rollback
from ..tracking import artifacts
from ..tracking.links import REPORT, artifact_page
from ..tracking.location import make_private_folder
from ..tracking.model_runs import page_run
from ..tracking.model_versions import Version
from ..tracking.registry import RegisteredModel, registered_names
from ..tracking.retry import if_possible
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun

_FOLDER, _PAGE = REPORT.split("/")


def log_report(store: Store, sweep_id: str) -> str:
    """Put the report among the sweep's artifacts, and update the pages of the models that it has versions in.

    Returns the report's path, or its URI on a shared store.
    """
    run = SweepRun(store, sweep_id)
    for name in _update(run, rewrite=True).champions:
        update_model(store, name)
    uri = f"{run.artifact_uri}/{REPORT}"
    return str(artifacts.local_path(uri) or uri)


def update_model(store: Store, name: str) -> None:
    """Update the model's page, and those of its versions' sweeps."""
    model = RegisteredModel(store, name)
    with if_possible(f"models:/{name}"):
        _log_model_page(model)
    for sweep_id in dict.fromkeys(each.sweep_id for each in reversed(model.all_versions()) if each.sweep_id):
        with if_possible(sweep_id):
            # A version outlives its sweep's run, and a copy's may be in another store.
            if run := SweepRun.if_present(store, sweep_id):
                _update(run, rewrite=False)


def write_report(store: Store, subjects: Sequence[str], output: Path | None = None) -> Path:
    """Write the page of some sweeps, or of one registered model, to `output`.

    By default it goes in the store's folder, and the page of a lone sweep or of a model is logged too.
    """
    model = _named_model(store, subjects)
    runs = [] if model else [SweepRun(store, sweep_id) for sweep_id in dict.fromkeys(subjects)]
    if output:
        path = output if output.suffix.lower() in {".html", ".htm"} else output / _PAGE
        # A path that cannot be used is refused before the work.
        earlier_tables(path)
        (_model_page(model, model.all_versions()) if model else _page(runs)).write(path)
        return path.absolute()
    make_private_folder(store.location.folder)
    if len(runs) == 1:
        (target := _own_copy(store, runs[0].id)).mkdir(parents=True, exist_ok=True)
        log_report(store, runs[0].id)
        return target / _PAGE
    target = _own_copy(store, _digest(model.name if model else " ".join(subjects)))
    with artifacts.writing(target.as_uri()) as folder:
        (_model_page(model, model.all_versions()) if model else _page(runs)).write(folder / _PAGE)
    if model:
        update_model(store, model.name)
    return target / _PAGE


def _named_model(store: Store, subjects: Sequence[str]) -> RegisteredModel | None:
    name = subjects[0].removeprefix("models:/")
    if len(subjects) == 1 and (name != subjects[0] or name in registered_names(store)):
        return open_model(store, name)
    return None


def _update(run: SweepRun, *, rewrite: bool) -> Standing:
    """Another command may decide something meanwhile and write its page first, so each write is checked."""
    while True:
        standing, stored = Standing.of(run), json.loads(run.report_basis or "{}")
        basis = {"standing": _digest(standing.outline), "champions": standing.champions}
        if not rewrite and basis.items() <= stored.items():
            return standing
        store_rollback(run, standing.decision)
        stamp = _stamp(standing.champions)
        # Every promotion touches the page of every version. Most need no more than a new stamp.
        same = not rewrite and stored.get("standing") == basis["standing"]
        if not (same and _restamp(run, stored["stamp"], stamp)):
            part = _stamped(sweep_part(_evidence(run)), stamp)
            _log(run.store, Page([part]), run.artifact_uri, run.id)
        if run.is_deleted:
            return standing
        run.record_report(json.dumps(basis | {"stamp": stamp}))
        show_sweep(run, config_of(run).space, run.trials())
        run.refresh()
        rewrite = False


def _restamp(run: SweepRun, old: str, new: str) -> bool:
    """Whether the stored page had the old stamp."""
    uri, own = f"{run.artifact_uri}/{REPORT}", _own_copy(run.store, run.id) / _PAGE
    if not run.has_report:
        return False
    with run.store.lock("report"):
        with run.store.reading(uri) as path:
            before, found, after = path.read_text("utf-8").partition(old)
        if found:
            artifacts.write_text(uri, before + new + after, run.store.location.uri)
            if own.exists():
                own.write_text(before + new + after, "utf-8")
    return bool(found)


def _log_model_page(model: RegisteredModel) -> None:
    run, written = page_run(model.store, model.name), None
    # As in `_update`, until what was written is what is on record.
    while (versions := model.all_versions()) != written:
        _log(model.store, _model_page(model, versions), run.artifact_uri, _digest(model.name))
        written = versions
    with model.lock():
        model.set_page(artifact_page(run.experiment_id, run.run_id, REPORT))
        model.describe()


def _log(store: Store, page: Page, artifact_uri: str, key: str) -> None:
    """Among a run's artifacts and, if `report` has put a copy in the store's folder, there too."""
    with store.lock("report"), store.writing(f"{artifact_uri}/{_FOLDER}") as folder:
        page.write(folder / _PAGE)
        if (own := _own_copy(store, key)).exists():
            with artifacts.writing(own.as_uri()) as copy:
                shutil.copytree(folder, copy, dirs_exist_ok=True)


def _own_copy(store: Store, key: str) -> Path:
    return store.location.folder / "reports" / key


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _stamp(champions: Mapping[str, int | None]) -> str:
    """A model's name holds nothing that HTML escapes, so this stands in the page as it is."""
    said = (
        f"The champion of {name} is version {number}." if number else f"The model {name} has no champion."
        for name, number in champions.items()
    )
    return " ".join([f"Written at {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC.", *said])


def _stamped(part: Part, stamp: str) -> Part:
    return replace(part, subtitle=f"{part.subtitle} {stamp}")


def _model_page(model: RegisteredModel, versions: Sequence[Version]) -> Page:
    part = model_part(model.name, [_entry(model, each) for each in versions])
    return Page([_stamped(part, _stamp({model.name: versions[0].champion}))])


def _entry(model: RegisteredModel, version: Version) -> Entry:
    """A version whose files are gone still has its place in the history."""
    if version.test_sample:
        with suppress(InputError):
            return Entry(version, model.card(version.number))
    return Entry(version, {})


def _page(runs: Sequence[SweepRun]) -> Page:
    sweeps = list(map(_evidence, runs))
    parts = [
        _stamped(sweep_part(each, f"{each.run.id[:8]}-" * (len(sweeps) > 1)), _stamp(each.standing.champions))
        for each in sweeps
    ]
    return Page(parts if len(sweeps) == 1 else [_stamped(comparison_part(sweeps), _stamp({})), *parts])


def _evidence(run: SweepRun) -> Evidence:
    config = config_of(run)
    return Evidence(
        run,
        measure=config.measure,
        space=config.space,
        search=config.search,
        uses_finalists=config.finalists.count > 0,
    )
