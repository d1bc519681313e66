"""Which point won, whether its lead is real, and why it was promoted or not."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..scoring.measure import Measure
from ..selection.results import Comparison, Decision, Ensemble, Selection
from ..setting import format_value
from ..tracking.model_versions import Version
from ..tracking.records import TrialRecord
from ..wording import METRICS, counted
from . import plots
from .blocks import Answer, Block, Column, Figure, Table, bar, signed
from .evidence import Evidence

_LEADS = {
    "promoted": "Yes: {model} became the champion.",
    "approved": "Yes: {model} was approved as the champion.",
    "forced": "Yes, by force: {model} became the champion.",
    "restored": "Yes: {model} is the champion again.",
    "awaiting approval": "Not yet: {model} awaits approval.",
    "declined": "No: {model} was declined.",
    "rolled back": "Yes, but no longer: {model} was rolled back.",
    "broken": "No: {model} is broken.",
    "not registered": "No: nothing was registered.",
}


def winner_answer(evidence: Evidence) -> Answer:
    question, selection, leader = "Which point won?", evidence.selection, evidence.winner
    if selection:
        test = selection.test_intervals["f1"]
        others = len(selection.run_ids) - 1
        joined = f", averaged with {counted(others, 'other run')}" if others else ""
        return Answer(
            question,
            f"{selection.name}.",
            f"That is {selection.params['model']} at epoch {selection.epoch}, on seed {selection.seed}"
            f"{joined}. Its F1 is {selection.validation['f1']:.4f} on validation, and {test.value:.4f} "
            f"on test (95% interval {test.bounds()}). {' '.join(selection.caveats)}".rstrip(),
        )
    if leader is None:
        return Answer(question, "None: no trial completed.", tone="warning")
    return Answer(
        question,
        "None is selected yet.",
        f"The search's best trial is {leader.name}, with F1 {leader.f1:.4f} on validation. "
        "To pick the winner and score it on test:",
        command=f"spansweep select {evidence.run.id}",
    )


def lead_answer(evidence: Evidence) -> Answer:
    question, selection = "Is the lead real?", evidence.selection
    if selection and selection.settings.cheapest_within is not None:
        return Answer(question, "It was chosen for its speed, not a lead.", selection.reason)
    if selection and selection.told_apart is not None:
        return Answer(
            question,
            "Yes." if selection.told_apart else "Not proven.",
            selection.reason,
            tone="good" if selection.told_apart else "warning",
        )
    text = selection.reason if selection else "No point has been compared with another over several seeds."
    rivals = [t for t in evidence.landscape.at_every_size if t.outcome == "completed" and t.f1]
    if len({evidence.landscape.space.cell(trial.point) for trial in rivals}) < 2:
        return Answer(
            question,
            "There is no lead to test.",
            f"No two points that found {evidence.measure.of} differ in more than epsilon or optimizer.",
        )
    if not selection and evidence.noise is not None:
        return Answer(question, "Not judged yet.", "Selecting compares the finalists.")
    return Answer(
        question,
        "Unknown.",
        f"{text} To train the best points on new seeds, run this and select again:",
        command=f"spansweep sweep --resume {evidence.run.id} finalists.count=3 finalists.seeds=3",
        tone="warning",
    )


def winner_blocks(selection: Selection, evidence: Evidence) -> Iterator[Block]:
    source = f"run {selection.run_id}" if len(selection.run_ids) == 1 else "the ensemble"
    yield Table(
        name="winner",
        title="The winner's scores",
        note=f"Micro averages over exact matches, from {source}. Validation chose it, so "
        "its scores there run high. The interval comes from resampling the test texts.",
        columns=["measure", "validation", "test", "95% from", "95% to"],
        rows=[
            [shown, selection.validation[name], test.value, test.low, test.high]
            for name, shown in METRICS.items()
            for test in [selection.test_intervals[name]]
        ],
    )
    yield from _other_scores(selection)
    if selection.ensemble:
        yield _ensemble_table(selection.ensemble, selection.settings.score_name, evidence.trials)
    yield Table(
        name="point",
        title="The winning point",
        note="Every other setting has its default.",
        columns=["setting", Column("value", look="text", shown=format_value)],
        rows=list(selection.chosen_settings(evidence.landscape.space.settings, evidence.trials).items()),
        folded=True,
    )
    if selection.finalists:
        yield _finalists_table(selection)
        yield _seeds_figure(selection)


def _other_scores(selection: Selection) -> Iterator[Table]:
    test, columns = selection.test, METRICS.values()
    if test.others:
        yield Table(
            name="labels",
            title="The winner on test, by kind of label",
            note="A relation needs its type and both spans right; a strict one, both entities' types too.",
            columns=["labels", *columns, "macro F1"],
            rows=[
                [name.replace("_", " "), each.precision, each.recall, each.f1, each.macro_f1]
                for name, each in ({selection.measure.of: test} | test.others).items()
            ],
        )
    if len(test.by_triples) > 1:
        yield Table(
            name="triples",
            title="The winner on test, by the gold relations in a text",
            note="Texts with none are in no row.",
            columns=["in a text", "in test", *columns],
            rows=[[count, s.support, s.precision, s.recall, s.f1] for count, s in test.by_triples.items()],
        )


def _ensemble_table(ensemble: Ensemble, criterion: str, trials: Sequence[TrialRecord]) -> Table:
    runs = {trial.run_id: trial for trial in trials}
    # A member's run may have been deleted since.
    rows: list[list[Any]] = [
        [run_id, *((run.name, run.seed, run.f1) if (run := runs.get(run_id)) else [None] * 3)]
        for run_id in ensemble.run_ids
    ]
    gain = ensemble.score - ensemble.single_score
    return Table(
        name="ensemble",
        title=f"The ensemble {'won, and is the chosen model' if ensemble.won else 'did not win'}",
        note=f"Averaging these runs' probabilities moves the first one's validation {criterion} "
        f"by {gain:+.4f}.",
        columns=["run", "point", Column("seed", shown=str), "validation F1"],
        rows=[*rows, ["(ensemble)", None, None, ensemble.validation["f1"]]],
        marked={(len(rows) if ensemble.won else 0, column) for column in (0, 3)},
    )


def _finalists_table(selection: Selection) -> Table:
    seeds = sorted({each.seed for finalist in selection.finalists for each in finalist.seeds})
    rows = []
    for finalist in selection.finalists:
        scores = {each.seed: "diverged" if each.diverged else each.score for each in finalist.seeds}
        gap = finalist.behind
        behind = [gap.value, gap.low, gap.high] if gap else [None] * 3
        rows.append([finalist.name, finalist.search_score, *map(scores.get, seeds), finalist.mean, *behind])
    noise = selection.seed_noise
    return Table(
        name="finalists",
        title="The finalists on new seeds",
        note=f"Validation {selection.settings.score_name}. The mean omits the search's seed, which chose "
        "the finalists, and counts a diverged seed as 0. A lead is real if its interval stays above 0."
        + ("" if noise is None else f" One point's standard deviation over seeds is {noise:.4f}."),
        columns=[
            "point",
            "search",
            *(f"seed {seed}" for seed in seeds),
            "mean",
            *map(signed, ("winner's lead", "95% from", "95% to")),
        ],
        rows=rows,
        marked={(0, 0), (0, len(seeds) + 2)},
    )


def _seeds_figure(selection: Selection) -> Figure:
    finalists = selection.finalists
    figure, (panel,) = plots.panels(1, height=0.8 + 0.32 * len(finalists))
    for i, finalist in enumerate(finalists):
        scores = [each.score for each in finalist.seeds]
        panel.plot(scores, [i] * len(scores), "o", color=plots.colour(i), markersize=8, alpha=0.8)
        panel.plot(finalist.search_score, i, "o", color=plots.colour(i), markersize=8, fillstyle="none")
        panel.plot(finalist.mean, i, "|", color=plots.INK, markersize=18, markeredgewidth=2)
    panel.set_yticks(range(len(finalists)), [str(i + 1) for i in range(len(finalists))])
    panel.set(ylim=(len(finalists) - 0.5, -0.5), xlabel="validation score")
    return Figure(
        title="How far seeds scatter",
        svg=plots.svg(figure),
        legend=[(plots.colour(i), f"{i + 1}: {finalist.name}") for i, finalist in enumerate(finalists)],
        note="A dot is a new seed, a bar their mean, and a ring the score in the search.",
    )


def gate_answer(evidence: Evidence) -> Answer:
    question, standing = "Was it promoted, and why?", evidence.standing
    decision, version = standing.decision, standing.version
    others = " ".join(_other_version(each, evidence.run.winner_runs) for each in standing.others)
    if decision:
        model, outcome, reason = (
            f"{decision.name} version {decision.version}",
            str(decision.outcome),
            decision.reason,
        )
    elif version and version.events:
        model, outcome, reason = str(version), version.events[-1].what, version.events[-1].why
    else:
        champions = [str(each) for each in standing.others if each.is_champion]
        lead = "No: the gate has not judged it yet."
        if champions:
            lead = f"An earlier winner was: {champions[0]} is the champion."
            others = f"The gate has not judged the present winner yet. {others}"
        return Answer(question, lead, others, command=f"spansweep promote {evidence.run.id}")
    if version and version.is_former_champion:
        end = version.replacement
        until = f"version {end.version} replaced it at {end.minute}" if end else "the alias was moved by hand"
        lead = f"Yes, but no longer: {model} was the champion until {until}."
        return Answer(question, lead, f"When it was {outcome}: {reason} {others}")
    lead = _LEADS[outcome].format(model=model)
    if version and version.is_champion and version.decision == "restored":
        lead, reason = _LEADS["restored"].format(model=model), version.events[-1].why
    elif version and version.is_champion and version.events and not version.events[-1].makes_champion:
        lead = f"Not by the gate: {model} is the champion, since someone set the alias by hand."
        return Answer(question, lead, f"It had been {outcome}. {reason} {others}", tone="warning")
    advice, found, arguments = (decision.next_step if decision else "").partition(": spansweep ")
    return Answer(
        question,
        lead,
        " ".join(filter(None, [reason, others, f"{advice}{':' if found else ''}"])),
        command=f"spansweep {arguments}" if found else "",
        tone="good" if outcome in {"promoted", "approved", "restored"} else "warning",
    )


def _other_version(version: Version, winner: list[str]) -> str:
    whose = "It is also" if version.run_ids == winner else "An earlier winner is"
    return f"{whose} {version} ({version.status})."


def gate_blocks(decision: Decision, measure: Measure) -> Iterator[Block]:
    served = decision.earlier_decisions
    when = f"Decided at {decision.decided_at} by {decision.decided_by}. "
    if decision.outcome == "rolled back":
        when = (
            f"Rolled back at {decision.decided_at} by {decision.decided_by}. "
            "The other conditions are as the gate found them when it was promoted. "
        )
    yield (
        when
        + (
            f"This test set had already served {counted(served, 'decision')} on this model. "
            "Each further one makes it likelier that a champion owes its place to these particular texts."
            if served
            else "This test set had served no earlier decision on this model."
        )
    )
    if decision.checks:
        yield Table(
            name="checks",
            title="The gate's conditions",
            columns=["condition", "result", "finding", "what to do"],
            rows=[[c.name, "met" if c.passed else "not met", c.finding, c.remedy] for c in decision.checks],
            marked={(i, 1) for i, check in enumerate(decision.checks) if not check.passed},
        )
    if decision.comparison:
        yield _comparison_table(decision.comparison, measure, "comparison", "the same")
    if decision.champion_texts:
        yield _comparison_table(decision.champion_texts, measure, "champion_texts", "the champion's own")


def _comparison_table(comparison: Comparison, measure: Measure, table: str, whose: str) -> Table:
    ours, theirs, gap = comparison.candidate, comparison.champion, comparison.gap
    support = {name: each.support for name, each in (theirs.by_type | ours.by_type).items()}
    overall = "(shared types)" if comparison.new_types else "(all types)"
    rows: list[list[Any]] = [[overall, sum(support.values()), ours.f1, theirs.f1, gap.value]]
    for name in sorted(support, key=lambda name: (-support[name], name)):
        one, other = (scores.by_type[name].f1 if name in scores.by_type else 0.0 for scores in (ours, theirs))
        rows.append([name, support[name], one, other, one - other])
    rows += [
        [f"{name} (new)", each.support, each.f1, None, None] for name, each in comparison.new_types.items()
    ]
    left_out = f", leaving out {comparison.left_out:,} that a model had seen" if comparison.left_out else ""
    return Table(
        name=table,
        title=f"The winner against version {comparison.version} on {whose} texts: {gap.verdict}",
        note=f"On {whose} {counted(comparison.texts, 'test text')}{left_out}. The winner's lead in F1 is "
        f"{gap.value:+.4f} (95% interval {gap.bounds('+.4f')}). The smallest gap that these texts "
        f"could reliably detect is {gap.detectable:.4f}.",
        columns=["type", measure.of, bar("winner F1"), bar("champion F1"), signed("lead")],
        rows=rows,
        marked={(0, 0), (0, 4)},
    )
