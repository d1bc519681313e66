"""Train the same random recipes on each exported corpus and each encoder, and record their validation F1.

Needs only torch, transformers, NumPy and SciPy. It goes on from the records that it finds.
"""

import argparse
import json
import multiprocessing
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import qmc

from spansweep.corpus.document import Document, Entity, Relation
from spansweep.corpus.segmenter import Segmenter
from spansweep.encoders.loading import fetch, load_config, silence_transformers
from spansweep.encoders.settings import ModelSettings
from spansweep.tasks.task import task_class
from spansweep.training.config import TrainSettings, TrialConfig
from spansweep.training.learner import Learner
from spansweep.training.recipe import STEP_TOKENS, EncoderSize, Recipe
from spansweep.training.trial import Trial, count_steps
from spansweep.training.workload import Workload

RECORDS = Path(__file__).with_name("records.jsonl")
# Recipes are compared at equal cost on a CPU, counted in tokens.
COSTS = (80_000, 320_000)
_SWAPS = (0.0, 0.3, 0.6)


def recipes() -> list[Recipe]:
    def log(share: float, low: float, high: float) -> float:
        return float(f"{low * (high / low) ** share:.2g}")

    return [
        Recipe(
            lr_factor=log(lr, 0.25, 4),
            bottom_share=log(bottom, 0.05, 1),
            head_lr_factor=log(head, 1, 20),
            batch_size=(4, 8, 16, 32)[int(4 * batch)],
            mention_swap=_SWAPS[int(len(_SWAPS) * swap)],
        )
        for lr, bottom, head, batch, swap in qmc.Sobol(5, rng=0).random(32)
    ]


def read_corpus(path: Path) -> tuple[str, list[Document], list[Document]]:
    def document(row: dict[str, Any]) -> Document:
        return Document(
            row["text"],
            tuple(Entity(each["start"], each["end"], each["type"]) for each in row["entities"]),
            tuple(Relation(**each) for each in row["relations"]),
            group=row["group"],
            pairs=tuple(map(tuple, row["pairs"])) if "pairs" in row else None,
        )

    corpus = json.loads(path.read_text())
    return corpus["task"], *(list(map(document, corpus[split])) for split in ("train", "validation"))


def epochs_for(cost: int, workload: Workload, batch_size: int) -> int:
    tokens = sum(len(each.sequences.ids) for each in workload.train) / len(workload.versions[0])
    steps = count_steps(workload, TrialConfig(batch_size=batch_size, epochs=1))
    return max(1, round(cost / (tokens + STEP_TOKENS * steps)))


def record(job: tuple[int, str, Path, float]) -> list[dict[str, Any]]:
    cost, model, path, swap = job
    silence_transformers()
    torch.set_num_threads(1)
    name, train, validation = read_corpus(path)
    task = task_class(name).for_documents(train, (), Segmenter.fit(train))
    encoder = fetch(ModelSettings(name=model))
    workload = Workload.build(task, encoder, TrainSettings(), 128, train, validation, mention_swap=swap)
    learner, size = Learner(workload, TrialConfig()), EncoderSize.of(load_config(encoder.folder))
    rows = []
    for recipe in (each for each in recipes() if each.mention_swap == swap):
        epochs = epochs_for(cost, workload, recipe.batch_size)
        epoch = Trial(
            learner, TrialConfig(**recipe.values(size), epochs=epochs, validations=1), 0
        ).train_epoch()
        f1 = 0 if epoch.diverged else float(np.round(epoch.scores.f1, 4))
        where = {"corpus": path.stem, "task": name, "encoder": Path(model).name, "cost": cost}
        rows.append(where | {"recipe": asdict(recipe), "f1": f1})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that `export` wrote")
    parser.add_argument("encoders", nargs="+", help="names or folders")
    parser.add_argument("--output", type=Path, default=RECORDS)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    rows = map(json.loads, options.output.read_text().splitlines()) if options.output.exists() else ()
    done = {(r["cost"], r["encoder"], r["corpus"], r["recipe"]["mention_swap"]) for r in rows}
    jobs = [
        (cost, model, path, swap)
        for model, cost, path, swap in product(
            options.encoders, COSTS, sorted(options.corpora.iterdir()), _SWAPS
        )
        if (cost, Path(model).name, path.stem, swap) not in done
    ]
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for found in pool.imap_unordered(record, jobs):
            with options.output.open("a") as output:
                output.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in found)


if __name__ == "__main__":
    main()
