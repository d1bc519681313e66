"""Run the benchmarks. Keep the machine quiet meanwhile."""

import argparse
from pathlib import Path

from spansweep.encoders.loading import silence_transformers

from . import commands, step, sweeps
from .inputs import DEFAULT_DATA

CASES = {
    case.__name__: case
    for case in (
        sweeps.tiny,
        sweeps.minilm,
        sweeps.tweets,
        sweeps.contracts,
        sweeps.scale,
        sweeps.parity,
        step.step,
        commands.startup,
        commands.prepare,
        commands.predict,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(CASES)}; all by default")
parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="the folder of public corpora")
options = parser.parse_args()
if unknown := set(options.cases) - set(CASES):
    parser.error(f"there is no case {unknown.pop()}")
silence_transformers()
for name in options.cases or CASES:
    for line in CASES[name](options.data):
        print(line, flush=True)
