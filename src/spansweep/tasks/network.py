"""An encoder with a head."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForTokenClassification, PreTrainedModel

from ..encoders.forward import PACKED, Forward, standard_forward, why_not_packed
from ..encoders.loading import load_model
from ..encoders.packed.kernels import use_fast_kernels
from ..encoders.packing import Batch


class Head(nn.Module):
    """From the picked tokens' vectors and their batch to logits."""

    # Whether it takes (picked, layers, size), and not only the last layer's (picked, size).
    every_layer = False

    @property
    def classifier_layer(self) -> nn.Linear:
        return [module for module in self.modules() if isinstance(module, nn.Linear)][-1]

    def reset(self) -> None:
        """Draw its first weights from torch's generator."""
        for module in self.modules():
            if hasattr(module, "reset_parameters"):
                module.reset_parameters()  # type: ignore[operator]

    def exported(self, vectors: Tensor, batch: Batch) -> tuple[Tensor, ...]:
        """What a compact model's graph computes for one window. The batch has only `candidates`.

        A head with a loop, which tracing would unroll, leaves it to its component's `window_logits`.
        """
        return (self(vectors, batch),)

    def given_targets(self, logits: Tensor, targets: Tensor, batch: Batch) -> Tensor:
        """The logits that training takes the loss of. A structured head conditions them on the targets."""
        return logits


class LinearHead(Head):
    """Applies its parts, of which the last is a linear classifier, to each picked token."""

    def __init__(self, config: Any, *parts: nn.Module, pretrained: bool = False) -> None:
        """If the parts are `pretrained`, only the classifier starts anew in each trial."""
        super().__init__()
        self._spread, self._pretrained = getattr(config, "initializer_range", 0.02), pretrained
        self.parts = nn.Sequential(*parts)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        return self.parts(vectors)

    def reset(self) -> None:
        classifier: Any = self.classifier_layer
        for module in () if self._pretrained else self.modules():
            if module is not classifier and hasattr(module, "reset_parameters"):
                module.reset_parameters()  # type: ignore[operator]
        nn.init.normal_(classifier.weight, std=self._spread)
        if classifier.bias is not None:
            nn.init.zeros_(classifier.bias)


def head_parts(token_classifier: Any) -> list[nn.Module]:
    # transformers' token classifiers apply their other modules in the order that they declare them.
    return [each for each in token_classifier.children() if each is not token_classifier.base_model]


class CandidateHead(Head):
    """A layer over a candidate's tokens side by side and its describing number, then a classifier.

    Each token is projected once for each place that it can take, since many candidates share it.
    """

    def __init__(
        self,
        *,
        size: int,
        tokens: int,
        numbers: int,
        width: int,
        classes: int,
        odds: float = 0,
        lr_factor: float = 1,
    ) -> None:
        """`odds` is the logit that class 0 starts with, where most candidates have it.

        Its weights are kept `lr_factor` times smaller than they act. Adam's steps do not shrink with them,
        so it learns that many times faster than the encoder.
        """
        super().__init__()
        self._tokens, self._odds, self._lr_factor = tokens, odds, lr_factor
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(size, tokens * width, bias=False)
        self.numbers = nn.Embedding(numbers, width)
        self.classifier = nn.Linear(width, classes)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        hidden = self.numbers(batch.candidates[:, -1])
        for place, projected in enumerate(self.project(self.dropout(vectors)).chunk(self._tokens, -1)):
            hidden = hidden + projected.index_select(0, batch.candidates[:, place])
        return self.classifier(functional.gelu(hidden * self._lr_factor)) * self._lr_factor

    @torch.no_grad()
    def reset(self) -> None:
        super().reset()
        self.numbers.weight.zero_()
        self.classifier.bias.zero_()[0] = self._odds
        for parameter in self.parameters():
            parameter.div_(self._lr_factor)


class Network(nn.Module):
    """A transformers model, run on a `Batch`: its encoder, then `head` on the picked tokens."""

    def __init__(self, pretrained: PreTrainedModel, head: Head) -> None:
        super().__init__()
        self.pretrained = pretrained
        self.head = head
        self.encode: Forward = standard_forward
        self.eval()

    def use_packed_forward(self) -> str | None:
        """Take the fast kernels and, unless this gives a reason against it, the packed forward pass."""
        use_fast_kernels(self)
        if not (refusal := why_not_packed(self.pretrained.base_model)):
            self.encode = PACKED[self.pretrained.config.model_type]
        return refusal

    def forward(self, batch: Batch) -> Tensor:
        if not self.head.every_layer:
            return self.head(self.encode(self.pretrained.base_model, batch), batch)
        earlier: list[Tensor] = []
        last = self.encode(self.pretrained.base_model, batch, earlier)
        return self.head(torch.stack([*earlier, last], 1), batch)


def load_encoder(folder: Path) -> Any:
    """Through its token classifier, which leaves out a pooler or a decoder."""
    return load_model(AutoModelForTokenClassification, folder).base_model


def encoders_of(networks: Iterable[Network]) -> list[PreTrainedModel]:
    return list(dict.fromkeys(network.pretrained for network in networks))


@torch.no_grad()
def add_markers(encoder: Any, first: int, markers: Sequence[Sequence[Sequence[int]]]) -> None:
    """Give the ids from `first` on embeddings. Each is a sum over texts, of the mean of a text's tokens."""
    if first + len(markers) > len(encoder.get_input_embeddings().weight):
        encoder.resize_token_embeddings(first + len(markers), mean_resizing=False)
    table = encoder.get_input_embeddings().weight
    for number, texts in enumerate(markers, first):
        table[number] = torch.stack([table[list(tokens)].mean(0) for tokens in texts]).sum(0)
