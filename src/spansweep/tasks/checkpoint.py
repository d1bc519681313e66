"""A trained model on disk: the Hugging Face layout, and a file that says how text is read for it.

A second encoder lies in a folder of its own, and heads that transformers has no class for in one more file.
An ensemble is a manifest that names its members' folders.
"""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from safetensors.torch import load_file, save_file
from torch import nn

from ..encoders.loading import load_tokenizer
from ..encoders.tokens import WordTokenizer
from ..errors import InputError, check_format
from .network import Network, encoders_of
from .task import Task, task_class

FORMAT = 1
MANIFEST = "spansweep.json"
_HEADS = "heads.safetensors"


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    task: Task
    networks: Sequence[Network]
    tokenizer: WordTokenizer

    def save(self, folder: Path) -> None:
        for encoder, home in zip(encoders_of(self.networks), _homes(folder, self.task), strict=True):
            encoder.save_pretrained(home)
        if heads := _own_heads(self.networks):
            # Copies, since in training the weights are views of one buffer, which safetensors refuses.
            save_file({name: value.clone() for name, value in heads.state_dict().items()}, folder / _HEADS)
        self.tokenizer.pretrained.save_pretrained(folder)
        _write(folder, task=self.task.name, labels=asdict(self.task), max_length=self.tokenizer.max_length)

    @classmethod
    def load_members(cls, folder: Path) -> list[Self]:
        """The one model in the folder, or those of an ensemble."""
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} is not a spansweep checkpoint: it holds no {MANIFEST}")
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        check_format(f"the checkpoint in {folder}", manifest["format"], FORMAT)
        if "members" in manifest:
            return [member for name in manifest["members"] for member in cls.load_members(folder / name)]
        task = task_class(manifest["task"])(**manifest["labels"])
        networks = task.load_networks(_homes(folder, task))
        if heads := _own_heads(networks):
            heads.load_state_dict(load_file(folder / _HEADS))
        tokenizer = WordTokenizer(load_tokenizer(folder), manifest["max_length"])
        return [cls(task=task, networks=networks, tokenizer=tokenizer)]


def save_ensemble(members: Iterable[Path], folder: Path) -> None:
    """Of checkpoints that learned one task from one dataset."""
    names = [shutil.copytree(member, folder / f"member{n}").name for n, member in enumerate(members, 1)]
    _write(folder, members=names)


def _write(folder: Path, **manifest: Any) -> None:
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, **manifest}, indent=2), encoding="utf-8")


def _homes(folder: Path, task: Task) -> list[Path]:
    return [folder, *(folder / f"encoder{number}" for number in range(2, task.encoder_count + 1))]


def _own_heads(networks: Sequence[Network]) -> nn.ModuleList:
    return nn.ModuleList(
        each.head for each in networks if each.head.classifier_layer not in set(each.pretrained.modules())
    )
