"""Find entities in raw text with a checkpoint."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from ..corpus.document import Document
from ..errors import InputError
from ..tasks.checkpoint import Checkpoint
from ..tasks.inference import infer, inference_batches

MAX_CHARACTERS = 10_000_000
# Enough text to sort into full batches, and little enough that memory stays flat.
_CHUNK_CHARACTERS = 500_000


class Predictor:
    def __init__(self, folder: Path) -> None:
        self._checkpoint = Checkpoint.load(folder)
        self.task = self._checkpoint.task
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._checkpoint.network.to(self._device)

    def predict(self, documents: Iterable[Document]) -> Iterator[Document]:
        task, network = self.task, self._checkpoint.network
        for chunk in chunks(documents):
            examples = task.encode(chunk, self._checkpoint.tokenizer)
            logits = infer(network, inference_batches(examples.sequences, self._device))
            yield from task.decode(chunk, examples, logits)

    def probabilities(self, documents: Iterable[Document]) -> Iterator[np.ndarray]:
        """For each text, a row of class probabilities for each choice that the model makes about it first.

        Class 0 is "nothing here". For `entities` the choices are the words' tags.
        """
        for chunk in chunks(documents):
            examples = self.task.encode(chunk, self._checkpoint.tokenizer)
            logits = infer(self._checkpoint.network, inference_batches(examples.sequences, self._device))
            yield from np.split(logits.softmax(-1).numpy(), examples.words.bounds[1:-1])


def chunks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    chunk: list[Document] = []
    size = 0
    for number, document in enumerate(documents, 1):
        if len(document.text) > MAX_CHARACTERS:
            raise InputError(
                f"text {number} has {len(document.text):,} characters; the limit is {MAX_CHARACTERS:,}"
            )
        chunk.append(document)
        size += len(document.text) + 1
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
