"""Which settings mattered: effects, the heat map, Adam against AdamW, and the size of the training set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from ..corpus.splits import sample_size
from ..setting import format_value
from ..tracking.records import TrialRecord
from ..training.config import DEFAULT_WEIGHT_DECAY
from ..wording import counted, listed
from . import plots
from .blocks import Answer, Block, Column, Figure, Table, bar, signed
from .landscape import SMALL_EFFECT, Landscape, Level, finished, height

_IN_WORDS = {"lr": "learning rate", "batch_size": "batch size"}


def axes_answer(landscape: Landscape, noise: float | None) -> Answer:
    """`noise` is the gap that two seeds of one point seldom exceed."""
    question = "Which hyperparameters mattered?"
    effects = landscape.effects()
    if not effects:
        why = "It has only one trial." if len(landscape.trials) == 1 else "No axis has two values scored."
        return Answer(question, "This sweep cannot say.", why)
    if landscape.is_confounded:
        scores = list(map(height, finished(landscape.trials)))
        spread = f" Their validation F1 runs from {min(scores):.4f} to {max(scores):.4f}." * (len(scores) > 1)
        return Answer(
            question,
            "This sweep cannot say.",
            f"Its {counted(len(landscape.trials), 'trial')} differ in {listed(landscape.axes)} at once, so "
            f"no gain can be traced to one setting.{spread} They stand side by side under Trials.",
        )
    sure, unsure = ([e for e in effects if e.verdict(noise) == v] for v in ("mattered", "may matter"))
    large = sure + unsure
    lead = [f"{listed(effect.axis for effect in sure)} mattered"] if sure else []
    lead += [f"{'perhaps' if sure else 'Perhaps'} {listed(e.axis for e in unsure)}"] if unsure else []
    text = [
        f"Fixing {e.axis} at {e.worst.label}{e.case} costs {e.size:.4f} F1."
        if e.exceeds(noise)
        else f"Every trial with {e.axis} at {listed(level.label for level in e.pruned)} was pruned."
        # Axes that changed together share one gain, and a sentence for each would count it many times.
        for e in sure + unsure[:2]
    ]
    if mixed := [effect.axis for effect in unsure if effect.exceeds(noise)]:
        text.append(f"Other axes changed along with {listed(mixed)}, and may be the real cause.")
    if slight := [effect for effect in effects if effect not in large]:
        text.append(
            f"The choice of {listed(e.axis for e in slight)} moved F1 by {slight[0].size:.4f} or less."
        )
        if noise is not None:
            text.append(
                f"From the re-runs made, a gap of up to {noise:.4f} could be chance; more seeds narrow that."
            )
    if noise is None:
        text.append("Seed noise was not measured, so a small effect may be chance.")
    otherwise = "None" if effects[0].size <= SMALL_EFFECT else "None is proven"
    return Answer(question, f"{'; '.join(lead) or otherwise}.", " ".join(text))


def axes_blocks(landscape: Landscape, noise: float | None) -> Iterator[Block]:
    if not landscape.effects() or landscape.is_confounded:
        return
    yield _effects_table(landscape, noise)
    yield from _heat_map(landscape)
    if "optimizer" in landscape.axes:
        yield from _optimizers(landscape)
    elif landscape.space.varies("optimizer") and landscape.space.values("weight_decay") == [0]:
        yield "With no weight decay, Adam and AdamW are the same computation, so each pair was trained once."
    yield _levels_table(landscape)


def _effects_table(landscape: Landscape, noise: float | None) -> Table:
    effects = landscape.effects()
    note = "An effect is the validation F1 lost by fixing the axis at its worst value and tuning the rest."
    if noise is not None:
        note += (
            f" The red line is seed noise: 19 times in 20, two seeds of a point differ by under {noise:.4f}."
        )
    if not all(effect.controlled for effect in effects):
        note += " Where a comparison is not like for like, the search changed other axes at the same time."
    if any(trial.outcome == "pruned" for trial in landscape.trials):
        note += " Pruned trials have no final score and are left out, so a true effect may be larger."
    full = max(effects[0].size, noise or 0, SMALL_EFFECT)
    return Table(
        name="effects",
        title="Each axis's effect, beside seed noise",
        note=note,
        columns=[
            "axis",
            Column("effect", look="bar", full=full, line=noise),
            "seed noise",
            "best value",
            "worst value",
            "like for like",
            "verdict",
        ],
        rows=[
            [
                e.axis + e.case,
                e.size,
                "not measured" if noise is None else noise,
                e.best.label,
                e.worst.label,
                "yes" if e.controlled else "no",
                e.verdict(noise),
            ]
            for e in effects
        ],
    )


def _heat_map(landscape: Landscape) -> Iterator[Table]:
    """Learning rate and batch size, where they vary. The axes with the largest effects take their places."""
    usual, settings = ("lr", "batch_size"), landscape.space.settings
    others = [e.axis for e in landscape.effects() if e.axis != "model" and not settings[e.axis].minor]
    varied = dict.fromkeys([*(name for name in usual if name in landscape.axes), *others])
    if len(varied) < 2 and varied.keys().isdisjoint(usual):
        return
    across, second = sorted(list(dict.fromkeys([*varied, *usual]))[:2], key=lambda name: name != "lr")
    parents = ("model", landscape.parent(across), landscape.parent(second))
    down = [*(name for name in landscape.axes if name in parents and name not in (across, second)), second]
    columns, rows = landscape.levels(across), list(landscape.groups(*down))
    cells = {key: trials[0] for key, trials in landscape.groups(*down, across).items()}
    top = landscape.trials[0]
    *top_row, top_column = next(key for key, trial in cells.items() if trial is top)
    yield Table(
        name="heat-map",
        title=f"{_IN_WORDS.get(across, across).capitalize()} × {_IN_WORDS.get(second, second)}",
        note="The best validation F1 in each cell, on the search's seed. The highest is framed; new seeds "
        "may have chosen another as the winner. "
        "A blank cell was not tried, or failed.",
        columns=[
            *down,
            *(Column(f"{across} {each.label}", look="heat", full=height(top)) for each in columns),
        ],
        rows=[
            [*(level.label for level in row), *(_cell(cells.get((*row, r))) for r in columns)] for row in rows
        ],
        marked={(rows.index(tuple(top_row)), len(down) + columns.index(top_column))},
    )


def _cell(trial: TrialRecord | None) -> float | str | None:
    """A score from a trial that was cut short would not compare with its neighbours'."""
    if trial is None:
        return None
    return height(trial) if trial.outcome == "completed" else trial.outcome


def _levels_table(landscape: Landscape) -> Table:
    return Table(
        name="values",
        title="Scores at each value of each axis",
        note="Over the trials that were not pruned.",
        columns=["axis", "value", "trials", bar("best F1"), bar("mean F1")],
        rows=[
            [name, level.label, len(scores), max(scores), fmean(scores)]
            for name in landscape.axes
            for (level,), trials in landscape.groups(name).items()
            if (scores := list(map(height, finished(trials))))
        ],
        folded=True,
    )


def _optimizers(landscape: Landscape) -> Iterator[Block]:
    # Other axes take a panel only while there is room to read it.
    along = [name for name in landscape.axes if name not in {"model", "optimizer"}]
    models = landscape.levels("model")
    if along:
        yield _optimizer_figure(landscape, along[:4], models)
    rows = []
    for name in along or ["lr"]:
        for (model, level), trials in landscape.groups("model", name).items():
            pair = [_best(trials, optimizer) for optimizer in ("adam", "adamw")]
            gap = None if pair[0] is None or pair[1] is None else pair[1] - pair[0]
            rows.append([model.label, name, level.label, *pair, gap])
    yield Table(
        name="optimizers",
        title="Adam against AdamW, in numbers",
        columns=["model", "axis", "value", "Adam F1", "AdamW F1", signed("AdamW less Adam")],
        rows=rows,
        folded=bool(along),
    )


def _optimizer_figure(landscape: Landscape, along: list[str], models: list[Level]) -> Figure:
    figure, panels = plots.panels(len(along))
    styles = {
        "adam": {"marker": "o", "markersize": 8, "markerfacecolor": "none", "linewidth": 1},
        "adamw": {"marker": "x", "linestyle": "--", "linewidth": 1.8},
    }
    for panel, name in zip(panels, along, strict=True):
        levels, groups = landscape.levels(name), landscape.groups("model", name)
        for i, model in enumerate(models):
            for j, (optimizer, style) in enumerate(styles.items()):
                scores = [_best(groups.get((model, level), []), optimizer) for level in levels]
                panel.plot(scores, color=plots.colour(i if len(models) > 1 else j), **style)
        labels = [level.label.replace(" to ", "\nto ") for level in levels]
        panel.set_xticks(range(len(levels)), labels, rotation=30 * (len(levels) > 5), fontsize=8.5)
        panel.set(xlabel=name, xlim=(-0.4, len(levels) - 0.6))
        panel.set(ylabel="best validation F1", ylim=(0, 1.08 * height(landscape.trials[0]) or 1))
    coloured = [model.label for model in models] if len(models) > 1 else ["Adam", "AdamW"]
    return Figure(
        title="Adam against AdamW along each axis",
        svg=plots.svg(figure),
        legend=[(plots.colour(i), label) for i, label in enumerate(coloured)],
        note="Each mark is the best trial at that value: a ring for Adam, and a cross on a dashed line for "
        f"AdamW. {_decay_note(landscape)}",
    )


def _decay_note(landscape: Landscape) -> str:
    if not landscape.space.is_unset("weight_decay"):
        return "The two differ only in how they apply weight decay."
    adam, adamw = (format_value(DEFAULT_WEIGHT_DECAY[name]) for name in ("adam", "adamw"))
    return f"The two differ only in weight decay, which is {adam} for Adam and {adamw} for AdamW."


def _best(trials: list[TrialRecord], optimizer: str) -> float | None:
    return next((height(trial) for trial in finished(trials) if trial.point.optimizer == optimizer), None)


def size_answer(
    landscape: Landscape, texts: int, noise: float | None, winner: TrialRecord | None
) -> Iterator[Answer]:
    """`texts` is the size of the whole training split."""
    curve = _curve(landscape.at_every_size, texts)
    if len(curve) < 2:
        return
    *_, before, last = curve
    gain = height(curve[last]) - height(curve[before])
    rising = gain > (SMALL_EFFECT if noise is None else noise)
    beside = "Seed noise was not measured." if noise is None else f"Seed noise is {noise:.4f}."
    used = sample_size(texts, winner.fraction) if winner else last
    yield Answer(
        "Would more data help?",
        "Probably: the score was still rising." if rising else "This sweep does not show it.",
        f"From {before:,} to {last:,} training texts, the best validation F1 moved by "
        f"{gain:+.4f}. {beside}" + f" The winner was trained on only {used:,}." * (used < last),
    )


def at_largest_size(landscape: Landscape, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, after a line that says so if they leave out the trials on less data."""
    shown = list(blocks)
    if not shown or len(landscape.trials) == len(landscape.at_every_size):
        return shown
    return [
        f"Points are compared at data.fraction={landscape.trials[0].fraction:g}, the largest finished.",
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
        panel.plot(list(curve), list(map(height, curve.values())), "o-", color=plots.colour(i))
    panel.set(xlabel="training texts", ylabel="best validation F1", xlim=(0, None), ylim=(0, None))
    yield Figure(
        title="F1 against training texts",
        svg=plots.svg(figure),
        legend=[(plots.colour(i), model) for i, model in enumerate(curves)],
        note="Each mark is the best trial of the search at that size. In the same number of epochs, "
        "a smaller size also takes fewer steps.",
    )
    yield Table(
        name="training-size",
        title="The best trial at each size",
        note="The decline is relative to the model's F1 at its largest size.",
        columns=[
            "model",
            Column("fraction", shown="{:g}".format),
            "texts",
            bar("validation F1"),
            Column("decline", shown="{:.1%}".format),
            "point",
        ],
        rows=[
            [model, best.fraction, size, height(best), 1 - height(best) / top if top else None, best.name]
            for model, curve in curves.items()
            for top in [height(curve[max(curve)])]
            for size, best in curve.items()
        ],
    )


def _curve(trials: list[TrialRecord], texts: int) -> dict[int, TrialRecord]:
    """The best trial by number of texts, smallest first. `trials` are best first."""
    best = {sample_size(texts, trial.fraction): trial for trial in reversed(finished(trials))}
    return {size: best[size] for size in sorted(best)}
