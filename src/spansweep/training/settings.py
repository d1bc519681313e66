"""The `train` group, and the point that a trial trains."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from ..errors import require
from ..tasks.settings import Head

Optimizer = Literal["adam", "adamw"]
Schedule = Literal["linear", "cosine", "constant"]

# torch's defaults, used when weight decay is not an axis.
DEFAULT_WEIGHT_DECAY = {"adam": 0.0, "adamw": 0.01}
DEFAULT_AUXILIARY_WEIGHT = 0.5


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """What every trial of a sweep shares."""

    epochs: int = 10
    max_length: int = 128
    clip: float = 1.0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    deterministic: bool = False
    cuda_graphs: bool = True

    def __post_init__(self) -> None:
        require(self.epochs >= 1, "train.epochs", "at least 1", self.epochs)
        require(self.max_length >= 16, "train.max_length", "at least 16", self.max_length)
        require(self.clip > 0, "train.clip", "above 0", self.clip)


@dataclass(frozen=True, kw_only=True)
class Variant:
    """The axes that change a trial's network or its examples. None leaves one to the task."""

    model: str
    fraction: float | None = None
    head: Head | None = None
    encoders: int | None = None
    typed: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Point(Variant):
    """One combination of hyperparameters. `dropout` sets every rate, and `head_dropout` the head's alone."""

    lr: float
    eps: float = 1e-8
    batch_size: int = 32
    optimizer: Optimizer = "adamw"
    weight_decay: float = 0.01
    warmup: float = 0.1
    schedule: Schedule = "linear"
    dropout: float | None = None
    head_dropout: float | None = None
    auxiliary_weight: float | None = None

    @property
    def variant(self) -> Variant:
        return Variant(**{field.name: getattr(self, field.name) for field in fields(Variant)})

    @property
    def computation(self) -> "Point":
        """Equal for points that train alike: with no weight decay, AdamW is Adam."""
        return replace(self, optimizer="adam") if self.weight_decay == 0 else self
