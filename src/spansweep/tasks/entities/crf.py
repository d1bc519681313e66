"""A linear-chain conditional random field over the tags of each window."""

from typing import Any

import torch
from torch import Tensor, nn

from ...encoders.packing import Batch
from ...encoders.sequences import NO_OUTPUT
from ..network import LinearHead

# At the encoder's learning rate, the transitions would hardly move from where they start.
_LR_FACTOR = 20
# The starting score of an inside tag that continues nothing.
_INVALID = -8.0


class CrfHead(LinearHead):
    """It trains on the likelihood of the whole sequence, and predicts each tag's marginal probability."""

    def __init__(self, config: Any, *parts: nn.Module, pretrained: bool = False) -> None:
        super().__init__(config, *parts, pretrained=pretrained)
        tags = torch.arange(self.classifier_layer.out_features)
        kinds = (tags - 1) // 2
        invalid = (tags > 0) & (tags % 2 == 0) & (kinds[:, None] != kinds)
        self.register_buffer("prior", _INVALID * invalid, persistent=False)
        self.learned = nn.Parameter(torch.zeros(len(tags), len(tags)))

    @property
    def transitions(self) -> Tensor:
        """The score of going from the row's tag to the column's."""
        return self.get_buffer("prior") + _LR_FACTOR * self.learned

    def reset(self) -> None:
        super().reset()
        nn.init.zeros_(self.learned)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        emissions = super().forward(vectors, batch).float()
        if self.training:
            return emissions
        before = _messages(emissions, self.transitions.T, batch, from_end=False)
        return before + emissions + _messages(emissions, self.transitions, batch, from_end=True)

    def exported(self, vectors: Tensor, batch: Batch) -> tuple[Tensor, ...]:
        return super().forward(vectors, batch), self.transitions

    def given_targets(self, logits: Tensor, targets: Tensor, batch: Batch) -> Tensor:
        """Each tag's logits given the gold tag before it. Their cross-entropies sum to the sequence's."""
        windows = _windows(batch)
        follows = windows.diff(prepend=windows[:1] - 1) == 0
        arriving = self.transitions[targets.roll(1).clamp(min=0)] * follows[:, None]
        return arriving + logits + _messages(logits, self.transitions, batch, from_end=True)


def _windows(batch: Batch) -> Tensor:
    """Which window each word is in, counted from 1. Filler rows are in window 0."""
    return (batch.positions == 0).cumsum(0)[batch.picked] * (batch.outputs != NO_OUTPUT)


def _messages(emissions: Tensor, transitions: Tensor, batch: Batch, *, from_end: bool) -> Tensor:
    """For each word and tag, the log of the summed scores of all ways to tag the words on one side of it."""
    count, length = sum(n for n, _ in batch.shape.groups) + 1, batch.shape.groups[0][1]
    places = (batch.positions[batch.picked], _windows(batch))
    scores = emissions.new_zeros(length, count, emissions.shape[1]).index_put(places, emissions).unbind()
    is_word = batch.ids.new_zeros(length, count).index_put(places, torch.ones_like(batch.picked)).bool()
    message, found = torch.zeros_like(scores[0]), {}
    for position in reversed(range(length)) if from_end else range(length):
        found[position] = message
        passed = (transitions + (scores[position] + message)[:, None]).logsumexp(-1)
        message = torch.where(is_word[position, :, None], passed, message)
    return torch.stack([found[position] for position in range(length)])[places]
