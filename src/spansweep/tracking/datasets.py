"""A dataset is stored once, as an MLflow run named after its digest."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlflow.entities import Run

from ..audit.audit import VERSION as AUDIT_VERSION
from ..audit.audit import audit as audit_splits
from ..corpus.document import Document
from ..corpus.splits import AUXILIARY, SPLITS, Splits
from ..errors import InputError, RunError, check_format
from ..formats.jsonl import read_jsonl
from . import artifacts
from .store import Store

FORMAT = 1
EXPERIMENT = "spansweep-datasets"


def save_dataset(store: Store, splits: Splits, audit: dict[str, Any] | None = None) -> str:
    """Store the splits unless they are there already, and return their digest.

    The audit replaces an earlier one, since the same texts may come from other files and lines.
    """
    files = {name: _lines(splits[name]) for name in (*SPLITS, AUXILIARY) if name in splits}
    digests = b"".join(hashlib.sha256(data).digest() for data in files.values())
    digest = hashlib.sha256(digests).hexdigest()[:16]
    experiment_id = store.experiment_id(EXPERIMENT)
    with store.lock("datasets"):
        run = _find(store, digest)
        if run is None:
            tags = {"dataset_id": digest, "spansweep.format": str(FORMAT)}
            tags |= {f"{name}_texts": str(len(splits[name])) for name in files}
            run = store.client.create_run(experiment_id, run_name=digest, tags=tags)
            status = "FAILED"
            try:
                with artifacts.writing(f"{run.info.artifact_uri}/dataset") as folder:
                    for name, data in files.items():
                        (folder / f"{name}.jsonl").write_bytes(data)
                status = "FINISHED"
            finally:
                store.client.set_terminated(run.info.run_id, status)
        if audit is not None:
            with artifacts.writing(f"{run.info.artifact_uri}/audit") as folder:
                (folder / "audit.json").write_text(json.dumps(audit, indent=1))
    return digest


def load_split(store: Store, dataset_id: str, name: str) -> list[Document]:
    with artifacts.reading(f"{_stored(store, dataset_id).info.artifact_uri}/dataset/{name}.jsonl") as path:
        if not path.exists():
            raise RunError(f"{path} is gone; a store's folder must stay where it was made")
        return read_jsonl(path)


def load_splits(store: Store, dataset_id: str, *names: str) -> Splits:
    """These splits, and the auxiliary texts if the dataset has any."""
    has_auxiliary = f"{AUXILIARY}_texts" in _stored(store, dataset_id).data.tags
    return {name: load_split(store, dataset_id, name) for name in (*names, *[AUXILIARY] * has_auxiliary)}


def load_audit(store: Store, dataset_id: str) -> dict[str, Any]:
    """The audit from the latest `prepare` of this dataset, in the shape that `audit.audit.audit` documents.

    A dataset that was stored without one is audited now, and its findings name no lines.
    """
    run = _stored(store, dataset_id)
    if not store.client.list_artifacts(run.info.run_id, "audit"):
        splits = {name: load_split(store, dataset_id, name) for name in SPLITS}
        return audit_splits({name: [replace(d, file=None) for d in splits[name]] for name in SPLITS})
    with artifacts.reading(f"{run.info.artifact_uri}/audit/audit.json") as path:
        audit: dict[str, Any] = json.loads(path.read_bytes())
    check_format(f"the audit of dataset {dataset_id}", audit["version"], AUDIT_VERSION)
    return audit


def _stored(store: Store, dataset_id: str) -> Run:
    run = _find(store, dataset_id)
    if run is None:
        raise InputError(f"dataset {dataset_id} is no longer in {store.location.shown}; run prepare again")
    check_format(f"dataset {dataset_id}", run.data.tags["spansweep.format"], FORMAT)
    return run


def _find(store: Store, digest: str) -> Run | None:
    condition = f"tags.dataset_id = '{digest}' and attributes.status = 'FINISHED'"
    return next(store.search_runs(store.experiment_id(EXPERIMENT), condition), None)


def _lines(documents: Sequence[Document]) -> bytes:
    """Groups are numbered afresh, so that the digest does not depend on what a file calls them."""
    numbers: dict[str, int] = {}
    records = (
        d.to_json() | ({} if d.group is None else {"group": numbers.setdefault(d.group, len(numbers))})
        for d in documents
    )
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)
