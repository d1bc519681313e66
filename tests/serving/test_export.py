"""Traced graphs against torch, on encoders with random weights."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import synthetic
from spansweep.corpus.document import Document
from spansweep.errors import InputError
from spansweep.serving.export import export
from spansweep.serving.predictor import Predictor
from spansweep.tasks.checkpoint import save_ensemble
from spansweep.training.config import TrialConfig
from spansweep.training.learner import Learner

# The first has several windows, and the sample that is traced has none so short as the second.
TEXTS = [
    Document(" ".join(f"w{n}" for n in range(150))),
    Document("w3"),
    Document(""),
    *synthetic.linked_documents(12, 300, seed=5),
]
SAMPLE = synthetic.linked_documents(30, 300, seed=1)


def saved(encoder, folder, task="entities", seed=0, **options):
    workload = synthetic.workload(encoder, max_length=48, train=30, validation=2, task=task, **options)
    config = TrialConfig(engine="standard")
    learner = Learner(workload, config)
    learner.reset(config, seed)
    with torch.no_grad():
        # A new head has weights of zero, which would hide a mistake in what they multiply.
        for parameter in (p for network in learner.networks for p in network.head.parameters()):
            parameter += 0.05 * torch.randn_like(parameter)
    learner.save(folder)
    return folder


def assert_alike(checkpoint, compact):
    ours, theirs = Predictor(compact), Predictor(checkpoint)
    for number in range(len(ours.task.components)):
        found, expected = (np.asarray(each.forward(number, TEXTS)[1]) for each in (ours, theirs))
        assert expected.std(0).max() > 1e-3
        np.testing.assert_allclose(found, expected, atol=2e-4)
    assert list(ours.predict(TEXTS[:3])) == list(theirs.predict(TEXTS[:3]))


@pytest.mark.parametrize(
    ("architecture", "task", "options"),
    [
        *((name, "entities", {}) for name in synthetic.ARCHITECTURES),
        *((name, "joint", {}) for name in ("roberta", "distilbert", "deberta-v2", "modernbert")),
        ("bert", "entities", {"crf": True}),
        ("bert", "joint", {"encoders": 2, "entity_context": 8}),
        *(("bert", "relations", {"head": head}) for head in ("markers", "textcnn", "dpcnn")),
    ],
    ids=str,
)
def test_before_quantising_the_graphs_give_torchs_probabilities(
    encoder_folder, tmp_path, architecture, task, options
):
    checkpoint = saved(encoder_folder(architecture), tmp_path / "torch", task, **options)
    export(checkpoint, SAMPLE, tmp_path / "onnx", int8=False)
    assert_alike(checkpoint, tmp_path / "onnx")
    assert len(list(tmp_path.glob("onnx/encoder*"))) == options.get("encoders", 1)


def test_an_ensemble_stays_one(encoder_folder, tmp_path):
    members = [saved(encoder_folder(), tmp_path / str(seed), seed=seed) for seed in range(2)]
    save_ensemble(members, tmp_path / "torch")
    export(tmp_path / "torch", SAMPLE, tmp_path / "onnx", int8=False)
    assert_alike(tmp_path / "torch", tmp_path / "onnx")


@pytest.fixture(scope="module")
def quantised(encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    export(saved(encoder_folder(), folder / "torch"), SAMPLE, folder / "onnx")
    return folder, Predictor(folder / "onnx")


def test_int8_is_smaller_and_near_but_not_equal(quantised):
    folder, compact = quantised
    found, expected = (
        np.asarray(each.forward(0, TEXTS)[1]) for each in (compact, Predictor(folder / "torch"))
    )
    assert 1e-4 < np.abs(found - expected).mean() < 0.02
    weights = onnx.load(folder / "onnx/encoder1.onnx").graph.initializer
    matrices = [onnx.numpy_helper.to_array(each) for each in weights if len(each.dims) == 2]
    assert {each.dtype.itemsize for each in matrices if each.size > 500} == {1}
    # Larger ones saturate on a processor with no VNNI.
    assert max(np.abs(each).max() for each in matrices if each.dtype == np.int8) <= 64


@settings(max_examples=20)
@given(st.lists(st.sampled_from(TEXTS), min_size=2, max_size=5))
def test_a_texts_answer_does_not_depend_on_the_texts_beside_it(quantised, texts):
    _, compact = quantised
    for text, together in zip(texts, compact.probabilities(texts), strict=True):
        np.testing.assert_array_equal(together, next(compact.probabilities([text])))


def test_every_task_imports_without_torch():
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None); import spansweep.serving.compact; "
        "from spansweep.tasks import settings, task; "
        "print([task.task_class(n).name for n in settings.own_tasks()])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'joint', 'relations'" in done.stdout, done.stderr


def test_a_compact_model_refuses_a_gpu(quantised):
    with pytest.raises(InputError, match="runs on the CPU"):
        Predictor(quantised[0] / "onnx", device="cuda")
