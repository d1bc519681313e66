"""A model to evaluate: a registered version, a checkpoint or an ordinary Hugging Face token classifier."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ..corpus.document import Document, Entity
from ..encoders.classifier import TaggedWord, TokenClassifier
from ..encoders.loading import silence_transformers
from ..errors import InputError
from ..formats.columns.tags import OUTSIDE, decode_tags, has_bare_types, parse_tag, with_usual_outside
from ..scoring.calibration import Calibration, read_calibration
from ..scoring.measure import ENTITIES, Measure, read_measure
from ..serving.predictor import Predictor, chunks
from ..tasks.checkpoint import MANIFEST, member_folders, read_task
from ..tracking.location import Location

# OWNER/NAME, but not a registered NAME/3.
_ON_THE_HUB = re.compile(r"\w[\w.-]*/(?!(\d+|latest)$)[\w.-]+")


@dataclass(frozen=True, kw_only=True)
class Evaluated:
    name: str
    measure: Measure
    # Those that it is known to give. A trial's checkpoint does not list them.
    types: frozenset[str]
    # It gives calibrated scores if there is a `calibration`.
    run: Callable[[Sequence[Document]], Iterable[Document]]
    calibration: Calibration | None = None
    # The hashes of its training and validation texts, where those are on record.
    seen: frozenset[str] = frozenset()
    # The registered version that the name stands for just now.
    uri: str | None = None

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        return [found for chunk in chunks(documents) for found in self.run(chunk)]


@contextmanager
def open_model(location: Location, name: str, device: str | None) -> Iterator[Evaluated]:
    """A version imports the code that it carries as it needs it, so its download lasts for the block."""
    silence_transformers()
    folder = Path(name).expanduser()
    if (folder / MANIFEST).is_file():
        yield _checkpoint(name, folder, device or "auto")
    elif (folder / "config.json").is_file() or (_ON_THE_HUB.fullmatch(name) and not folder.exists()):
        yield _token_classifier(name, device or "auto")
    else:
        # The others need no MLflow, which takes a second to import.
        from ..tracking.registry import find_model

        found = find_model(location, name)
        if isinstance(found, Path):
            yield _packaged(name, found, device, None)
        else:
            registered, number = found
            with registered.store.reading(registered.version(number).source) as copy:
                yield _packaged(name, copy, device, registered.uri(number))


def _checkpoint(name: str, folder: Path, device: str) -> Evaluated:
    predictor, calibration = Predictor(folder, device=device), read_calibration(folder)

    def run(documents: Sequence[Document]) -> list[Document]:
        found = list(predictor.predict(documents))
        return calibration.apply(found) if calibration else found

    calibrators = calibration.calibrators.values() if calibration else ()
    types = frozenset(name for each in calibrators for name in each.counts)
    return Evaluated(name=name, measure=predictor.task.measure, types=types, run=run, calibration=calibration)


def _packaged(name: str, folder: Path, device: str | None, uri: str | None) -> Evaluated:
    from ..tracking.registry import LoadedModel

    checkpoint, records = (
        folder / "artifacts" / "checkpoint",
        [folder / "card.json", folder / "seen_texts.json"],
    )
    if not all(path.is_file() for path in records):
        raise InputError(f"{name} is not a model that spansweep registered: it has no card.json")
    card, seen = (json.loads(path.read_bytes()) for path in records)
    # The card comes first, since a task from a plugin need not be installed here.
    stored = card.get("selection", {}).get("measure")
    return Evaluated(
        name=name,
        measure=read_measure(stored) if stored else read_task(member_folders(checkpoint)[0]).measure,
        types=frozenset(card["types"]),
        run=LoadedModel(folder, device=device).predict,
        calibration=read_calibration(checkpoint),
        seen=frozenset(seen),
        uri=uri,
    )


def _token_classifier(name: str, device: str) -> Evaluated:
    """Its tags are read as those of a labelled file are, so any scheme will do."""
    classifier = TokenClassifier(name, device=device)
    if all(re.fullmatch(r"LABEL_\d+", tag) for tag in classifier.tags):
        raise InputError(f"{name} has no names for its tags; put them in its config.json, as id2label")
    usual = with_usual_outside(classifier.tags)
    bare = has_bare_types(usual)
    meanings = {
        tag: parse_tag(plain, bare_types=bare)
        for tag, plain in zip(classifier.tags, usual, strict=True)
        if plain not in OUTSIDE
    }

    def entities(words: Sequence[TaggedWord]) -> Iterator[Entity]:
        tags = ((position, tag) for position, word in enumerate(words) if (tag := meanings.get(word.tag)))
        for first, last, kind in decode_tags(tags):
            score = round(fmean(word.probability for word in words[first : last + 1]), 4)
            yield Entity(words[first].start, words[last].end, kind, score)

    def run(documents: Sequence[Document]) -> list[Document]:
        tagged = classifier.tag([document.text for document in documents])
        return [Document(d.text, tuple(entities(words))) for d, words in zip(documents, tagged, strict=True)]

    types = frozenset(tag.type for tag in meanings.values() if tag)
    return Evaluated(name=name, measure=ENTITIES, types=types, run=run)
