"""A checkpoint to a compact model: its encoders traced to ONNX and quantised, and its heads as they are."""

import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from ..corpus.document import Document
from ..encoders.forward import levitated
from ..encoders.packing import Batch, Shape
from ..encoders.runtime import quantize
from ..encoders.sequences import Sequences
from ..errors import InputError, first_line
from ..tasks.checkpoint import Checkpoint, member_folders, save_ensemble, write_task
from ..tasks.network import Head, encoders_of
from ..tasks.settings import own_tasks, task_package
from .compact import window_inputs

_OPSET = 17
_ENCODER_INPUTS = ("ids", "picked", "positions", "owners")


def require_torch_free(task: str) -> None:
    """A task from another package may import torch at its top. Only a new process can show that."""
    if task in own_tasks():
        return
    module = f"{task_package(task)}.task"
    code = "import sys; sys.path[:] = sys.argv[2:]; sys.modules.update(torch=None, transformers=None); "
    command = [sys.executable, "-c", code + "__import__(sys.argv[1])", module, *sys.path]
    if subprocess.run(command, capture_output=True).returncode:
        raise InputError(
            f"task={task} cannot be compressed, since {module} does not import without torch and "
            "transformers; import them inside new_head, and decode from np.asarray(probabilities)"
        )


def export(checkpoint: Path, sample: Sequence[Document], folder: Path, *, int8: bool = True) -> None:
    """Write a new folder for `Predictor`. The labelled `sample` gives each component a window to trace."""
    members = member_folders(checkpoint)
    if len(members) == 1:
        _export_member(members[0], sample, folder, int8)
        return
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, member.name) for member in members]
        for member, copy in zip(members, copies, strict=True):
            _export_member(member, sample, copy, int8)
        save_ensemble(copies, folder)


def _export_member(source: Path, sample: Sequence[Document], folder: Path, int8: bool) -> None:
    checkpoint = Checkpoint.load(source, packed=False)
    task, networks = checkpoint.task, checkpoint.networks
    sequences = [component.encode(sample, checkpoint.tokenizer).sequences for component in task.components]
    folder.mkdir()
    graphs = []
    for number, (network, own) in enumerate(zip(networks, sequences, strict=True)):
        sharing = [
            each
            for each, other in zip(sequences, networks, strict=True)
            if other.pretrained is network.pretrained
        ]
        every_layer, inputs = network.head.every_layer, _longest_window(own)
        encoder = _Encoder(network.pretrained.base_model, any(s.levitation for s in sharing), every_layer)
        place = encoders_of(networks).index(network.pretrained) + 1
        names = {"encoder": f"encoder{place}{'-layers' * every_layer}.onnx", "head": f"head{number + 1}.onnx"}
        given = {name: inputs[name] for name in _ENCODER_INPUTS}
        if not (folder / names["encoder"]).exists():
            # Past 2 GB, the exporter writes the weights as further files beside the graph.
            with tempfile.TemporaryDirectory() as scratch:
                _trace(encoder, given, floats := Path(scratch if int8 else folder, names["encoder"]))
                if int8:
                    with _unreported():
                        quantize(floats, folder / names["encoder"])
        with torch.no_grad():
            given = {"vectors": encoder(*given.values()), "candidates": inputs["candidates"]}
        _trace(_Head(network.head), given, folder / names["head"])
        graphs.append(names)
    compact = {"graphs": graphs, "tokenizer": checkpoint.tokenizer.save_bare(folder)}
    write_task(folder, task, checkpoint.tokenizer.max_length, compact=compact)


def _longest_window(sequences: Sequences) -> dict[str, Tensor]:
    """Of those that give logits. On a short one, a model may skip a mask that the graph must have."""
    for window in (-sequences.lengths).argsort(kind="stable"):
        inputs, rows = window_inputs(sequences, window)
        if len(rows):
            return {name: torch.from_numpy(each) for name, each in inputs.items()}
    raise InputError("the training texts give this model nothing to classify, so it cannot be traced")


def _trace(module: nn.Module, inputs: Mapping[str, Tensor], path: Path) -> None:
    try:
        with _unreported(), torch.no_grad():
            # Tracing needs no onnxscript, which torch's newer exporter does.
            torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                str(path),
                input_names=list(inputs),
                dynamic_axes={name: {0: f"rows_of_{name}"} for name in inputs},
                opset_version=_OPSET,
                dynamo=False,
            )
    # A model's own code runs here, and may fail in any way.
    except Exception as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"torch cannot export this model to ONNX ({cause})") from error


@contextmanager
def _unreported() -> Iterator[None]:
    """Tracing warns of every Python condition in a model, and the quantiser advises on the root logger."""
    root, nowhere = logging.getLogger(), logging.NullHandler()
    root.addHandler(nowhere)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.removeHandler(nowhere)


class _Encoder(nn.Module):
    """From one window to its picked tokens' vectors, by transformers' own forward pass."""

    def __init__(self, base: Any, levitates: bool, every_layer: bool) -> None:
        super().__init__()
        self.base, self._levitates, self._every_layer = base, levitates, every_layer

    def forward(self, ids: Tensor, picked: Tensor, positions: Tensor, owners: Tensor) -> Tensor:
        options = {"output_hidden_states": self._every_layer}
        if self._levitates:
            output = levitated(self.base, ids[None], _Window(positions, owners), 0, **options)
        else:
            output = self.base(ids[None], **options)
        hidden = torch.stack(output.hidden_states[1:], 2) if self._every_layer else output[0]
        return hidden[0].index_select(0, picked)


class _Window(Batch):
    """A batch of one unpadded sequence, whose length a trace leaves open."""

    def __init__(self, positions: Tensor, owners: Tensor) -> None:
        self.positions, self.owners = positions, owners
        self.token_of_slot, self.slot_is_real = torch.arange(owners.shape[0]), torch.ones_like(owners)
        self.shape = Shape(0, 0, (), levitated=True)

    def by_group(self, slots: Tensor) -> list[Tensor]:
        return [slots[None]]


class _Head(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, vectors: Tensor, candidates: Tensor) -> tuple[Tensor, ...]:
        batch: Any = SimpleNamespace(candidates=candidates)
        return self.head.exported(vectors, batch)
