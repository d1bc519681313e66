"""Learning curves of the winner, and of the best trial at each learning rate or of each model."""

import math
from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from ..tracking.records import TrialRecord
from . import plots
from .blocks import Block, Column, Figure, Table, text_column
from .evidence import Evidence

_METRICS = {"val_f1": "validation F1", "val_loss": "validation loss", "train_loss": "training loss"}
_ENTITIES = {"val_entities_f1": "entities' validation F1"}
_MOST = 8


def curve_blocks(evidence: Evidence) -> Iterator[Block]:
    landscape, winner = evidence.landscape, evidence.winner
    by = next((name for name in ("model", "lr", *landscape.axes) if name in landscape.axes), "lr")
    leaders = {trials[0] for trials in landscape.groups(by).values()}
    others = [trial for trial in landscape.trials if trial in leaders and trial is not winner][:_MOST]
    others.sort(key=lambda trial: landscape.level(trial, by))
    colours = ({winner: plots.INK} if winner else {}) | {t: plots.colour(i) for i, t in enumerate(others)}
    if not colours:
        return
    # Relations stay at 0 until their entities are found, and the entities' curve shows how near that is.
    metrics = (_ENTITIES if evidence.finds_both else {}) | _METRICS
    curves = {trial: [evidence.curve(trial.run_id, key) for key in metrics] for trial in colours}
    yield Figure(
        title="Scores and losses by epoch",
        svg=_draw(curves, colours, list(metrics.values())),
        legend=[(colour, f"winner: {t.name}" if t is winner else t.name) for t, colour in colours.items()],
        note=f"Beside the winner is the best trial of each {by}, for up to {_MOST} of them."
        if others
        else "",
    )
    yield Table(
        name="curves",
        title="The curves in numbers",
        columns=[text_column("trial"), *(Column(heading=name) for name in ("epoch", *metrics.values()))],
        rows=[
            [trial.name, epoch, *(curve.get(epoch) for curve in each)]
            for trial, each in curves.items()
            for epoch in sorted(set().union(*each))
        ],
        folded=True,
    )


def _draw(
    curves: dict[TrialRecord, list[dict[int, float]]], colours: dict[TrialRecord, str], labels: list[str]
) -> str:
    figure, panels = plots.panels(len(labels))
    for i, (panel, label) in enumerate(zip(panels, labels, strict=True)):
        for trial, each in curves.items():
            # MLflow stores an infinite loss as the largest float, which no axis can hold.
            values = [value if abs(value) < 1e6 else math.nan for value in each[i].values()]
            style = {"linewidth": 2.6, "zorder": 3} if colours[trial] == plots.INK else {"linewidth": 1.3}
            panel.plot(list(each[i]), values, ".-", color=colours[trial], **style)
        panel.set(xlabel="epoch", ylabel=label)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return plots.svg(figure)
