"""SmoothQuant: move the outliers of a linear layer's inputs into its weights, which keeps its outputs.

A few channels of a transformer's activations are far larger than the rest. One 8-bit scale for them all would
leave the rest a few levels each. Weights have a scale for each output, and can take a share of the spread.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import torch
from torch import Tensor, nn


@torch.no_grad()
def smooth(model: nn.Module, sample: Iterable[Sequence[Tensor]]) -> None:
    """Change the model in place, by its activations when it is called with each of these arguments."""
    for layers, largest in _input_ranges(model, sample):
        weights = torch.cat([layer.weight for layer in layers]).abs().amax(0)
        # A channel that the sample left quiet may not stay so, and must not be scaled up for that.
        scales = (_floored(largest) / _floored(weights)).sqrt()
        divide = partial(_scaled, 1 / scales)
        for layer in layers:
            layer.weight = nn.Parameter(layer.weight * scales)
            layer.register_forward_pre_hook(divide)


def _input_ranges(
    model: nn.Module, sample: Iterable[Sequence[Tensor]]
) -> list[tuple[list[nn.Linear], Tensor]]:
    """Each input channel's largest magnitude. Layers of one input go together, so that it is scaled once."""
    leaders: dict[nn.Linear, nn.Linear] = {}
    largest: dict[nn.Linear, Tensor] = {}
    previous: tuple[Tensor, nn.Linear] | None = None

    def observe(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        nonlocal previous
        leader = leaders.setdefault(layer, previous[1] if previous and previous[0] is inputs[0] else layer)
        found = inputs[0].abs().flatten(0, -2).amax(0)
        largest[leader], previous = torch.maximum(largest.get(leader, found), found), (inputs[0], leader)

    hooks = [each.register_forward_pre_hook(observe) for each in model.modules() if type(each) is nn.Linear]
    for arguments in sample:
        model(*arguments)
    for hook in hooks:
        hook.remove()
    groups = defaultdict(list)
    for layer, leader in leaders.items():
        groups[leader].append(layer)
    return [(layers, largest[leader]) for leader, layers in groups.items()]


def _floored(magnitudes: Tensor) -> Tensor:
    return magnitudes.clamp(min=max(float(magnitudes.median()) / 2, 1e-6))


def _scaled(factors: Tensor, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return inputs[0] * factors
