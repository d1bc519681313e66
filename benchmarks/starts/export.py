"""Write the corpora that `record` trains on, in a form that a bare GPU host can read."""

import argparse
import json
from pathlib import Path

from ..inputs import CORPORA, DEFAULT_DATA, Corpus

_ACCORD, _SEMEVAL = "code_accord/train.csv", "semeval2010/TRAIN_FILE.TXT"
# No test split takes part.
RECORDED = {
    **{name: ("entities", CORPORA[name]) for name in ("wiki", "tweets", "contracts", "politics", "diseases")},
    "broad-tweets": (
        "entities",
        Corpus(CORPORA["broad-tweets"].train, ("formats/conll/tweets.conll", 1000, 1400)),
    ),
    "ai": ("entities", Corpus(("crossner/ai/train.txt", 0, 100), ("crossner/ai/dev.txt", 0, 350))),
    "regulations": ("entities", Corpus((_ACCORD, 0, 500), (_ACCORD, 500, 689))),
    "semeval": ("relations", Corpus((_SEMEVAL, 0, 1000), (_SEMEVAL, 1000, 1500))),
    "scierc": ("joint", Corpus(("scierc/train.json", 0, 300), ("scierc/dev.json", 0, 275))),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, (task, corpus) in RECORDED.items():
        splits = {
            split: [each.to_json() | {"group": each.group} for each in corpus.read(options.data, split)]
            for split in ("train", "validation")
        }
        (options.folder / f"{name}.json").write_text(json.dumps({"task": task, **splits}))


if __name__ == "__main__":
    main()
