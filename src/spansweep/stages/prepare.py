"""Labelled files to a stored, audited dataset."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..audit.audit import audit
from ..audit.findings import Finding
from ..audit.lengths import Ruler
from ..corpus.carving import complete_splits, limit_validation, missing_splits
from ..corpus.settings import DataSettings
from ..corpus.splits import AUXILIARY, HELD_OUT, SPLITS, Splits, text_hashes, unseen
from ..encoders.settings import ModelSettings
from ..errors import InputError, suggestion
from ..formats.reading import Labelled, read_inputs, read_objects
from ..formats.sources.inputs import Input, find_inputs
from ..results import PrepareResult
from ..scoring.measure import ENTITIES, Measure
from ..tracking.location import Location
from ..training.config import TrialConfig

_COUNTS = ("texts", "entities", "relations")


def prepare(
    location: Location,
    data: DataSettings,
    model: ModelSettings | None = None,
    max_length: int = TrialConfig.max_length,
    measure: Measure = ENTITIES,
    objects: Mapping[str, object] = {},
) -> PrepareResult:
    """With no `model`, the audit measures lengths in words."""
    given = read_given(data, objects)
    splits, carved = _checked_splits(location, given, measure, data.max_validation)
    auxiliary = _auxiliary(data, splits)
    ruler = Ruler.load(model, max_length, download=True) if model else Ruler(max_length=max_length)
    found = [*_reading_findings(given), *_carving_findings(given, splits, carved), _unused(splits, measure)]
    report = audit(splits, ruler, found)
    # Imported late, so that a bad file is reported at once.
    from ..tracking.datasets import save_dataset
    from ..tracking.store import Store

    return PrepareResult(
        dataset_id=save_dataset(Store(location, create=True), splits | auxiliary, report, carved),
        splits={name: {key: report["splits"][name][key] for key in _COUNTS} for name in SPLITS},
        findings=report["findings"],
    )


def read_splits(
    location: Location, data: DataSettings, measure: Measure = ENTITIES, objects: Mapping[str, object] = {}
) -> Splits:
    """As `prepare` would store them."""
    splits, _ = _checked_splits(location, read_given(data, objects), measure, data.max_validation)
    return splits | _auxiliary(data, splits)


def inspect(data: DataSettings, ruler: Ruler) -> dict[str, Any]:
    """The audit of the files as they are given, with their format and total counts. Nothing is stored."""
    given = read_given(data)
    report = audit({name: read.documents for name, read in given.items()}, ruler, _reading_findings(given))
    formats = dict.fromkeys(name for read in given.values() for name in read.formats)
    totals = {key: sum(split[key] for split in report["splits"].values()) for key in _COUNTS}
    return {"format": ", ".join(formats), **totals, **report}


def read_given(data: DataSettings, objects: Mapping[str, object] = {}) -> dict[str, Labelled]:
    """`objects` are the splits that a Python caller holds in memory."""
    if not (data.train or "train" in objects):
        raise InputError("data.train is not set; give a labelled file, or try experiment=demo")
    found = {name: find_inputs(names) for name in SPLITS if (names := getattr(data, name))}
    inputs: dict[str, list[Input]] = {}
    for name in SPLITS:
        if name in found:
            inputs[name] = [each for each in found[name] if each.split in (None, name)]
            if all(each.passed_over for each in inputs[name]):
                raise InputError(f"data.{name}={getattr(data, name)} has no {name} split; name its files")
        # A folder or a data set that has its own splits brings them all.
        elif name not in objects and (own := [each for each in found.get("train", ()) if each.split == name]):
            inputs[name] = own
    return {
        name: read_inputs(inputs[name], data) if name in inputs else read_objects(objects[name], name, data)
        for name in SPLITS
        if name in inputs or name in objects
    }


def _auxiliary(data: DataSettings, splits: Splits) -> Splits:
    """The auxiliary corpus, without the texts that validation or test hold."""
    if not data.auxiliary:
        return {}
    # The settings that settle doubts are about the main files.
    documents = read_inputs(find_inputs(data.auxiliary), DataSettings(trim=data.trim)).documents
    kept = unseen(documents, text_hashes(document for name in HELD_OUT for document in splits[name]))
    if not any(document.entities for document in kept):
        raise InputError(f"data.auxiliary={data.auxiliary} has no labelled text outside validation and test")
    return {AUXILIARY: kept}


def _earlier_splits(location: Location, hashes: set[str], carving: Sequence[str]) -> Mapping[str, str]:
    if not carving or (location.database and not location.database.exists()):
        return {}
    from ..tracking.datasets import earlier_splits
    from ..tracking.store import Store

    return earlier_splits(Store(location), hashes, carving)


def _checked_splits(
    location: Location, given: dict[str, Labelled], measure: Measure, max_validation: float | None
) -> tuple[Splits, list[str]]:
    """All three splits, and the names of those that were carved."""
    for name, read in given.items():
        if not measure.types(read.documents):
            raise InputError(
                f"{read.documents[0].file}: no {measure.of} in its {len(read.documents)} texts (data.{name})"
            )
    splits = {name: read.documents for name, read in given.items()}
    hashes = text_hashes(splits["train"])
    carved = missing_splits(splits, hashes)
    splits = complete_splits(splits, _earlier_splits(location, hashes, carved))
    if max_validation:
        splits = limit_validation(splits, max_validation)
    types = {name: measure.types(splits[name]) for name in SPLITS}
    known = set.union(*types.values())
    for name in measure.either_way:
        if name not in known:
            raise InputError(f"data.symmetric names {name}, which no relation has; {suggestion(name, known)}")
    for name in SPLITS:
        if not types[name]:
            raise InputError(
                f"the {name} split carved from data.train has no {measure.of}; "
                "give more texts, or all three splits"
            )
        if not types[name] & types["train"]:
            raise InputError(
                f"the {name} split's {measure.of} share no type with train's, so no model could score on it: "
                f"it has {', '.join(sorted(types[name]))}; train has {', '.join(sorted(types['train']))}"
            )
    return splits, carved


def _reading_findings(given: dict[str, Labelled]) -> list[Finding]:
    findings: dict[str, Finding] = {}
    for read in given.values():
        for note, place in read.notes:
            blank = Finding(kind=note.kind, severity="note", message=note.message)
            findings.setdefault(note.message, blank).add(place)
    return list(findings.values())


def _carving_findings(given: dict[str, Labelled], splits: Splits, carved: Sequence[str]) -> Iterator[Finding]:
    yield _left_out(given, splits)
    yield _moved_to_train(given, splits)
    for name in given.keys() & carved:
        message = (
            f"text[|s] in data.{name}, all of them in train too; a {name} split was carved from train instead"
        )
        finding = Finding(kind="split_replaced", severity="warning", message=message)
        for document in given[name].documents:
            finding.add(document)
        yield finding
    trained = {document.group for document in splits["train"]} - {None}
    finding = Finding(
        kind="articles_split",
        severity="warning",
        message="held-out text[|s] from an article that train has part of, which flatters scores; whole "
        "articles would have left a split empty. Give more articles, or data.validation and data.test",
    )
    for document in (each for name in carved for each in splits[name] if each.group in trained):
        finding.add(document)
    yield finding


def _left_out(given: dict[str, Labelled], splits: Splits) -> Finding:
    finding = Finding(
        kind="copies_left_out",
        severity="note",
        message="text[|s] left out because another split holds a copy",
    )
    kept = {id(document) for documents in splits.values() for document in documents}
    for document in given["train"].documents:
        if id(document) not in kept:
            finding.add(document)
    return finding


def _moved_to_train(given: dict[str, Labelled], splits: Splits) -> Finding:
    message = (
        "text[|s] of data.validation moved to train, since validation was a large part of the labels; "
        "data.max_validation=null keeps the splits as given"
    )
    finding = Finding(kind="validation_trained_on", severity="note", message=message)
    trained = set(map(id, splits["train"])) - set(map(id, given["train"].documents))
    for document in given["validation"].documents if "validation" in given else ():
        if id(document) in trained:
            finding.add(document)
    return finding


def _unused(splits: Splits, measure: Measure) -> Finding:
    message = "text[|s] with relations, which this task does not learn; task=relations and task=joint do"
    finding = Finding(kind="relations_unused", severity="warning", message=message)
    for document in splits["train"]:
        if measure.ignores_labels(document):
            finding.add(document)
    return finding
