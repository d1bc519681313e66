"""Adam and AdamW as two fused kernels over one flat buffer, and the learning-rate schedule."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from .settings import Point


class FlatWeights:
    """Moves parameters into one buffer. Matrices come first, since only they decay."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self.parameters = sorted(parameters, key=lambda p: p.dim() < 2)
        self.decayed = sum(p.numel() for p in parameters if p.dim() >= 2)
        self.values = torch.cat([p.detach().flatten() for p in self.parameters])
        self.gradients = torch.zeros_like(self.values)
        views = self.values.split([p.numel() for p in self.parameters])
        for parameter, view in zip(self.parameters, views, strict=True):
            parameter.data = view.view_as(parameter)

    def backward(self, loss: Tensor) -> None:
        """Overwrite `gradients` with those of `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([gradient.flatten() for gradient in gradients], out=self.gradients)


class FlatAdam:
    def __init__(self, weights: FlatWeights, point: Point, clip: float) -> None:
        self._gradients, self._point, self._clip = weights.gradients, point, clip
        buffers = [weights.values, weights.gradients, *(torch.zeros_like(weights.values) for _ in range(2))]
        self._groups = [
            ([[buffer[part]] for buffer in buffers], [weights.values.new_zeros(())], decay)
            for part, decay in [
                (slice(weights.decayed), point.weight_decay),
                (slice(weights.decayed, None), 0.0),
            ]
        ]

    def step(self, lr: float, weight: float = 1) -> None:
        """`weight` scales the gradients after clipping, which would otherwise undo it."""
        # The kernel divides the gradients by this as it reads them, so clipping takes no pass of its own.
        excess = ((torch.linalg.vector_norm(self._gradients) + 1e-6) / self._clip).clamp(min=1) / weight
        for (values, gradients, means, squares), steps, decay in self._groups:
            adam(
                values,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                grad_scale=excess,
                decoupled_weight_decay=self._point.optimizer == "adamw",
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=lr,
                weight_decay=decay,
                eps=self._point.eps,
                maximize=False,
            )


def learning_rate(point: Point, step: int, steps: int) -> float:
    """The rate at `step`, counted from 0, as transformers' schedules of the same names give it."""
    warmup = math.ceil(point.warmup * steps)
    if step < warmup:
        return point.lr * step / warmup
    progress = (step - warmup) / (steps - warmup)
    factor = {"linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2, "constant": 1}
    return point.lr * factor[point.schedule]
