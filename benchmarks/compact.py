"""A champion's pyfunc against those of its compact copies, on one thread and the champion's test texts."""

import argparse
import os
import time
from collections.abc import Sequence

import torch

from spansweep.api import find_store
from spansweep.corpus.document import Document
from spansweep.corpus.splits import unseen
from spansweep.encoders.loading import silence_transformers
from spansweep.process import quiet_libraries
from spansweep.scoring.intervals import paired_gap
from spansweep.selection.versions import read_trained
from spansweep.tasks.settings import task_spec
from spansweep.tracking.compact import copies_of
from spansweep.tracking.datasets import load_split
from spansweep.tracking.registry import LoadedModel, find_version
from spansweep.tracking.store import Store

_TEXTS_A_BATCH = 64


@quiet_libraries()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a registered model, after `spansweep compress NAME`")
    parser.add_argument("--store", help="a folder or an MLflow URI")
    parser.add_argument("--singly", type=int, default=64, help="how many texts are also sent one a call")
    options = parser.parse_args()
    silence_transformers()
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    store = Store(find_store(options.store))
    model, champion = find_version(store, options.name)
    copies, trained = copies_of(model), read_trained(model, champion)
    test = unseen(load_split(store, str(model.version(champion).dataset_id), "test"), trained.seen)
    models = {model.uri(champion): model.load(champion, device="cpu")} | {
        f"{copies.uri(number)}, student {each.tags['student']}": copies.load(number)
        for number, each in sorted(copies.versions().items())
        if each.tags["source_uri"] == model.uri(champion)
    }
    for each in models.values():
        each.predict(test[:4])
    batched, found = _in_turn(list(models.values()), test, _TEXTS_A_BATCH)
    singly, _ = _in_turn(list(models.values()), test[:: max(1, len(test) // options.singly)], 1)
    measure = task_spec(trained.task).measure
    print(f"{len(test)} test texts; CPU time a text, and its ratio to the champion's")
    for n, name in enumerate(models):
        gap = paired_gap(measure.count_matches(test, found[n]), measure.count_matches(test, found[0]))
        print(
            f"{name}\n  F1 {measure.score(test, found[n]).f1:.4f}, {gap.value:+.4f} ({gap.bounds('+.4f')}); "
            f"one a call {singly[n]:.1f} ms, {singly[0] / singly[n]:.1f}×; "
            f"{_TEXTS_A_BATCH} a call {batched[n]:.1f} ms, {batched[0] / batched[n]:.1f}×"
        )


def _in_turn(
    models: Sequence[LoadedModel], texts: Sequence[Document], size: int
) -> tuple[list[float], list[list[Document]]]:
    """Milliseconds a text, and the answers. The models take turns, so that a busy spell slows them alike."""
    seconds, found = [0.0] * len(models), [[] for _ in models]
    # A turn of one text would find its weights gone from the cache, which a server's are not.
    turn = max(size, 16)
    for first in range(0, len(texts), turn):
        own = texts[first : first + turn]
        for n, model in enumerate(models):
            started = time.process_time()
            for at in range(0, len(own), size):
                found[n] += model.predict(own[at : at + size])
            seconds[n] += time.process_time() - started
    return [1000 * each / len(texts) for each in seconds], found


if __name__ == "__main__":
    main()
