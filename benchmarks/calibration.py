"""Calibration error on test, and how often an asked precision holds there.

Each model is trained once, and its predictions are kept. Validation and test are then drawn again and again
from those predictions.
"""

import argparse
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from spansweep.corpus.document import Document
from spansweep.corpus.segmenter import Segmenter
from spansweep.encoders.loading import fetch, silence_transformers
from spansweep.encoders.settings import ModelSettings
from spansweep.formats.reading import read_documents
from spansweep.scoring.calibration import Calibration
from spansweep.scoring.measure import Measure
from spansweep.scoring.reliability import Reliability, assess
from spansweep.selection.checks import PRECISION_TOLERANCE
from spansweep.serving.predictor import Predictor
from spansweep.tasks.task import task_class
from spansweep.training.config import TrainSettings, TrialConfig
from spansweep.training.learner import Learner
from spansweep.training.trial import Trial
from spansweep.training.workload import Workload

from .inputs import DEFAULT_DATA, ENCODERS

Part = tuple[str, slice]
PRECISIONS = (0.8, 0.9, 0.95)


@dataclass(frozen=True, kw_only=True)
class Case:
    """With several seeds, each draw takes the model that is best on its validation texts, as a sweep does."""

    train: Part
    validation: Part
    test: Part
    epochs: int
    task: str = "entities"
    model: str = "minilm"
    lr: float = 3e-4
    seeds: int = 1
    symmetric: tuple[str, ...] = ()


def _files(pattern: str) -> dict[str, Part]:
    names = {"train": "train", "validation": "dev", "test": "test"}
    return {split: (pattern.format(name), slice(None)) for split, name in names.items()}


_SEMEVAL = "semeval2010/TRAIN_FILE.TXT"
CASES = {
    "politics": Case(**_files("crossner/politics/{}.txt"), epochs=12),
    "wnut17": Case(**_files("wnut17/{}.conll"), epochs=2, lr=2e-4),
    "semeval": Case(
        train=(_SEMEVAL, slice(0, None, 3)),
        validation=(_SEMEVAL, slice(1, None, 6)),
        test=("semeval2010/TEST_FILE_FULL.TXT", slice(None)),
        task="relations",
        epochs=2,
        lr=2e-4,
    ),
    "scierc": Case(
        **_files("scierc/{}.json"),
        task="joint",
        model="tiny",
        epochs=3,
        lr=1e-3,
        symmetric=("COMPARE", "CONJUNCTION"),
    ),
    "selected": Case(**_files("crossner/politics/{}.txt"), model="tiny", epochs=5, lr=2e-3, seeds=8),
}


@dataclass(frozen=True)
class Predictions:
    """Of the validation texts and then the test texts, from each seed's model."""

    measure: Measure
    gold: list[Document]
    validation_texts: int
    found: list[list[Document]]


def train_and_predict(case: Case, data: Path) -> Predictions:
    """One fixed recipe, to its last epoch, so that only the draws choose anything on validation."""
    train, validation, test = (
        read_documents(data / name)[part] for name, part in (case.train, case.validation, case.test)
    )
    task = task_class(case.task).for_documents(train, case.symmetric, Segmenter.fit(train))
    config = TrialConfig(lr=case.lr, batch_size=16 if len(train) > 1000 else 8, epochs=case.epochs)
    encoder = fetch(ModelSettings(name=ENCODERS[case.model]))
    workload = Workload.build(task, encoder, TrainSettings(), config.max_length, train, train[:1])
    learner, gold, found = Learner(workload, config), [*validation, *test], []
    for seed in range(case.seeds):
        trial = Trial(learner, config, seed)
        for _ in range(case.epochs):
            trial.train_epoch()
        with tempfile.TemporaryDirectory() as folder:
            learner.save(Path(folder))
            found.append(list(Predictor(Path(folder)).predict(gold)))
    return Predictions(task.measure, gold, len(validation), found)


def kept_predictions(name: str, data: Path, folder: Path) -> Predictions:
    path = folder / f"{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(tuple(vars(train_and_predict(CASES[name], data)).values())))
    return Predictions(*pickle.loads(path.read_bytes()))


def draws(
    predictions: Predictions, splits: Sequence[np.ndarray], size: int
) -> Iterator[dict[str, Reliability]]:
    """Each split is an order of the texts: `size` to validate on, and last those to test on."""
    measure = predictions.measure
    counts = np.array([measure.count_matches(predictions.gold, found) for found in predictions.found])
    for order in splits:
        validation, test = order[:size].tolist(), order[predictions.validation_texts :].tolist()
        right, predicted, wanted = counts[:, validation].sum(1).T
        sides = predictions.gold, predictions.found[np.argmax(right / (predicted + wanted))]
        calibration = Calibration.fit(*([side[i] for i in validation] for side in sides), measure)
        gold, found = ([side[i] for i in test] for side in sides)
        found = calibration.apply(found)
        yield {each.of: assess(gold, found, each, calibration, PRECISIONS) for each in measure.outputs}


def summary(results: Sequence[Reliability]) -> list[str]:
    cells = [
        f"{fmean(each.ece for each in results):.3f} ({fmean(each.ece_by_chance for each in results):.3f})"
    ]
    for reviews in zip(*(each.reviews for each in results), strict=True):
        held = [
            each.precision >= each.asked - PRECISION_TOLERANCE
            for each in reviews
            if each.precision is not None
        ]
        share = fmean(each.share for each in reviews)
        cells.append(f"{sum(held)} of {len(held)}, {share:.0%}" if held else "not promised")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument(
        "--keep", type=Path, help="a folder of your own for the predictions, to train only once"
    )
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    silence_transformers()
    asked = " | ".join(f"{each}: held, to review" for each in PRECISIONS)
    print(f"| Case | Labels | F1 | Validation texts | Raw ECE | ECE (by chance) | {asked} |")
    print("|---" * (6 + len(PRECISIONS)) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in options.cases or CASES:
            for row in rows(kept_predictions(name, options.data, folder), options.draws):
                print(f"| {name} | {' | '.join(row)} |", flush=True)


def rows(predictions: Predictions, count: int) -> Iterator[list[str]]:
    """The published split, then random ones with as many validation texts, and with a third as many."""
    size, random = predictions.validation_texts, np.random.default_rng(0)
    shuffled = [random.permutation(len(predictions.gold)) for _ in range(count)]
    settings = [
        (f"{size}, as published", list(draws(predictions, [np.arange(len(predictions.gold))], size))),
        *((f"{each}, drawn", list(draws(predictions, shuffled, each))) for each in (size, size // 3)),
    ]
    gold, found = predictions.gold[size:], predictions.found[0][size:]
    for measure in predictions.measure.outputs:
        f1, raw = measure.score(gold, found).f1, assess(gold, found, measure).ece
        for title, results in settings:
            yield [measure.of, f"{f1:.2f}", title, f"{raw:.3f}", *summary([r[measure.of] for r in results])]


if __name__ == "__main__":
    main()
