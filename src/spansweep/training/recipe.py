"""Settings in a form that carries over from one encoder to another."""

from dataclasses import dataclass
from typing import Any, Self

# On a CPU, a step's update of the weights costs about as much as this many tokens.
STEP_TOKENS = 100
BASE_WEIGHTS, _BASE_LR = 85e6, 1e-4


@dataclass(frozen=True, kw_only=True)
class EncoderSize:
    layers: int
    width: int

    @classmethod
    def of(cls, config: Any) -> Self:
        """From a transformers configuration."""
        return cls(layers=config.num_hidden_layers, width=config.hidden_size)

    @property
    def weights(self) -> int:
        """About as many as each token is multiplied with."""
        return 12 * self.layers * self.width**2


@dataclass(frozen=True, kw_only=True)
class Recipe:
    # The multiple of a rate that is 1e-4 for a base encoder, and rises as encoders get smaller.
    lr_factor: float
    # The embeddings' share of the top layer's rate.
    bottom_share: float
    head_lr_factor: float
    batch_size: int
    mention_swap: float

    def values(self, size: EncoderSize) -> dict[str, Any]:
        """The settings of a trial."""
        return {
            "lr": float(f"{self.lr_factor * _BASE_LR * (BASE_WEIGHTS / size.weights) ** (2 / 3):.2g}"),
            "layer_decay": round(self.bottom_share ** (1 / size.layers), 2),
            "head_lr_factor": self.head_lr_factor,
            "batch_size": self.batch_size,
            "mention_swap": self.mention_swap,
        }
