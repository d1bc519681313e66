"""What `budget=` reaches with nothing named but the data, and how much of its time it uses."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from .inputs import DEFAULT_DATA, spansweep

# The files for train, validation and test, and the overrides.
CASES = {
    "politics": ([f"crossner/politics/{name}.txt" for name in ("train", "dev", "test")], ["budget=10m"]),
    "ai": ([f"crossner/ai/{name}.txt" for name in ("train", "dev", "test")], ["budget=10m"]),
    "wnut17": ([f"wnut17/{name}.conll" for name in ("train", "dev", "test")], ["budget=30m"]),
    "regulations": (["code_accord/train.csv", None, "code_accord/test.csv"], ["budget=5m", "model=minilm"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    options = parser.parse_args()
    for name in options.cases:
        paths, overrides = CASES[name]
        splits = zip(("train", "validation", "test"), paths, strict=True)
        files = [f"data.{split}={options.data.absolute() / path}" for split, path in splits if path]
        scores = []
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as folder:
                started = time.perf_counter()
                result = spansweep(Path(folder), "run", *files, *overrides, f"seed={seed}")
            scores.append(result["select"]["test"]["f1"])
            seconds = time.perf_counter() - started
            print(
                f"{name}, seed {seed}: test F1 {scores[-1]:.4f} after {seconds:.0f} s of "
                f"{overrides[0]}, {len(result['sweep']['trials'])} trials, {result['select']['name']}",
                flush=True,
            )
        print(f"{name}: mean test F1 {statistics.mean(scores):.4f}", flush=True)


if __name__ == "__main__":
    main()
