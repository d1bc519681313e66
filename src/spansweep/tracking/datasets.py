"""A dataset is stored once, as an MLflow run named after its digest."""

import hashlib
import heapq
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from ..audit.audit import VERSION as AUDIT_VERSION
from ..audit.audit import audit as audit_splits
from ..corpus.carving import nearest_to_training
from ..corpus.document import Document
from ..corpus.splits import AUXILIARY, SPLITS, Splits, text_hashes, unseen
from ..errors import InputError, RunError, check_format
from ..formats.records.native import read_jsonl
from . import artifacts
from .relocation import DATASETS_EXPERIMENT
from .store import Store
from .sweeps import SweepRun

FORMAT = 1
# The tag with a dataset's lowest hashes. A corpus that keeps a twentieth of its texts all but surely has one.
_SAMPLE, _SAMPLE_SIZE = "spansweep.text_sample", 250
_CONTEXTS = {"train": "training", "validation": "validation", "test": "testing", AUXILIARY: "training"}


class _GoneError(RunError):
    """A dataset's file was deleted from a local store."""


def save_dataset(
    store: Store, splits: Splits, audit: dict[str, Any] | None = None, carved: Collection[str] = ()
) -> str:
    """Store the splits unless they are there already, and return their digest. `carved` came from train.

    The audit replaces an earlier one, since the same texts may come from other files and lines.
    """
    files = {name: _lines(splits[name]) for name in (*SPLITS, AUXILIARY) if name in splits}
    digests = b"".join(hashlib.sha256(data).digest() for data in files.values())
    digest = hashlib.sha256(digests).hexdigest()[:16]
    experiment_id = store.experiment_id(DATASETS_EXPERIMENT)
    with store.lock("datasets"):
        run = _find(store, digest)
        if run is None:
            tags = {"dataset_id": digest, "spansweep.format": str(FORMAT)}
            tags |= {f"{name}_texts": str(len(splits[name])) for name in files}
            with (
                store.new_run(experiment_id, digest, tags) as run,
                store.writing(f"{run.info.artifact_uri}/dataset") as folder,
            ):
                for name, data in files.items():
                    (folder / f"{name}.jsonl").write_bytes(data)
        if _SAMPLE not in run.data.tags:
            _save_hashes(store, run, splits)
        for name in carved:
            store.client.set_tag(run.info.run_id, f"{name}_carved", "true")
        if audit is not None:
            with store.writing(f"{run.info.artifact_uri}/audit") as folder:
                (folder / "audit.json").write_text(json.dumps(audit, indent=1))
    return digest


def load_split(store: Store, dataset_id: str, name: str) -> list[Document]:
    return _read_split(store, _stored(store, dataset_id), name)


def count_texts(store: Store, dataset_id: str, name: str) -> int:
    return int(_stored(store, dataset_id).data.tags[f"{name}_texts"])


def load_hashes(store: Store, dataset_id: str, *names: str) -> set[str]:
    """Those of the texts in these splits. One that the dataset lacks has none."""
    run = _stored(store, dataset_id)
    return {
        key for name in names if f"{name}_texts" in run.data.tags for key in _read_hashes(store, run, name)
    }


def load_validation(run: SweepRun) -> list[Document]:
    """The texts that the sweep's trials are scored on."""
    return scored_validation(run.store, run.dataset_id, run.format)


def scored_validation(store: Store, dataset_id: str, sweep_format: int) -> list[Document]:
    validation = load_split(store, dataset_id, "validation")
    # Copies of training texts favour whichever trial memorises the most. Format 1 logged scores with them.
    return validation if sweep_format == 1 else unseen(validation, load_hashes(store, dataset_id, "train"))


def dataset_inputs(store: Store, dataset_id: str) -> list[DatasetInput]:
    """The splits as a run's inputs. Each names its file by a URI that holds wherever the store is moved."""
    if (run := _find(store, dataset_id)) is None:
        return []
    return [
        DatasetInput(
            Dataset(
                name=name,
                digest=dataset_id,
                source_type="runs",
                source=json.dumps({"uri": f"runs:/{run.info.run_id}/dataset/{name}.jsonl"}),
                profile=json.dumps({"num_rows": int(texts)}),
            ),
            [InputTag("mlflow.data.context", context)],
        )
        for name, context in _CONTEXTS.items()
        if (texts := run.data.tags.get(f"{name}_texts"))
    ]


def copy_dataset(source: Store, dataset_id: str, target: Store) -> str:
    """Gives its id in the target."""
    tags = _stored(source, dataset_id).data.tags
    carved = [name for name in SPLITS if f"{name}_carved" in tags]
    # Without the audit, which names files of the machine that prepared the data.
    return save_dataset(target, load_splits(source, dataset_id, *SPLITS), carved=carved)


def earlier_splits(store: Store, hashes: set[str], carving: Collection[str]) -> dict[str, str]:
    """For these texts, the split nearest to training that each has had in an earlier version of their corpus.

    That is a dataset which carved the splits now wanted, or whose own texts for them are among these.
    """
    found: dict[str, str] = {}
    for run in store.search_runs(store.experiment_id(DATASETS_EXPERIMENT), "attributes.status = 'FINISHED'"):
        tags = run.data.tags
        if int(tags["spansweep.format"]) > FORMAT or (
            _SAMPLE in tags and hashes.isdisjoint(tags[_SAMPLE].split())
        ):
            continue
        try:
            if all(
                f"{name}_carved" in tags or not hashes.isdisjoint(_read_hashes(store, run, name))
                for name in carving
            ):
                for name in SPLITS:
                    for key in hashes.intersection(_read_hashes(store, run, name)):
                        found[key] = nearest_to_training((name, found.get(key, name)))
        except _GoneError:
            continue
    return found


def load_splits(store: Store, dataset_id: str, *names: str) -> Splits:
    """These splits, and the auxiliary texts if the dataset has any."""
    has_auxiliary = f"{AUXILIARY}_texts" in _stored(store, dataset_id).data.tags
    return {name: load_split(store, dataset_id, name) for name in (*names, *[AUXILIARY] * has_auxiliary)}


def load_audit(store: Store, dataset_id: str) -> dict[str, Any]:
    """The audit from the latest `prepare` of this dataset, in the shape that `audit.audit.audit` documents.

    A dataset that was stored without one is audited now, and its findings name no lines.
    """
    run = _stored(store, dataset_id)
    if not artifacts.exists(f"{run.info.artifact_uri}/audit", store.location.uri):
        splits = {name: load_split(store, dataset_id, name) for name in SPLITS}
        return audit_splits({name: [replace(d, file=None) for d in splits[name]] for name in SPLITS})
    audit: dict[str, Any] = store.read_json(f"{run.info.artifact_uri}/audit/audit.json")
    check_format(f"the audit of dataset {dataset_id}", audit["version"], AUDIT_VERSION)
    return audit


def _read_split(store: Store, run: Run, name: str) -> list[Document]:
    with _reading(store, run, f"dataset/{name}.jsonl") as path:
        return read_jsonl(path)


def _read_hashes(store: Store, run: Run, name: str) -> Collection[str]:
    if _SAMPLE not in run.data.tags:
        return text_hashes(_read_split(store, run, name))
    with _reading(store, run, f"hashes/{name}.txt") as path:
        return path.read_text().split()


def _save_hashes(store: Store, run: Run, splits: Splits) -> None:
    hashes = {name: text_hashes(documents) for name, documents in splits.items()}
    with store.writing(f"{run.info.artifact_uri}/hashes") as folder:
        for name, own in hashes.items():
            (folder / f"{name}.txt").write_text("\n".join(own))
    sample = heapq.nsmallest(_SAMPLE_SIZE, set().union(*(hashes[name] for name in SPLITS)))
    store.client.set_tag(run.info.run_id, _SAMPLE, " ".join(sample))


@contextmanager
def _reading(store: Store, run: Run, name: str) -> Iterator[Path]:
    with store.reading(f"{run.info.artifact_uri}/{name}") as path:
        if not path.exists():
            raise _GoneError(f"{path} is gone; restore it from a backup")
        yield path


def _stored(store: Store, dataset_id: str) -> Run:
    run = _find(store, dataset_id)
    if run is None:
        raise InputError(f"dataset {dataset_id} is no longer in {store.location.shown}; run prepare again")
    check_format(f"dataset {dataset_id}", run.data.tags["spansweep.format"], FORMAT)
    return run


def _find(store: Store, digest: str) -> Run | None:
    condition = f"tags.dataset_id = '{digest}' and attributes.status = 'FINISHED'"
    return next(store.search_runs(store.experiment_id(DATASETS_EXPERIMENT), condition), None)


def _lines(documents: Sequence[Document]) -> bytes:
    """Groups are numbered afresh, so that the digest does not depend on what a file calls them."""
    numbers: dict[str, int] = {}
    records = (
        d.to_json() | ({} if d.group is None else {"group": numbers.setdefault(d.group, len(numbers))})
        for d in documents
    )
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)
