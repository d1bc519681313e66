"""Score against the size of the training set, when `data.fraction` has several values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..corpus.splits import sample_size
from ..tracking.records import TrialRecord
from . import plots
from .blocks import Answer, Block, Column, Figure, Table, text_column
from .landscape import SMALL_EFFECT, Landscape, finished, height


@dataclass(frozen=True, kw_only=True)
class _Size:
    texts: int
    best: TrialRecord


def size_answer(
    landscape: Landscape, texts: int, noise: float | None, winner: TrialRecord | None
) -> Iterator[Answer]:
    """`texts` is the size of the whole training split."""
    curve = _curve(landscape.at_every_size, texts)
    if len(curve) < 2:
        return
    *_, before, last = curve
    gain = height(last.best) - height(before.best)
    rising = gain > (SMALL_EFFECT if noise is None else noise)
    beside = "Seed noise was not measured." if noise is None else f"Seed noise is {noise:.4f}."
    used = sample_size(texts, winner.share) if winner else last.texts
    yield Answer(
        question="Would more data help?",
        lead="Probably: the score was still rising." if rising else "This sweep does not show it.",
        text=f"From {before.texts:,} to {last.texts:,} training texts, the best validation F1 moved by "
        f"{gain:+.4f}. {beside}" + f" The winner was trained on only {used:,}." * (used < last.texts),
    )


def at_largest_size(landscape: Landscape, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, after a line that says so if they leave out the trials on less data."""
    shown = list(blocks)
    if not shown or len(landscape.trials) == len(landscape.at_every_size):
        return shown
    return [
        f"Points are compared at data.fraction={landscape.trials[0].share:g}, the largest finished.",
        *shown,
    ]


def size_blocks(landscape: Landscape, texts: int) -> Iterator[Block]:
    if len(_curve(landscape.at_every_size, texts)) < 2:
        return
    by_model = defaultdict(list)
    for trial in finished(landscape.at_every_size):
        by_model[landscape.level(trial, "model")].append(trial)
    curves = {model.label: _curve(by_model[model], texts) for model in sorted(by_model)}
    figure, (panel,) = plots.panels(1, height=3.2)
    for i, curve in enumerate(curves.values()):
        panel.plot([s.texts for s in curve], [height(s.best) for s in curve], "o-", color=plots.colour(i))
    panel.set(xlabel="training texts", ylabel="best validation F1", xlim=(0, None), ylim=(0, None))
    yield Figure(
        title="F1 against training texts",
        svg=plots.svg(figure),
        legend=[(plots.colour(i), model) for i, model in enumerate(curves)],
        note="Each mark is the best trial of the search at that size. Every size trains for the same number "
        "of epochs, so a smaller one also takes fewer steps.",
    )
    yield Table(
        name="training-size",
        title="The best trial at each size",
        note="The decline is relative to the model's F1 at its largest size.",
        columns=[
            text_column("model"),
            Column(heading="fraction", shown="{:g}".format),
            Column(heading="texts"),
            Column(heading="validation F1", look="bar"),
            Column(heading="decline", shown="{:.1%}".format),
            text_column("point"),
        ],
        rows=[
            [
                model,
                s.best.share,
                s.texts,
                height(s.best),
                1 - height(s.best) / top if top else None,
                s.best.name,
            ]
            for model, curve in curves.items()
            for top in [height(curve[-1].best)]
            for s in curve
        ],
    )


def _curve(trials: list[TrialRecord], texts: int) -> list[_Size]:
    """From trials that are best first. Smallest first."""
    best = {sample_size(texts, trial.share): trial for trial in reversed(finished(trials))}
    return [_Size(texts=size, best=best[size]) for size in sorted(best)]
