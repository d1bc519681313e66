"""The trials: a table of them all, their learning curves and what they cost."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from matplotlib.ticker import MaxNLocator

from ..selection.ranking import learned
from ..setting import Setting, format_value
from ..tracking.records import TrialRecord
from ..wording import METRICS, counted, duration, listed
from . import plots
from .blocks import SECONDS, Answer, Block, Column, Figure, Table, bar
from .evidence import Evidence
from .landscape import Landscape, all_ranked, height

_CURVES = {"val_f1": "validation F1", "val_loss": "validation loss", "train_loss": "training loss"}
_MOST = 8
# The settings that change a trial's time the most.
_COSTLY = ("model", "epochs", "batch_size", "max_length", "freeze_layers", "lora_rank")
_ENGINE = {
    "engine": "engine",
    "precision": "precision",
    "cuda_graphs": "CUDA graphs",
    "engine_reason": "why not packed",
}


def trials_table(evidence: Evidence) -> Table:
    """With more than one trial, the page draws it as parallel coordinates too."""
    trials, space = all_ranked(evidence.trials), evidence.landscape.space
    varied = {name for name in space.axes if len({trial.point.values[name] for trial in trials}) > 1}
    if space.is_unset("weight_decay"):
        varied.discard("weight_decay")
    axes = [name for name in space.axes if name in {*space.named_axes, *varied}]
    axes.sort(key=lambda name: name not in varied)
    columns = [
        Column("F1", scale="linear", plotted=True),
        *(_axis_column(space.settings[name], plotted=name in varied) for name in axes),
        Column("outcome", look="text", scale="unordered"),
        Column("phase", look="text", scale="unordered"),
        Column("seed", shown=str, scale="linear"),
        Column("precision", scale="linear"),
        Column("recall", scale="linear"),
        Column("best epoch", shown=format_value, scale="linear"),
        replace(SECONDS, scale="linear"),
    ]
    is_plotted = len(trials) > 1 and bool(varied)
    winners = [row for row, trial in enumerate(trials) if trial is evidence.winner]
    return Table(
        name="trials",
        title=counted(len(trials), "trial") + ", best first" * (len(trials) > 1),
        note="Scores are on validation, at each trial's best epoch."
        + f" The {'winner' if evidence.selection else 'best so far'} is in bold." * bool(winners),
        columns=[*(each if is_plotted else replace(each, scale=None) for each in columns), "run", "error"],
        rows=[
            [
                trial.f1,
                *(trial.point.values[axis] for axis in axes),
                trial.outcome or "unfinished",
                trial.phase,
                trial.seed,
                *map(trial.best.get, ("best_val_precision", "best_val_recall", "best_epoch")),
                trial.seconds,
                trial.run_id,
                trial.error,
            ]
            for trial in trials
        ],
        marked={(row, column) for row in winners for column in range(len(columns))},
    )


def _axis_column(setting: Setting, *, plotted: bool) -> Column:
    return Column(
        # `train.precision` is a setting, and precision a score.
        setting.key if setting.name in METRICS else setting.name,
        shown=format_value,
        look="text" if setting.scale == "unordered" else "number",
        scale=setting.scale,
        plotted=plotted,
    )


def failure_warning(trials: Sequence[TrialRecord]) -> Iterator[Answer]:
    if errors := Counter(trial.error for trial in trials if trial.outcome == "failed"):
        yield Answer(
            "Did every trial run?",
            f"No: {errors.total():,} failed, so their points are untested.",
            f"The commonest error is: {errors.most_common(1)[0][0]}",
            tone="warning",
        )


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
    metrics = {f"val_{each.of}_f1": f"{each.of}' validation F1" for each in evidence.measure.outputs[1:]}
    metrics |= _CURVES
    curves = {trial: [evidence.curve(trial.run_id, key) for key in metrics] for trial in colours}
    lengths = {len(each[-1]) for each in curves.values()}
    yield Figure(
        title="Scores and losses by epoch",
        svg=_draw(curves, colours, list(metrics.values())),
        legend=[(colour, f"winner: {t.name}" if t is winner else t.name) for t, colour in colours.items()],
        note=f"Beside the winner is the best trial of each {by}, for up to {_MOST} of them. " * bool(others)
        + "A shorter curve had fewer epochs, or was stopped early." * (len(lengths) > 1),
    )
    yield Table(
        name="curves",
        title="The curves in numbers",
        columns=["trial", "epoch", *metrics.values()],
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


def usable(trials: list[TrialRecord]) -> list[TrialRecord]:
    """Completed trials that are worth calling fast."""
    return learned([trial for trial in trials if trial.outcome == "completed"])


def pareto_front(trials: list[TrialRecord]) -> list[TrialRecord]:
    """The trials that no other beats on both time and F1, fastest first."""
    front: list[TrialRecord] = []
    for trial in sorted(trials, key=lambda trial: (trial.seconds, -height(trial))):
        if not front or height(trial) > height(front[-1]):
            front.append(trial)
    return front


def cost_answer(evidence: Evidence) -> Answer:
    trials, winner = evidence.trials, evidence.winner
    searched = [trial for trial in trials if trial.phase == "search"]
    outcomes = Counter(trial.outcome or "unfinished" for trial in searched)
    shares = [f"{n:,} {name}" for name, n in outcomes.most_common()]
    text = [f"Trials of the search: {listed(shares or ['none'])}."]
    if evidence.unstarted:
        text.append(f"It never started {counted(evidence.unstarted, 'point')} of the grid.")
    if reruns := [trial.seconds for trial in trials if trial.phase == "finalist"]:
        text.append(
            f"{counted(len(reruns), 're-run')} of finalists took {duration(sum(reruns))} of the time."
        )
    if winner:
        memory = evidence.run.store.client.get_run(winner.run_id).data.metrics["peak_memory_bytes"]
        text.append(
            f"The best point's trial took {duration(winner.seconds)} and {memory / 1e9:.1f} GB of memory."
        )
    if hardware := evidence.run.tags.get("hardware"):
        text.append(f"Hardware: {hardware}.")
    clock = f", and {duration(evidence.seconds)} from start to end" if evidence.seconds else ""
    lead = f"{duration(sum(trial.seconds for trial in trials))} of workers' time{clock}."
    return Answer("What did it cost?", lead, " ".join(text))


def cost_blocks(evidence: Evidence) -> Iterator[Block]:
    landscape = evidence.landscape
    front = pareto_front(usable(landscape.trials))
    if len(landscape.trials) > 1:
        yield _scatter(landscape, front)
    if len(front) > 1:
        yield Table(
            name="pareto-front",
            title="The Pareto front",
            note="Each is the best point that ran in its time or less. "
            "Points that reached under half of the best F1 are left out.",
            columns=["point", SECONDS, bar("validation F1")],
            rows=[[trial.name, trial.seconds, trial.f1] for trial in front],
        )
    engines = Counter(tuple(map(trial.engine.get, _ENGINE)) for trial in evidence.trials if trial.engine)
    if engines:
        yield Table(
            name="engines",
            title="How the trials were computed",
            note="The packed engine is the faster, and the standard one is plain PyTorch.",
            columns=["trials", *_ENGINE.values()],
            rows=[[count, *engine] for engine, count in engines.most_common()],
        )
    groups: dict[tuple[str, str], list[float]] = {}
    for trial in evidence.trials:
        groups.setdefault((trial.phase, trial.outcome or "unfinished"), []).append(trial.seconds)
    if groups:
        yield Table(
            name="cost",
            title="Where the time went",
            note="A trial's time covers training and validation. Trials that run at once each count in full.",
            columns=["phase", "outcome", "trials", SECONDS],
            rows=[[*key, len(seconds), float(sum(seconds))] for key, seconds in groups.items()],
        )


def _scatter(landscape: Landscape, front: list[TrialRecord]) -> Figure:
    figure, (panel,) = plots.panels(1, height=3.2)
    by = next((name for name in _COSTLY if name in landscape.axes), "batch_size")
    legend, named = [], "" if by == "model" else f"{by.replace('_', ' ')} "
    for i, ((level,), trials) in enumerate(landscape.groups(by).items()):
        legend.append((plots.colour(i), named + level.label))
        for marker, completed in (("o", True), ("x", False)):
            marks = [trial for trial in trials if (trial.outcome == "completed") == completed]
            panel.plot(*_places(marks), marker, color=plots.colour(i), alpha=0.6, markersize=5)
    panel.plot(
        *_places(front), "o-", drawstyle="steps-post", color=plots.INK, fillstyle="none", markersize=10
    )
    panel.set(xlabel="seconds", ylabel="validation F1")
    cut_short = any(trial.outcome != "completed" for trial in landscape.trials)
    return Figure(
        title="F1 against time",
        svg=plots.svg(figure),
        legend=legend,
        note="A mark is a trial of the search, and rings mark the Pareto front."
        + " A cross is a trial that was pruned or diverged." * cut_short,
    )


def _places(trials: list[TrialRecord]) -> tuple[list[float], list[float]]:
    return [trial.seconds for trial in trials], [height(trial) for trial in trials]
