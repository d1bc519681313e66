"""A model and new labels to scores with intervals, an error analysis, and the gap to a second model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ..corpus.document import Document
from ..corpus.settings import DataSettings
from ..corpus.splits import unseen
from ..errors import InputError, suggestion
from ..formats.reading import read_inputs, read_objects
from ..formats.sources.inputs import find_inputs
from ..report.evaluation import evaluation_part
from ..scoring.analysis import analyze
from ..scoring.evaluation import Evaluation, Scored, intervals_by_kind
from ..scoring.intervals import paired_gap
from ..scoring.measure import Measure
from ..scoring.reliability import PRECISIONS, assess
from ..scoring.scores import score
from ..serving.parameters import asked_precision
from ..tracking.location import Location
from ..wording import counted, listed
from .analyze import analysis_paths, store_analysis
from .matching import symmetric_types

if TYPE_CHECKING:
    from .evaluated import Evaluated

_IN_MEMORY = "test"
_FEW_TEXTS = 20


def evaluate(
    location: Location,
    model: str,
    data: DataSettings,
    objects: object = None,
    *,
    against: str | None = None,
    precision: float | None = None,
    rename: Mapping[str, str] | None = None,
    output: Path | None = None,
    device: str | None = None,
) -> Evaluation:
    """On the files of `data.test`, or else on `objects`. `rename` gives "" for a type to drop."""
    asked_precision({"precision": precision})
    rename = rename or {}
    # A path or a file that cannot be used is refused before any model is loaded.
    paths = output and analysis_paths(output)
    file, labelled = _read(data, objects)
    from .evaluated import open_model

    with ExitStack() as stack:
        models = [
            stack.enter_context(open_model(location, name, device)) for name in (model, against) if name
        ]
        if precision is not None and not models[0].calibration:
            raise InputError(f"{model} has no calibration, so it cannot promise a precision")
        if precision is not None and (renamed := sorted(models[0].types & rename.keys())):
            raise InputError(f"thresholds go by the model's types, so rename the file's and not {renamed[0]}")
        gold = [_with_types(document, rename) for document in labelled]
        measures = _measures(models, gold, file)
        predicted = [each.predict(labelled) for each in models]
    _check_renamed(rename, models, chain(labelled, *predicted))
    found = [[_with_types(document, rename) for document in own] for own in predicted]
    symmetric = symmetric_types(data, [*gold, *chain(*found)]) or tuple(
        rename.get(name, name) for name in models[0].measure.symmetric
    )
    main, *rest = (replace(measure, symmetric=symmetric) for measure in measures)
    scored = [
        _scored(each, gold, own, [main, *rest], rename, precision)
        for each, own in zip(models, found, strict=True)
    ]
    evaluation = Evaluation(
        of=main.of,
        texts=len(gold),
        model=scored[0],
        against=scored[1] if against else None,
        difference=paired_gap(*(main.count_matches(gold, own) for own in found)) if against else None,
        caveats=list(_caveats(models, gold, found, main)),
    )
    analyses = [analyze(gold, found[0], measure) for measure in (main, *rest)]
    analysis = store_analysis(
        analyses,
        gold,
        evaluation_part(evaluation, analyses, gold, found[0], file),
        paths or location.folder,
        files={"gold": file, "predicted": scored[0].uri or model},
        symmetric=symmetric,
    )
    return replace(evaluation, analysis=analysis)


def _read(data: DataSettings, objects: object) -> tuple[str, list[Document]]:
    if not data.test:
        return _IN_MEMORY, read_objects(objects, _IN_MEMORY, data).documents
    name, inputs = ", ".join([data.test] if isinstance(data.test, str) else data.test), find_inputs(data.test)
    # A folder or a data set that has its own splits would otherwise bring its training texts.
    test = [each for each in inputs if each.split in (None, "test")]
    if all(each.passed_over for each in test) and len({each.split for each in inputs} - {None}) > 1:
        raise InputError(f"{name} has no test split; name the files to score")
    return name, read_inputs(inputs if all(each.passed_over for each in test) else test, data).documents


def _measures(models: Sequence[Evaluated], gold: Sequence[Document], file: str) -> list[Measure]:
    """Of the labels that the first model predicts and the file has. The first is one that all predict."""
    first, last = models[0], models[-1]
    for each in models:
        if not any(measure.types(gold) for measure in each.measure.outputs):
            raise InputError(f"{file} holds no {each.measure.of} in its {counted(len(gold), 'text')}")
    measures = [measure for measure in first.measure.outputs if measure.types(gold)]
    theirs = {measure.of for measure in last.measure.outputs}
    if not any(measure.of in theirs for measure in measures):
        raise InputError(
            f"{first.name} finds {first.measure.description} and {last.name} finds "
            f"{last.measure.description}, so they cannot be compared"
        )
    return sorted(measures, key=lambda measure: measure.of not in theirs)


def _check_renamed(
    rename: Mapping[str, str], models: Sequence[Evaluated], documents: Iterable[Document]
) -> None:
    known = {name for model in models for name in model.types}
    for document in documents:
        known |= {each.type for each in document.entities} | {each.type for each in document.relations}
    if unknown := sorted(rename.keys() - known):
        raise InputError(
            f"cannot rename {unknown[0]!r}, a type that neither the file nor a model has; "
            f"{suggestion(unknown[0], known)}"
        )


def _with_types(document: Document, rename: Mapping[str, str]) -> Document:
    """An entity that is dropped takes its relations with it."""
    kept = [index for index, entity in enumerate(document.entities) if rename.get(entity.type) != ""]
    place = {index: new for new, index in enumerate(kept)}
    return replace(
        document,
        entities=tuple(replace(e := document.entities[i], type=rename.get(e.type, e.type)) for i in kept),
        relations=tuple(
            replace(r, head=place[r.head], tail=place[r.tail], type=rename.get(r.type, r.type))
            for r in document.relations
            if r.head in place and r.tail in place and rename.get(r.type) != ""
        ),
        pairs=document.pairs
        and tuple(
            (place[head], place[tail]) for head, tail in document.pairs if {head, tail} <= place.keys()
        ),
    )


def _scored(
    model: Evaluated,
    gold: Sequence[Document],
    found: Sequence[Document],
    measures: Sequence[Measure],
    rename: Mapping[str, str],
    precision: float | None,
) -> Scored:
    own, symmetric = {measure.of for measure in model.measure.outputs}, measures[0].symmetric
    # Thresholds go by the model's own types, and a type with a new name would get the wrong one.
    calibration = None if model.types & rename.keys() else model.calibration
    precisions = PRECISIONS if precision is None else [precision]
    return Scored(
        name=model.name,
        uri=model.uri,
        scores=score(gold, found, symmetric),
        intervals=intervals_by_kind(gold, found, symmetric),
        calibration={m.of: assess(gold, found, m, calibration, precisions) for m in measures if m.of in own},
    )


def _caveats(
    models: Sequence[Evaluated], gold: Sequence[Document], found: Sequence[Sequence[Document]], main: Measure
) -> Iterator[str]:
    wanted = main.types(gold)
    for model, own in zip(models, found, strict=True):
        if seen := len(gold) - len(unseen(gold, model.seen)):
            yield (
                f"{model.name} trained or validated on {seen:,} of these {counted(len(gold), 'text')}, "
                "which flatters its scores."
            )
        if strange := sorted(map(repr, main.types(own) - wanted)):
            yield (
                f"{model.name} predicts {listed(strange)}, which the file never labels, so those count as "
                "wrong. To match a type, give --rename OLD=NEW, and to leave one out, --rename OLD= alone."
            )
    if len({model.measure.entities_given for model in models}) > 1:
        yield "Only one of the models is given the entities, which favours it."
    if len(gold) < _FEW_TEXTS:
        yield f"The intervals come from resampling texts, and are too narrow with only {len(gold)} of them."
