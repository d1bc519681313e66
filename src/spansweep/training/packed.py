"""The packed engine's updates: one flat buffer, fused Adam, a sliced vocabulary and CUDA graphs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ..encoders.packed.vocabulary import SlicedVocabulary
from ..encoders.packing import Batch
from .config import TrialConfig
from .graphs import GraphedBackward, Record
from .standard import Loss, optimizer_group

# A graph holds the forward and backward pass, so it outlives a change of these. Any other setting may be
# fixed in it.
_OUTSIDE_GRAPHS = (
    *("lr", "eps", "optimizer", "weight_decay", "clip", "layer_decay", "head_lr_factor", "auxiliary_weight"),
    *("warmup", "schedule", "batch_size", "epochs", "validations", "patience"),
)


def can_slice(config: TrialConfig) -> bool:
    return config.optimizer == "adamw" or config.weight_decay == 0


def pass_settings(config: TrialConfig) -> dict[str, Any]:
    """The settings that a forward and backward pass may depend on."""
    return {name: value for name, value in config.values.items() if name not in _OUTSIDE_GRAPHS}


class PackedEngine:
    """Computes what `StandardEngine` does, and has its methods."""

    def __init__(
        self, model: nn.Module, loss: Loss, used_ids: Mapping[Any, np.ndarray], graphs: Record | str
    ) -> None:
        """`used_ids` has the encoders whose vocabulary to slice. `graphs` records them, or says why not."""
        self._loss, self._record = loss, graphs
        self.graphs: GraphedBackward | None = None
        self._config: TrialConfig | None = None
        self.vocabularies = [
            SlicedVocabulary(encoder, embedding.weight, ids)
            for encoder, ids in used_ids.items()
            if type(embedding := encoder.get_input_embeddings()) is nn.Embedding
            and embedding.weight.requires_grad
        ]
        trained = [
            *(each.rows for each in self.vocabularies),
            *(p for p in model.parameters() if p.requires_grad),
        ]
        # Matrices come first, so that those which decay lie together.
        self._parameters = sorted(trained, key=lambda parameter: parameter.dim() < 2)
        self._values = torch.cat([parameter.detach().flatten() for parameter in self._parameters])
        self._gradients = torch.zeros_like(self._values)
        for parameter, view in self._views(self._values).items():
            parameter.data = view

    @property
    def cuda_graphs(self) -> str:
        if self.graphs is None:
            return f"off: {self._record}"
        return f"refused: {self.graphs.refusal}" if self.graphs.refusal else "on"

    def start(self, config: TrialConfig, lr_factors: Mapping[nn.Parameter, float]) -> None:
        is_alike = self._config and pass_settings(self._config) == pass_settings(config)
        if not is_alike and not isinstance(self._record, str):
            self.graphs = GraphedBackward(self._backward, self._gradients, self._record)
        self._config = config
        self._factors: dict[Any, float] = {**lr_factors}
        self._factors |= {each.rows: self._factors[each.table] for each in self.vocabularies}
        # The last trial's moments go first, or the peak would hold both.
        self._groups: list[Any] = []
        buffers = [self._values, self._gradients, *(torch.zeros_like(self._values) for _ in range(2))]
        start = 0
        for key, run in groupby(self._parameters, lambda p: optimizer_group(p, self._factors[p], config)):
            part = slice(start, start := start + sum(parameter.numel() for parameter in run))
            self._groups.append((*key, [[buffer[part]] for buffer in buffers], [self._values.new_zeros(())]))

    def backward(self, batch: Batch, component: int) -> Tensor:
        return (self.graphs or self._backward)(batch, component)

    def _backward(self, batch: Batch, component: int) -> Tensor:
        loss = self._loss(batch, component)
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        torch.cat([gradient.flatten() for gradient in gradients], out=self._gradients)
        return loss.detach()

    def step(self, lr: float, weight: float) -> None:
        config = self._config
        assert config
        # The kernel divides the gradients by this as it reads them, so clipping takes no pass of its own.
        excess = ((torch.linalg.vector_norm(self._gradients) + 1e-6) / config.clip).clamp(min=1) / weight
        for factor, decay, (values, gradients, means, squares), steps in self._groups:
            adam(
                values,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                grad_scale=excess,
                decoupled_weight_decay=config.optimizer == "adamw",
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=lr * factor,
                weight_decay=decay,
                eps=config.eps,
                maximize=False,
            )
        for each in self.vocabularies:
            each.decay *= 1 - lr * self._factors[each.rows] * (config.weight_decay or 0)

    def gradients(self) -> dict[Tensor, Tensor]:
        found = self._views(self._gradients)
        return found | {each.table: each.as_table(found.pop(each.rows)) for each in self.vocabularies}

    def snapshot(self) -> Any:
        return self._values.clone(), [each.decay for each in self.vocabularies]

    def restore(self, snapshot: Any) -> None:
        self._values.copy_(snapshot[0])
        for vocabulary, decay in zip(self.vocabularies, snapshot[1], strict=True):
            vocabulary.decay = decay

    @contextmanager
    def whole_model(self) -> Iterator[None]:
        with ExitStack() as stack:
            for vocabulary in self.vocabularies:
                stack.enter_context(vocabulary.written_back())
            yield

    def _views(self, buffer: Tensor) -> dict[Tensor, Tensor]:
        parts = buffer.split([parameter.numel() for parameter in self._parameters])
        return {p: part.view_as(p) for p, part in zip(self._parameters, parts, strict=True)}
