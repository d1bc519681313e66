"""How a winner becomes a registered version, with its model card and what later gates need."""

import hashlib
import json
import platform
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter

from ..corpus.document import Document
from ..corpus.splits import Splits, text_hashes
from ..errors import check_format
from ..search.space import trial_settings
from ..serving.latency import median_latency_ms
from ..serving.predictor import Predictor
from ..tasks.checkpoint import save_ensemble
from ..tasks.settings import task_spec
from ..tracking.links import markdown_text
from ..tracking.logged_models import LoggedModel
from ..tracking.packaging import package_model
from ..tracking.registry import CARD, RegisteredModel
from ..tracking.sweeps import SweepRun
from .results import Selection, read_winner_calibration
from .review import HEADINGS, calibration_notes, shown_review

_SEEN_TEXTS = "seen_texts.json"
_TEST_SAMPLE = 16
FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Trained:
    """What a version learned. `seen` holds the hashes of its training and validation texts."""

    task: str
    types: frozenset[str]
    seen: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Card:
    format: int = FORMAT
    task: str
    # Of all the labels that it gives.
    types: list[str]
    sweep_id: str
    dataset_id: str
    # `texts` and the scored labels, `entities` or `relations`, by split.
    splits: dict[str, dict[str, int]]
    encoder_revision: str
    selection: Selection
    latency_ms: float
    # Where the latency was measured.
    hardware: str

    def to_markdown(self, point: Mapping[str, Any]) -> str:
        """`point` holds the settings to list."""
        won = self.selection
        overall = [
            (name, f"{won.validation[name]:.4f}", f"{each.value:.4f}", each.bounds())
            for name, each in won.test_intervals.items()
        ]
        by_type = [
            (name, f"{each.precision:.4f}", f"{each.recall:.4f}", f"{each.f1:.4f}", each.support)
            for name, each in won.test.by_type.items()
        ]
        point = {**point, "revision": self.encoder_revision, "seed": won.seed, "epoch": won.epoch}
        parts = [
            "# Model card",
            markdown_text(f"Task: {self.task}. Types: {', '.join(self.types)}."),
            "## Data",
            f"Dataset {self.dataset_id}. The scores below hold for texts like these.",
            _table(
                ("split", "texts", won.measure.of), ((name, *c.values()) for name, c in self.splits.items())
            ),
            "## Scores",
            *map(markdown_text, won.caveats),
            f"{won.measure.match} must match exactly. Validation chose this model, so it flatters.",
            _table(("score", "validation", "test", "95% interval on test"), overall),
            _table(("type", "test precision", "test recall", "test F1", won.measure.of), by_type),
            *self._calibration(),
            "## Point",
            markdown_text(f"Run {won.run_id} of sweep {self.sweep_id}. {won.reason}"),
            _table(("setting", "value"), point.items()),
            "Every other setting has its default.",
            "## Serving",
            markdown_text(
                f"One test text took a median of {self.latency_ms:.1f} ms on {self.hardware}. "
                f"A text may have up to {task_spec(self.task).max_characters:,} characters."
            ),
        ]
        return "\n\n".join(parts) + "\n"

    def _calibration(self) -> Iterator[str]:
        for of, reliability in self.selection.calibration.items():
            yield f"## Precision against the share of {of} to review"
            yield "Scores and thresholds were fitted on validation, and these figures are from test."
            yield _table(HEADINGS, (shown_review(vars(each)) for each in reliability.reviews))
            yield from calibration_notes(of, reliability)


def read_card(model: RegisteredModel, version: int) -> dict[str, Any]:
    card = model.card(version)
    check_format(f"the card of {model.uri(version)}", card["format"], FORMAT)
    return card


def read_winner(model: RegisteredModel, version: int) -> Selection:
    """The selection that the version was made from."""
    return TypeAdapter(Selection).validate_python(read_card(model, version)["selection"])


def read_trained(model: RegisteredModel, version: int) -> Trained:
    card = read_card(model, version)
    seen = model.read(version, _SEEN_TEXTS)
    return Trained(task=card["task"], types=frozenset(card["types"]), seen=frozenset(seen))


def register(
    model: RegisteredModel,
    run: SweepRun,
    winner: Selection,
    task: str,
    splits: Splits,
    *,
    inherited: set[str],
    device: str,
) -> int:
    """The winner's version, which is made unless it exists. Its starting weights learned `inherited`."""
    model.create()
    if version := model.version_of(winner.run_ids):
        return version
    seen = inherited | text_hashes(document for name in splits.keys() - {"test"} for document in splits[name])
    with (
        _checkpoint(run, winner.run_ids) as checkpoint,
        LoggedModel.create(model, winner.run_id, winner.params) as (logged, folder),
    ):
        card = _card(run, winner, task, splits, Predictor(checkpoint, device=device))
        files = {
            "MODEL_CARD.md": card.to_markdown(
                winner.chosen_settings(trial_settings(task_spec(task)), run.trials())
            ),
            CARD: json.dumps(asdict(card), indent=1, ensure_ascii=False),
            _SEEN_TEXTS: json.dumps(sorted(seen)),
        }
        package_model(checkpoint, files, folder, entities_given=winner.measure.entities_given)
        read_winner_calibration(run).write(folder / "artifacts" / "checkpoint")
        weights = _weights_digest(checkpoint)
    lineage = {
        "sweep_id": run.id,
        "run_id": winner.run_id,
        "members": " ".join(winner.run_ids),
        "dataset_id": run.dataset_id,
        "encoder": winner.params["model"],
        "point": winner.name,
        "val_f1": str(winner.validation["f1"]),
        "test_f1": str(winner.test.f1),
        "weights": weights,
        # The lowest hashes are a random sample, and one that changes little as a corpus grows.
        "test_sample": " ".join(sorted(text_hashes(splits["test"]))[:_TEST_SAMPLE]),
    }
    return logged.register(lineage, {name: each.value for name, each in winner.test_intervals.items()})


def rolled_back_twin(model: RegisteredModel, version: int) -> int | None:
    """A rolled-back version with these weights: this one, or one that a retrain on the same data repeated."""
    weights = model.version(version).weights
    return next((v.number for v in model.all_versions() if v.weights == weights and v.is_rolled_back), None)


def earlier_decisions(model: RegisteredModel, version: int, test: Sequence[Document]) -> int:
    """How many other versions were judged on test texts of which these hold at least half."""
    hashes = text_hashes(test)
    samples = [
        v.test_sample for v in model.all_versions() if v.number != version and v.events and v.test_sample
    ]
    return sum(2 * len(hashes.intersection(sample)) >= len(sample) for sample in samples)


@contextmanager
def _checkpoint(run: SweepRun, run_ids: Sequence[str]) -> Iterator[Path]:
    with ExitStack() as stack:
        roots = (run.store.client.get_run(run_id).info.artifact_uri for run_id in run_ids)
        folders = [stack.enter_context(run.store.reading(f"{root}/checkpoint")) for root in roots]
        if len(folders) == 1:
            yield folders[0]
        else:
            together = Path(stack.enter_context(tempfile.TemporaryDirectory()), "checkpoint")
            save_ensemble(folders, together)
            yield together


def _card(run: SweepRun, winner: Selection, task: str, splits: Splits, predictor: Predictor) -> Card:
    cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
    measure = winner.measure
    return Card(
        task=task,
        types=sorted({name for each in measure.outputs for name in each.types(splits["train"])}),
        sweep_id=run.id,
        dataset_id=run.dataset_id,
        splits={
            name: {"texts": len(documents), measure.of: sum(len(getattr(d, measure.of)) for d in documents)}
            for name, documents in splits.items()
        },
        encoder_revision=run.encoder_revisions[winner.params["model"]],
        selection=winner,
        latency_ms=median_latency_ms(predictor.predict, splits["test"]),
        hardware=torch.cuda.get_device_name() if predictor.device.type == "cuda" else cpu,
    )


def _weights_digest(checkpoint: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(checkpoint.rglob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _table(headings: tuple[str, ...], rows: Iterable[Iterable[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(markdown_text(str(cell)) for cell in line)} |" for line in lines)
