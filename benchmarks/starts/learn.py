"""Choose the starting recipes from the records, and judge the choice on corpora that played no part."""

import argparse
import json
from importlib.resources import files
from pathlib import Path

import pandas as pd

from .record import RECORDS

_RECIPES = 6


def regrets(records: Path) -> pd.DataFrame:
    """How far each recipe, in the columns, is below the best for each corpus, encoder and cost."""
    frame = pd.read_json(records, lines=True, precise_float=True)
    frame["recipe"] = frame["recipe"].map(json.dumps)
    scores = frame.pivot(index=["corpus", "encoder", "cost"], columns="recipe", values="f1").dropna()
    return scores.rsub(scores.max(axis=1), axis=0)


def portfolio(regret: pd.DataFrame) -> list[str]:
    """Each is the recipe that most lowers the mean regret of the best so far."""
    chosen: list[str] = []
    for _ in range(_RECIPES):
        left = regret.drop(columns=chosen)
        chosen.append(
            str((left.clip(upper=regret[chosen].min(axis=1), axis=0) if chosen else left).mean().idxmin())
        )
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, default=RECORDS)
    regret = regrets(parser.parse_args().records)
    rows = {}
    for corpus, own in regret.groupby("corpus"):
        order = portfolio(regret.drop(index=corpus))
        rows[corpus] = {"a random recipe": own.mean().mean()} | {
            f"the first {count}": own[order[:count]].min(axis=1).mean() for count in (1, 2, _RECIPES)
        }
    table = pd.DataFrame(rows).T
    print("Validation F1 below the best recorded recipe, with each corpus left out in turn")
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    learned = {
        "command": "python -m benchmarks.starts.learn",
        "recipes": list(map(json.loads, portfolio(regret))),
    }
    Path(str(files("spansweep.search") / "starts.json")).write_text(json.dumps(learned, indent=1) + "\n")


if __name__ == "__main__":
    main()
