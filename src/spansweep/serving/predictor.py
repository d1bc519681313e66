"""Run a checkpoint on raw text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.document import Document, Entity, Relation
from ..errors import InputError
from ..tasks.checkpoint import Checkpoint, is_compact, member_folders
from ..tasks.settings import MAX_CHARACTERS, task_spec
from ..tasks.task import Examples, Task

# A chunk is this share of the longest text: enough to sort into full batches, and little enough that memory
# stays flat.
_CHUNK_SHARE = 0.04


class Predictor:
    """Of several folders, or of an ensemble's, it averages the class probabilities at each component."""

    def __init__(self, *folders: Path, device: str = "auto") -> None:
        """The folders decide whether torch runs them or, if they are compact, ONNX Runtime."""
        members = [member for folder in folders for member in member_folders(folder)]
        self.device, self._members = (_load_compact if is_compact(members[0]) else _load_torch)(
            members, device
        )
        self.task: Task = self._members[0].task
        self.max_length: int = self._members[0].tokenizer.max_length
        self._max_characters = task_spec(self.task.name).max_characters

    def predict(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Labels in the documents count for nothing, but for the entities of a task that is given them."""
        for chunk in chunks(documents, self._max_characters):
            for number, component in enumerate(self.task.components):
                chunk = component.decode(chunk, *self.forward(number, chunk))
            yield from map(_in_plain_types, chunk)

    def probabilities(self, documents: Iterable[Document]) -> Iterator[np.ndarray]:
        """For each text, a row of class probabilities for each candidate of the task's first component.

        Class 0 is "nothing here". The candidates are about words, spans or pairs.
        """
        for chunk in chunks(documents, self._max_characters):
            examples, probabilities = self.forward(0, chunk)
            yield from np.split(np.asarray(probabilities), examples.bounds[1:-1])

    def forward(self, component: int, documents: Sequence[Document]) -> tuple[Examples, Any]:
        """One component's candidates in these documents, and their probabilities for `decode`."""
        answers = (member.forward(component, documents) for member in self._members)
        examples, total = next(answers)
        for _, probabilities in answers:
            total += probabilities
        total /= len(self._members)
        return examples, total


def _load_torch(folders: Sequence[Path], name: str) -> tuple[Any, list[Any]]:
    try:
        from ..encoders.device import choose_device
    except ModuleNotFoundError as error:
        raise InputError(
            f"this model needs {error.name}; install it, or use the model's compact copy"
        ) from None

    device, members = choose_device(name), [Checkpoint.load(folder) for folder in folders]
    for member in members:
        for network in member.networks:
            network.to(device)
    return device, members


def _load_compact(folders: Sequence[Path], name: str) -> tuple[Any, list[Any]]:
    if name not in ("auto", "cpu"):
        raise InputError(f"a compact model runs on the CPU, not on {name}")
    from .compact import CompactModel

    return "cpu", [CompactModel(folder) for folder in folders]


def _in_plain_types(found: Document) -> Document:
    """A task may decode to lists and to NumPy's or torch's numbers, which JSON does not take."""

    def score(label: Entity | Relation) -> float | None:
        return None if label.score is None else float(label.score)

    return Document(
        found.text,
        tuple(Entity(int(each.start), int(each.end), str(each.type), score(each)) for each in found.entities),
        tuple(
            Relation(int(each.head), int(each.tail), str(each.type), score(each)) for each in found.relations
        ),
    )


def chunks(documents: Iterable[Document], most: int = MAX_CHARACTERS) -> Iterator[list[Document]]:
    """Neighbours stay together, since they are each other's context, unless their group is very long."""
    chunk: list[Document] = []
    size = 0
    for number, document in enumerate(documents, 1):
        if len(document.text) > most:
            raise InputError(f"text {number} has {len(document.text):,} characters; the limit is {most:,}")
        goes_on = bool(chunk and document.group and document.group == chunk[-1].group)
        if size >= _CHUNK_SHARE * most * (1 + goes_on):
            yield chunk
            chunk, size = [], 0
        chunk.append(document)
        size += len(document.text) + 1
    if chunk:
        yield chunk
