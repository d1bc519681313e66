"""A compact model: a checkpoint's networks as ONNX graphs, which run with neither torch nor transformers.

Each window is a call of its own. Activations are quantised by their range within a call, so in a batch a
text's answer would depend on the texts beside it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.document import Document
from ..encoders.runtime import open_session
from ..encoders.sequences import NO_OUTPUT, Sequences
from ..encoders.tokens import BareTokenizer, WordTokenizer
from ..tasks.checkpoint import read_manifest, read_task
from ..tasks.task import Examples


class CompactModel:
    """Each component has a graph for its head, and one for its encoder, which others may share."""

    def __init__(self, folder: Path) -> None:
        manifest, self.task = read_manifest(folder), read_task(folder)
        bare = BareTokenizer.load(folder, **manifest["compact"]["tokenizer"])
        self.tokenizer = WordTokenizer(bare, manifest["max_length"], self.task.segmenter)
        graphs = manifest["compact"]["graphs"]
        encoders = {name: _Graph(folder / name) for name in {each["encoder"] for each in graphs}}
        self._graphs = [(encoders[each["encoder"]], _Graph(folder / each["head"], 1)) for each in graphs]

    def forward(self, number: int, documents: Sequence[Document]) -> tuple[Examples, np.ndarray]:
        """That component's candidates about these documents, and their class probabilities."""
        component, (encoder, head) = self.task.components[number], self._graphs[number]
        examples = component.encode(documents, self.tokenizer)
        logits = np.zeros((len(examples.targets), len(component.class_names)), np.float32)
        for window in range(len(examples.sequences)):
            inputs, rows = window_inputs(examples.sequences, window)
            if len(rows):
                (inputs["vectors"],) = encoder.run(inputs)
                logits[rows] = component.window_logits(*head.run(inputs))
        return examples, examples.probabilities(logits)


def window_inputs(sequences: Sequences, window: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """What the graphs take for one sequence, by name, and the rows of logits that they give."""
    own = slice(*sequences.bounds[window : window + 2])
    ids, levitation, candidates = sequences.ids[own], sequences.levitation, sequences.candidates
    picked = np.flatnonzero(sequences.outputs[own] != NO_OUTPUT)
    rows = (
        np.arange(*candidates.bounds[window : window + 2]) if candidates else sequences.outputs[own][picked]
    )
    inputs = {
        "ids": ids,
        "picked": picked,
        "positions": levitation.positions[own] if levitation else np.arange(len(ids)),
        "owners": levitation.owners[own] if levitation else np.zeros_like(ids),
        "candidates": candidates.table[rows] if candidates else np.zeros((0, 0)),
    }
    return {name: each.astype(np.int64) for name, each in inputs.items()}, rows


class _Graph:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        self._session = open_session(path, threads)
        # The exporter drops the inputs that a network does not read.
        self._names = [each.name for each in self._session.get_inputs()]

    def run(self, inputs: dict[str, np.ndarray]) -> Any:
        return self._session.run(None, {name: inputs[name] for name in self._names})
