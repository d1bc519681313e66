"""A trained model on disk: the Hugging Face layout, and a file that says how text is read for it.

A second encoder lies in a folder of its own, and heads that transformers has no class for in one more file.
An ensemble is a manifest that names its members' folders. A compact model has the same manifest beside
its ONNX graphs, and is read where there is no torch.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..corpus.document import Document
from ..corpus.segmenter import Segmenter
from ..encoders.tokens import WordTokenizer
from ..errors import InputError, check_format
from .task import Examples, Task, task_class

if TYPE_CHECKING:
    from torch import Tensor

    from .network import Network

# Format 2 adds the segmenter, the way of decoding and `crf` to `labels`. Format 3 adds `compact`.
FORMAT = 3
MANIFEST = "spansweep.json"
HEADS = "heads.safetensors"


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    task: Task
    networks: Sequence[Network]
    tokenizer: WordTokenizer

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        from .network import encoders_of

        for encoder, home in zip(encoders_of(self.networks), _homes(folder, self.task), strict=True):
            encoder.save_pretrained(home)
        if heads := _own_weights(self.networks):
            # Copies, since in training the weights are views of one buffer, which safetensors refuses.
            save_file({name: value.detach().clone() for name, value in heads.items()}, folder / HEADS)
        self.tokenizer.save(folder)
        write_task(folder, self.task, self.tokenizer.max_length)

    def forward(self, number: int, documents: Sequence[Document]) -> tuple[Examples, Tensor]:
        """That component's candidates about these documents, and their class probabilities."""
        from .inference import forward

        return forward(self.task.components[number], self.networks[number], self.tokenizer, documents)

    @classmethod
    def load_members(cls, folder: Path) -> list[Self]:
        """The one model in the folder, or those of an ensemble."""
        return [cls.load(member) for member in member_folders(folder)]

    @classmethod
    def load(cls, folder: Path, *, packed: bool = True) -> Self:
        """Unless it is `packed`, its networks stay plain PyTorch, which can be traced."""
        from safetensors.torch import load_file

        task = read_task(folder)
        networks = task.load_networks(_homes(folder, task))
        if heads := _own_weights(networks):
            stored = load_file(folder / HEADS)
            for name, value in heads.items():
                value.detach().copy_(stored[name])
        for network in networks if packed else ():
            network.use_packed_forward()
        return cls(
            task=task,
            networks=networks,
            tokenizer=task.tokenizer(folder, read_manifest(folder)["max_length"]),
        )


def member_folders(folder: Path) -> list[Path]:
    """An ensemble's members, the winning run first, or else the folder itself."""
    return [folder / name for name in read_manifest(folder).get("members", ["."])]


def read_task(folder: Path) -> Task:
    manifest = read_manifest(folder)
    labels = manifest["labels"] | {"segmenter": Segmenter(**manifest["labels"].get("segmenter", {}))}
    task = task_class(manifest["task"])(**labels)
    return task.as_in_format_1() if manifest["format"] == 1 else task


def write_task(folder: Path, task: Task, max_length: int, **more: Any) -> None:
    _write(folder, task=task.name, labels=asdict(task), max_length=max_length, **more)


def is_compact(folder: Path) -> bool:
    return "compact" in read_manifest(member_folders(folder)[0])


def save_ensemble(members: Iterable[Path], folder: Path) -> None:
    """Of checkpoints that learned one task from one dataset."""
    names = [shutil.copytree(member, folder / f"member{n}").name for n, member in enumerate(members, 1)]
    _write(folder, members=names)


def read_manifest(folder: Path) -> Any:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a spansweep checkpoint: it holds no {MANIFEST}")
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    check_format(f"the checkpoint in {folder}", manifest["format"], FORMAT)
    return manifest


def _write(folder: Path, **manifest: Any) -> None:
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, **manifest}, indent=2), encoding="utf-8")


def _homes(folder: Path, task: Task) -> list[Path]:
    return [folder, *(folder / f"encoder{number}" for number in range(2, task.encoder_count + 1))]


def _own_weights(networks: Sequence[Network]) -> dict[str, Tensor]:
    """Those of the heads that no transformers model holds."""
    from torch import nn

    held = {parameter for each in networks for parameter in each.pretrained.parameters()}
    weights = nn.ModuleList(each.head for each in networks).state_dict(keep_vars=True)
    return {name: value for name, value in weights.items() if value not in held}
