"""All that a trial depends on. A new hyperparameter is a field of `TrialConfig` and the line that uses it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from ..setting import setting, settings_of

# torch's defaults, which hold unless weight decay is set.
DEFAULT_WEIGHT_DECAY = {"adam": 0.0, "adamw": 0.01}


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """Where trials run. These are no axes, since they do not change what a trial computes."""

    device: Literal["auto", "cpu", "cuda"] = setting("auto", "`auto` takes a GPU if one can run a kernel.")
    deterministic: bool = setting(False, "Makes a trial repeat exactly on a GPU, at some cost in speed.")
    cuda_graphs: bool = setting(True, "Lets the packed engine replay each step on a GPU as a CUDA graph.")


@dataclass(frozen=True, kw_only=True)
class TrialConfig:
    """Every field can be an axis of a search."""

    model: str = setting(
        "",
        "The encoders to compare, as presets, names or folders. The default is `model.name`.",
        group="space",
        invalidates="tokens",
    )
    fraction: float | None = setting(
        None,
        "The share of the training texts to learn from. `data.fraction` is the same key.",
        group="space",
        above=0,
        at_most=1,
        invalidates="tokens",
    )
    lr: float = setting(3e-5, "The peak learning rate.", group="space", above=0, scale="log")
    eps: float = setting(1e-8, "Adam's epsilon.", group="space", above=0, scale="log", minor=True)
    batch_size: int = setting(32, "The number of windows in a step.", group="space", above=0, scale="log")
    optimizer: Literal["adam", "adamw"] = setting(
        "adamw", "Adam applies weight decay as an L2 term, and AdamW decouples it.", group="space", minor=True
    )
    weight_decay: float | None = setting(
        None,
        "Unless it is set, it is 0 for Adam and 0.01 for AdamW. Biases and norms never decay.",
        group="space",
        at_least=0,
        scale="linear",
    )
    warmup: float = setting(
        0.1,
        "The share of the steps over which the learning rate rises.",
        group="space",
        at_least=0,
        at_most=1,
        scale="linear",
    )
    schedule: Literal["linear", "cosine", "constant"] = setting(
        "linear", "How the learning rate falls after the warm-up.", group="space"
    )
    dropout: float | None = setting(
        None,
        "The rate of every dropout layer. Unless it is set, the encoder keeps its own.",
        group="space",
        at_least=0,
        below=1,
        scale="linear",
    )
    head_dropout: float | None = setting(
        None, "The rate of the head's dropout alone.", group="space", at_least=0, below=1, scale="linear"
    )
    auxiliary_weight: float | None = setting(
        None,
        "The weight of the auxiliary tasks' gradients. Unless it is set, it is 0.5.",
        group="space",
        at_least=0,
        scale="linear",
    )
    epochs: int = setting(10, "The number of passes over the training texts.", at_least=1, scale="log")
    validations: int | None = setting(
        None,
        "How many evenly spaced epochs are validated, the last among them. Unless it is set, all are.",
        at_least=1,
        scale="log",
    )
    patience: int | None = setting(
        None,
        "A trial stops early after this many epochs without a better validation score.",
        at_least=1,
        scale="linear",
    )
    max_length: int = setting(
        128,
        "The number of tokens in a window. A longer text becomes several windows.",
        at_least=16,
        scale="log",
        invalidates="tokens",
    )
    clip: float = setting(1.0, "The largest gradient norm.", above=0, scale="log")
    layer_decay: float = setting(
        1.0,
        "Each layer learns at this share of the rate of the layer above it.",
        above=0,
        at_most=1,
        scale="linear",
    )
    head_lr_factor: float = setting(1.0, "The head learns at this multiple of `lr`.", above=0, scale="log")
    freeze_layers: int = setting(
        0,
        "The number of layers, from the bottom, that do not train.",
        at_least=0,
        scale="linear",
        invalidates="model",
    )
    freeze_embeddings: bool | None = setting(
        None,
        "Unless it is set, the embeddings are frozen when any layer is, and with LoRA.",
        invalidates="model",
    )
    lora_rank: int = setting(
        0,
        "Above 0, LoRA adapters of this rank train in place of the encoder. They are merged when saved.",
        at_least=0,
        scale="linear",
        invalidates="model",
    )
    label_smoothing: float = setting(
        0.0, "The share of each target that is spread over all classes.", at_least=0, below=1, scale="linear"
    )
    class_weights: float = setting(
        0.0,
        "A class weighs its frequency to the power of minus this: 0 is no weighting, and 1 is balanced.",
        at_least=0,
        at_most=1,
        scale="linear",
    )
    mention_swap: float = setting(
        0.0,
        "The share of the entities whose text is replaced, in each epoch, by that of another of their type.",
        at_least=0,
        at_most=1,
        scale="linear",
        invalidates="tokens",
    )
    precision: Literal["auto", "fp32", "bf16"] = setting(
        "auto", "`auto` is bf16 on a GPU that has it, and fp32 elsewhere.", invalidates="model"
    )
    engine: Literal["auto", "standard"] = setting(
        "auto",
        "`auto` takes the packed engine where it applies, and `standard` is plain PyTorch.",
        invalidates="model",
    )
    # The task's own settings, as pairs of name and value. A change of any invalidates the tokens.
    task_settings: tuple[tuple[str, Any], ...] = ()

    def __post_init__(self) -> None:
        if self.weight_decay is None:
            object.__setattr__(self, "weight_decay", DEFAULT_WEIGHT_DECAY[self.optimizer])

    def learning_rate(self, step: float, steps: int) -> float:
        """The rate at `step`, counted from 0, as transformers' schedules of the same names give it."""
        warmup = math.ceil(self.warmup * steps)
        if step < warmup:
            return self.lr * step / warmup
        progress = (step - warmup) / (steps - warmup)
        factor = {"linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2, "constant": 1}
        return self.lr * factor[self.schedule]

    def is_validated(self, epoch: int) -> bool:
        """Whether this epoch, counted from 1, is one of `validations`."""
        count = min(self.validations or self.epochs, self.epochs)
        return epoch * count // self.epochs > (epoch - 1) * count // self.epochs

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `values`. A setting that is left out has its default."""
        own = {name: value for name, value in values.items() if name in settings_of(cls)}
        return cls(**own, task_settings=tuple(sorted(item for item in values.items() if item[0] not in own)))

    @cached_property
    def values(self) -> dict[str, Any]:
        """By name, the task's included."""
        return {name: getattr(self, name) for name in settings_of(type(self))} | dict(self.task_settings)

    @cached_property
    def variant(self) -> "TrialConfig":
        """Equal for trials that can share their tokens."""
        return self._keeping("tokens")

    @cached_property
    def model_variant(self) -> "TrialConfig":
        """Equal for trials that can share a loaded model."""
        return self._keeping("tokens", "model")

    @cached_property
    def computation(self) -> "TrialConfig":
        """Equal for trials that train alike: with no weight decay, AdamW is Adam."""
        return replace(self, optimizer="adam") if self.weight_decay == 0 else self

    def _keeping(self, *invalidated: str) -> "TrialConfig":
        names = [name for name, each in settings_of(type(self)).items() if each.invalidates in invalidated]
        return TrialConfig(**{name: self.values[name] for name in names}, task_settings=self.task_settings)
