"""Run a network over examples without training it. Validation and serving share this."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ..corpus.document import Document
from ..encoders.packing import Batch, pack
from ..encoders.sequences import Sequences
from ..encoders.tokens import WordTokenizer
from .network import Network
from .task import Component, Examples

# A CPU is fastest while a layer's activations fit its cache; a GPU wants all that it can get.
_TOKENS_A_BATCH = {"cpu": 1024, "cuda": 16384}


def inference_batches(sequences: Sequences, device: torch.device) -> Iterator[Batch]:
    """All the sequences, with those of like length together."""
    order = np.argsort(-sequences.lengths, kind="stable")
    lengths = sequences.lengths[order]
    number = (np.cumsum(lengths) - lengths) // _TOKENS_A_BATCH[device.type]
    for members in np.split(order, np.flatnonzero(np.diff(number)) + 1):
        if len(members):
            yield pack(sequences, members, device)


@torch.no_grad()
def infer(network: Network, batches: Iterable[Batch], answers: int) -> Tensor:
    """The logits of all the sequences' `answers`, in order, on the CPU."""
    network.eval()
    # Filler rows have output -1, and land in one more row.
    logits = torch.zeros(
        answers + 1, network.head.classifier_layer.out_features, device=network.pretrained.device
    )
    for batch in batches:
        logits[batch.outputs] = network(batch).float()
    return logits[:-1].cpu()


def to_probabilities(examples: Examples, logits: Tensor) -> Tensor:
    """Class probabilities for each candidate."""
    return torch.from_numpy(examples.probabilities(logits.numpy()))


def forward(
    component: Component, network: Network, tokenizer: WordTokenizer, documents: Sequence[Document]
) -> tuple[Examples, Tensor]:
    """The component's candidates about these documents, and the network's probabilities."""
    examples = component.encode(documents, tokenizer)
    batches = inference_batches(examples.sequences, network.pretrained.device)
    return examples, to_probabilities(examples, infer(network, batches, len(examples.targets)))
