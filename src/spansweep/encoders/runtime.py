"""ONNX Runtime, which is imported only through this file."""

import os
from pathlib import Path
from typing import Any

# Its official builds send telemetry unless this is set before it starts, and it has no later switch for all
# of it. This stays set, since a registered model runs outside any call of spansweep's.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_ERRORS_ONLY = 3


def open_session(graph: Path, threads: int | None = None) -> Any:
    """With no `threads`, it takes OMP_NUM_THREADS as torch does, or else every core."""
    options, wanted = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = threads or (int(wanted) if wanted.isdecimal() else 0)
    # Its threads would spin between calls, on cores that other workers need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = _ERRORS_ONLY
    # On a CPU, the fused sum and norm is slower than the two apart.
    return onnxruntime.InferenceSession(
        str(graph), options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def quantize(source: Path, target: Path) -> None:
    """Weights become 8-bit integers. Activations do so as the graph runs, by their range in each call."""
    from onnxruntime.quantization import quantize_dynamic

    # Without VNNI, an x86 processor adds pairs of products in 16 bits, which saturate unless the weights
    # keep to 7. They do so everywhere, so that the gate's verdict holds on other processors than its own.
    quantize_dynamic(
        source, target, op_types_to_quantize=["MatMul", "Gather"], per_channel=True, reduce_range=True
    )
