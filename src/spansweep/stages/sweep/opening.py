"""A sweep's run: a new one, or an earlier one that may go on with these settings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ...config.schema import Config, flatten
from ...config.stored import config_of, store_config
from ...errors import InputError
from ...report.summary import show_sweep
from ...tracking.store import Store
from ...tracking.sweeps import SweepRun

# What may differ when a sweep resumes. Any other change would make its trials incomparable.
_MAY_CHANGE = (
    "data.",
    "space.",
    "budget",
    "search.trials",
    "search.range_values",
    "train.device",
    "checkpoints.",
    "cluster.",
    "tracking.uri",
    "registry.",
    "select.",
    "gate.",
    "finalists.",
)

_log = logging.getLogger(__name__)


def create_run(store: Store, config: Config, dataset_id: str, key: str | None) -> SweepRun:
    encoders = ", ".join(encoder.name.rstrip("/").rpartition("/")[2] for encoder in config.encoders)
    run = SweepRun.create(
        store,
        experiment=config.tracking.experiment,
        name=f"{config.search.method} of {encoders}"[:200] if encoders else f"auto in {config.budget}",
        dataset_id=dataset_id,
        facts={},
        key=key,
    )
    settings = flatten(config.to_json())
    try:
        run.log(params={name: str(value) for name, value in settings.items() if value not in (None, [None])})
        store_config(run, config)
    except BaseException:
        # Without its configuration, nothing could resume it.
        run.discard()
        raise
    return run


@contextmanager
def claimed(run: SweepRun, config: Config) -> Iterator[None]:
    """Take a sweep that nobody drives. The block marks it running or scheduled, before another can look."""
    with run.locked():
        if run.is_running:
            raise still_running(run)
        run.forget_ending()
        store_config(run, config)
        show_sweep(run, config.space)
        yield


def log_interruption(run: SweepRun) -> None:
    _log.warning("Finished trials are kept. Continue with: spansweep sweep --resume %s", run.id)


def still_running(run: SweepRun) -> InputError:
    return InputError(f"sweep {run.id} is still running; follow it with: spansweep status --follow {run.id}")


def check_resumable(run: SweepRun, config: Config, dataset_id: str) -> None:
    stored = config_of(run)
    before, now = flatten(stored.to_json()), flatten(config.to_json())
    # An axis may change. Another single value for all trials is likely a slip, and would train them again.
    axes = {
        s.key
        for each in (stored, config)
        for name, s in each.space.settings.items()
        if each.space.varies(name)
    }
    changes = [
        f"{key} was {before[key]}"
        for key in now
        if key in before
        and now[key] != before[key]
        and key not in axes
        and (key == "data.symmetric" or not key.startswith(_MAY_CHANGE))
    ]
    if dataset_id != run.dataset_id:
        changes.append(f"its dataset was {run.dataset_id}, not {dataset_id}")
    refuse_changes(run, changes)


def refuse_changes(run: SweepRun, changes: list[str]) -> None:
    if changes:
        raise InputError(f"sweep {run.id} cannot resume with other data or settings: {'; '.join(changes)}")
