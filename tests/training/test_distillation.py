import numpy as np
import pytest
import torch

from benchmarks import synthetic
from spansweep.corpus.document import Document
from spansweep.encoders.packing import pack
from spansweep.errors import RunError
from spansweep.training.config import TrialConfig
from spansweep.training.distillation import _Student, distil, soft_targets
from spansweep.training.learner import Learner

LABELLED, OTHERS = (synthetic.linked_documents(20, 300, seed=seed) for seed in (1, 7))


def oracle(workload):
    """A teacher that knows every text's labels, and has another window length than its student."""
    truth = {each.text: each for each in [*LABELLED, *OTHERS]}
    tokenizer = workload.task.tokenizer(workload.encoder.folder, 128)

    def teach(number, documents):
        component = workload.task.components[number]
        examples = component.encode([truth[each.text] for each in documents], tokenizer)
        logits = 30 * np.eye(len(component.class_names), dtype=np.float32)[examples.targets]
        return examples, examples.probabilities(logits)

    return teach


@pytest.mark.parametrize("task", ["entities", "relations", "joint"])
def test_a_perfect_teacher_gives_unlabelled_texts_their_true_targets(encoder_folder, task):
    workload = synthetic.workload(encoder_folder(), max_length=100, train=20, validation=2, task=task)
    given = workload.task.measure.entities_given
    unlabelled = [Document(d.text, d.entities if given else (), group=d.group) for d in OTHERS]
    examples, rows = soft_targets(oracle(workload), workload, LABELLED, unlabelled)
    tokenizer = workload.task.tokenizer(workload.encoder.folder, 100)
    for component, own, soft in zip(workload.task.components, examples, rows, strict=True):
        expected = component.encode([*LABELLED, *OTHERS], tokenizer).targets
        assert expected[len(expected) // 2 :].any()
        np.testing.assert_array_equal(own.targets, expected)
        np.testing.assert_allclose(soft, np.eye(soft.shape[1])[expected], atol=1e-6)


def test_a_label_counts_as_much_as_the_teacher(encoder_folder):
    workload = synthetic.workload(encoder_folder(), train=20, validation=2)
    tokenizer = workload.task.tokenizer(workload.encoder.folder, 128)

    def clueless(number, documents):
        examples = workload.task.encode(documents, tokenizer)
        return examples, np.full((len(examples.targets), 5), 0.2, np.float32)

    _, (rows,) = soft_targets(clueless, workload, LABELLED, [Document("w3 w4")])
    np.testing.assert_allclose(rows[:-2], 0.1 + np.eye(5)[workload.train[0].targets] / 2, atol=1e-6)
    np.testing.assert_allclose(rows[-2:], 0.2)


def test_with_certain_targets_the_loss_is_that_of_ordinary_training(encoder_folder):
    workload, config = (
        synthetic.workload(encoder_folder(), train=20, validation=2, task="joint"),
        TrialConfig(),
    )
    _, rows = soft_targets(oracle(workload), workload, LABELLED, [])
    learners = Learner(workload, config), _Student(workload, config, rows)
    for learner in learners:
        learner.reset(config, 0)
        learner.model.eval()
    for number, examples in enumerate(workload.train):
        batch = pack(examples.sequences, np.arange(5), torch.device("cpu"))
        torch.testing.assert_close(*(learner.loss(batch, number) for learner in learners))


def test_a_student_that_diverges_is_an_error(encoder_folder, tmp_path):
    workload = synthetic.workload(encoder_folder(), train=20, validation=2)
    with pytest.raises(RunError, match=r"lower compress\.lr"):
        distil(oracle(workload), workload, LABELLED, [], tmp_path, epochs=2, lr=1e30)
