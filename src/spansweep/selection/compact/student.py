"""Who teaches a student, on which texts."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ...corpus.document import Document
from ...corpus.settings import DataSettings
from ...corpus.splits import Splits, text_hash, text_hashes
from ...encoders.loading import Pretrained, fetch, load_config
from ...encoders.settings import ModelSettings
from ...errors import InputError
from ...formats.reading import read_unlabelled
from ...scoring.measure import Measure
from ...serving.predictor import Predictor
from ...tracking.sweeps import SweepRun
from ...training.config import TrainSettings
from ...training.distillation import distil
from ...training.workload import Workload
from ...wording import counted
from ..ensemble import choose_members, load_members
from ..ranking import Criterion
from ..settings import SelectSettings
from .results import Student
from .settings import CompressSettings

_log = logging.getLogger(__name__)


def find_student(name: str) -> Pretrained:
    try:
        return fetch(ModelSettings(name=name))
    except InputError as error:
        raise InputError(str(error).replace("model.name=", "compress.student=", 1)) from None


def read_texts(data: DataSettings, measure: Measure) -> list[Document]:
    """`data.unlabelled`, with each text once and with no labels but those that the model is given."""
    if not data.unlabelled:
        return []
    # The other settings that settle doubts are about the labelled files.
    documents = read_unlabelled(data.unlabelled, DataSettings(encoding=data.encoding))
    if measure.entities_given:
        documents = [each for each in documents if len(each.entities) > 1]
    else:
        documents = [Document(each.text, group=each.group) for each in documents if each.text.strip()]
    if not documents:
        needed = "text with two entities, which task=relations needs" if measure.entities_given else "text"
        raise InputError(f"data.unlabelled={data.unlabelled} holds no {needed}")
    return measure.without_copies(documents)


def outside(splits: Splits, unlabelled: Sequence[Document]) -> list[Document]:
    """A student that had learned the teacher's answers for the test texts would pass the gate unfairly."""
    known = text_hashes(document for split in splits.values() for document in split)
    kept = [each for each in unlabelled if text_hash(each.text) not in known]
    if left_out := len(unlabelled) - len(kept):
        _log.info("Leaving out %s that the dataset holds.", counted(left_out, "unlabelled text"))
    return kept


def load_ensemble(
    run: SweepRun, winner: str, validation: Sequence[Document], measure: Measure, device: str
) -> tuple[Predictor, list[str]]:
    """The winning run and the next best of its sweep, and their ids."""
    trials = run.trials()
    first = [each for each in trials if each.run_id == winner and each.has_checkpoint]
    criterion = Criterion(SelectSettings(), run.store, validation, measure)
    members = choose_members(first[0], trials, criterion) if first else []
    if len(members) < 2:
        raise InputError(f"compress.teacher=ensemble: sweep {run.id} has no other good run with a checkpoint")
    return load_members(run.store, members, device), [each.run_id for each in members]


def train_student(
    teacher: Predictor,
    teachers: list[str],
    encoder: Pretrained,
    splits: Splits,
    unlabelled: Sequence[Document],
    folder: Path,
    *,
    settings: CompressSettings,
    train: TrainSettings,
    seed: int,
) -> Student:
    """It keeps the teacher's labels, words and windows. Its checkpoint goes to `folder`."""
    positions = getattr(load_config(encoder.folder), "max_position_embeddings", teacher.max_length)
    if positions < teacher.max_length:
        raise InputError(
            f"compress.student={encoder.name} reads {positions} tokens at once, "
            f"and the champion's windows have {teacher.max_length}"
        )
    labelled, task = splits["train"], teacher.task.for_student()
    _log.info(
        "Distilling into %s on %s and %s.",
        encoder.name,
        counted(len(labelled), "labelled text"),
        counted(len(unlabelled), "unlabelled text"),
    )
    workload = Workload.build(task, encoder, train, teacher.max_length, labelled, splits["validation"])
    config, best = distil(
        teacher.forward,
        workload,
        labelled,
        unlabelled,
        folder,
        epochs=settings.epochs,
        lr=settings.lr,
        seed=seed,
    )
    return Student(
        encoder=encoder.name,
        revision=encoder.revision,
        teachers=teachers,
        labelled_texts=len(labelled),
        unlabelled_texts=len(unlabelled),
        lr=config.lr,
        epochs=config.epochs,
        best_epoch=best.number,
        validation_f1=best.scores.f1,
    )
