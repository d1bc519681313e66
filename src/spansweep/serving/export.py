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
from ..encoders.smoothing import smooth
from ..errors import InputError, first_line
from ..tasks.checkpoint import Checkpoint, member_folders, save_ensemble, write_task
from ..tasks.network import Head, encoders_of
from ..tasks.settings import own_tasks, task_package
from .compact import window_inputs

_OPSET = 17
# For each component, the most windows whose activations are measured.
_WINDOWS = 32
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
    """Write a new folder for `Predictor`. The labelled `sample` gives the windows to measure and trace."""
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
    windows = [_sample_windows(each) for each in sequences]
    folder.mkdir()
    graphs = {}
    for place, model in enumerate(encoders_of(networks), 1):
        numbers = [number for number, network in enumerate(networks) if network.pretrained is model]
        levitates = any(sequences[number].levitation for number in numbers)
        plain = _Encoder(model.base_model, levitates, every_layer=False)
        smooth(plain, ([each[name] for name in _ENCODER_INPUTS] for n in numbers for each in windows[n]))
        for number in numbers:
            head, longest = networks[number].head, windows[number][0]
            encoder = _Encoder(model.base_model, levitates, every_layer=head.every_layer)
            inputs = {name: longest[name] for name in _ENCODER_INPUTS}
            graphs[number] = names = {
                "encoder": f"encoder{place}{'-layers' * head.every_layer}.onnx",
                "head": f"head{number + 1}.onnx",
            }
            if not (path := folder / names["encoder"]).exists():
                (_trace_to_int8 if int8 else _trace)(encoder, inputs, path)
            with torch.no_grad():
                inputs = {"vectors": encoder(*inputs.values()), "candidates": longest["candidates"]}
            _trace(_Head(head), inputs, folder / names["head"])
    tokenizer = checkpoint.tokenizer
    compact = {"graphs": [graphs[n] for n in sorted(graphs)], "tokenizer": tokenizer.save_bare(folder)}
    write_task(folder, task, tokenizer.max_length, compact=compact)


def _sample_windows(sequences: Sequences) -> list[dict[str, Tensor]]:
    """Some of every length. The first is a long one, since a model may skip a mask for a short one."""
    order = (-sequences.lengths).argsort(kind="stable")
    asked = (window_inputs(sequences, window) for window in order[:: len(order) // _WINDOWS + 1])
    found = [{name: torch.from_numpy(a) for name, a in inputs.items()} for inputs, rows in asked if len(rows)]
    if not found:
        raise InputError("the training texts give this model nothing to classify, so it cannot be traced")
    return found


def _trace_to_int8(module: nn.Module, inputs: Mapping[str, Tensor], path: Path) -> None:
    # Past 2 GB, the exporter writes the weights as further files beside the graph.
    with tempfile.TemporaryDirectory() as scratch, _unreported():
        _trace(module, inputs, floats := Path(scratch, path.name))
        quantize(floats, path)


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

    def __init__(self, base: Any, levitates: bool, *, every_layer: bool) -> None:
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
