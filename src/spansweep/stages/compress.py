"""A champion to its compact copy: distilled if asked, quantised, judged, and registered as NAME-compact."""

import logging
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import torch

from ..config.schema import Config
from ..corpus.document import Document
from ..corpus.splits import SPLITS, text_hashes, unseen
from ..encoders.loading import silence_transformers
from ..errors import InputError
from ..process import changed_environment
from ..scoring.calibration import read_calibration, write_calibration
from ..scoring.reliability import assess
from ..selection import checks
from ..selection.compact import student as students
from ..selection.compact.card import card_files
from ..selection.compact.gate import judge_copy
from ..selection.compact.results import Compression, Student
from ..selection.history import open_model
from ..selection.settings import GateSettings
from ..selection.versions import read_trained
from ..serving.export import export, require_torch_free
from ..serving.latency import median_latency_ms
from ..serving.predictor import Predictor
from ..tasks.checkpoint import member_folders, read_task
from ..tracking.compact import compression_run, copies_of, log_verdict, register_copy
from ..tracking.datasets import load_splits
from ..tracking.packaging import package_model
from ..tracking.registry import LoadedModel, RegisteredModel, Version
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun

_METRICS = ("f1", "source_f1", "speedup", "latency_ms", "source_latency_ms", "bytes", "source_bytes")

_log = logging.getLogger(__name__)


def compress(store: Store, name: str, config: Config) -> Compression:
    """Of `config` it reads `compress`, `gate`, `data.unlabelled`, the seed and the device."""
    store.require_writable()
    silence_transformers()
    model, source = _champion(store, name)
    with store.reading(source.checkpoint_uri) as checkpoint, tempfile.TemporaryDirectory() as scratch:
        return _Compressor(model, source, checkpoint, config).run(Path(scratch))


def champion_gate(store: Store, name: str) -> GateSettings:
    """The settings that the champion was judged with, to which its copy is held too."""
    return GateSettings(**_champion(store, name)[1].gate)


def check_request(config: Config) -> None:
    """What can be refused before a sweep, rather than hours later."""
    require_torch_free(config.task.name)
    if config.compress.student:
        students.find_student(config.compress.student)
        students.read_texts(config.data, config.measure)


def _champion(store: Store, name: str) -> tuple[RegisteredModel, Version]:
    model = open_model(store, name)
    copies_of(model)
    if (number := model.alias("champion")) is None:
        raise InputError(f"{name} has no champion to compress; see: spansweep history {shlex.quote(name)}")
    version = model.version(number)
    if not (version.weights and version.dataset_id):
        raise InputError(f"spansweep did not make {model.uri(number)}, and has no texts to judge a copy on")
    return model, version


class _Compressor:
    """All that can be refused is refused as it is made, before any work."""

    def __init__(self, model: RegisteredModel, source: Version, checkpoint: Path, config: Config) -> None:
        self.model, self.source, self.checkpoint, self.config = model, source, checkpoint, config
        self.store, self.settings, self.name = model.store, config.compress, copies_of(model).name
        task = read_task(member_folders(checkpoint)[0])
        require_torch_free(task.name)
        self.measure, self.trained = task.measure, read_trained(model, source.number)
        self.splits = load_splits(self.store, str(source.dataset_id), *SPLITS)
        validation = self.splits["validation"]
        self.splits["validation"] = unseen(validation, text_hashes(self.splits["train"])) or validation
        self.test = unseen(self.measure.without_copies(self.splits["test"]), self.trained.seen)
        self.enough = checks.enough_texts(self.test, len(self.splits["test"]), config.gate, self.measure)
        if not self.enough.passed:
            raise InputError(f"a copy cannot be judged: {self.enough.finding} {self.enough.remedy}")
        self.encoder = students.find_student(self.settings.student) if self.settings.student else None
        texts = students.read_texts(config.data, self.measure) if self.encoder else []
        self.unlabelled = students.outside(self.splits, texts)

    def run(self, scratch: Path) -> Compression:
        uri = self.model.uri(self.source.number)
        params = {"source_uri": uri, "seed": self.config.seed, **asdict(self.settings)}
        with compression_run(self.store, uri, params) as (run_id, files):
            student = self._distil(scratch / "student") if self.encoder else None
            _log.info("Quantising %s.", "the student" if student else uri)
            self._package(scratch / "student" if student else self.checkpoint, scratch)
            _log.info("Scoring the copy and the champion on %s test texts.", f"{len(self.test):,}")
            result = replace(self._judge(scratch, student), run_id=run_id)
            metrics = {key: getattr(result, key) for key in _METRICS}
            log_verdict(self.store, run_id, result.accepted, result.reason, metrics)
            return self._register(result, scratch / "model", files) if result.accepted else result

    def _distil(self, folder: Path) -> Student:
        assert self.encoder
        config, runs = self.config, self.source.run_ids
        if self.settings.teacher == "ensemble" and len(runs) == 1:
            sweep, validation = SweepRun(self.store, str(self.source.sweep_id)), self.splits["validation"]
            teacher, runs = students.load_ensemble(
                sweep, runs[0], validation, self.measure, config.inference_device
            )
        else:
            teacher = Predictor(self.checkpoint, device=config.inference_device)
        # Like selection, this may run where there is no GPU, whatever the trials had.
        train = replace(config.train, device="cpu" if config.inference_device == "cpu" else "auto")
        return students.train_student(
            teacher,
            runs,
            self.encoder,
            self.splits,
            self.unlabelled,
            folder,
            settings=self.settings,
            train=train,
            seed=config.seed,
        )

    def _package(self, checkpoint: Path, scratch: Path) -> None:
        compact, validation = scratch / "checkpoint", self.splits["validation"]
        export(checkpoint, self.splits["train"], compact)
        write_calibration(compact, validation, list(Predictor(compact).predict(validation)), self.measure)
        package_model(compact, {}, scratch / "model", entities_given=self.measure.entities_given)

    def _judge(self, scratch: Path, student: Student | None) -> Compression:
        gate, source = self.config.gate, self.model.load(self.source.number, device="cpu")
        latency, source_latency = _latencies(scratch / "model", source, self.test)
        copied = LoadedModel(scratch / "model").predict(self.test)
        comparison, found = judge_copy(
            self.test,
            copied,
            source.predict(self.test),
            version=self.source.number,
            measure=self.measure,
            settings=self.settings,
            gate=gate,
        )
        calibration = read_calibration(scratch / "checkpoint")
        found += checks.at_precision(self.test, copied, calibration, gate, self.measure)
        if gate.max_latency_ms:
            found.append(checks.latency(latency, gate.max_latency_ms))
        failed = [check for check in found if not check.passed]
        return Compression(
            accepted=not failed,
            reason=" ".join(check.finding for check in failed or found[:1]),
            next_step=" ".join(dict.fromkeys(check.remedy for check in failed)),
            name=self.name,
            source_uri=self.model.uri(self.source.number),
            f1=comparison.candidate.f1,
            source_f1=comparison.champion.f1,
            gap=comparison.gap,
            texts=len(self.test),
            speedup=source_latency / latency,
            latency_ms=latency,
            source_latency_ms=source_latency,
            bytes=_size(scratch / "checkpoint"),
            source_bytes=_size(self.checkpoint),
            student=student,
            calibration={
                each.of: assess(self.test, copied, each, calibration) for each in self.measure.outputs
            },
            checks=[self.enough, *found],
        )

    def _register(self, result: Compression, packaged: Path, files: str) -> Compression:
        """The files that were judged, with a card that tells of it."""
        trained = replace(self.trained, seen=self.trained.seen | text_hashes(self.unlabelled))
        with self.store.writing(files) as folder:
            shutil.copytree(
                packaged, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
            )
            for name, text in card_files(result, trained).items():
                (folder / name).write_text(text, encoding="utf-8")
        lineage = {
            "source_sweep_id": str(self.source.sweep_id),
            "dataset_id": str(self.source.dataset_id),
            "student": result.student.encoder if result.student else "none",
            "test_f1": str(result.f1),
            "source_test_f1": str(result.source_f1),
        }
        version, is_champion = register_copy(
            self.model, self.source.number, files, str(result.run_id), lineage, result.reason
        )
        again = f"{self.model.name} has another champion by now, so compress it again."
        return replace(
            result,
            version=version,
            uri=f"models:/{self.name}/{version}",
            is_champion=is_champion,
            next_step="" if is_champion else again,
        )


def _latencies(copy: Path, source: LoadedModel, texts: Sequence[Document]) -> tuple[float, float]:
    with _one_thread():
        return median_latency_ms(LoadedModel(copy).predict, texts), median_latency_ms(source.predict, texts)


@contextmanager
def _one_thread() -> Iterator[None]:
    """For torch, and for the compact models that load in this block."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with changed_environment({"OMP_NUM_THREADS": "1"}):
            yield
    finally:
        torch.set_num_threads(before)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
