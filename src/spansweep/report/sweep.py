"""The parts of a page: one sweep's answers with the evidence for each, and several sweeps side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..scoring.analysis import analyze
from ..selection.results import Selection, read_champion_predictions, read_winner_predictions
from ..setting import format_value
from ..wording import counted
from .axes import at_largest_size, axes_answer, axes_blocks, size_answer, size_blocks
from .blocks import Answer, Block, Column, Link, Part, Table, sections
from .calibration import calibration_blocks
from .data import data_blocks, data_warning
from .evidence import Evidence
from .mistakes import mistake_answers, mistake_blocks, section_title
from .models import model_blocks, scored_by_type, side_by_side, winner_types_tables
from .next_steps import edge_warning, epochs_warning
from .readings import disagreement_blocks
from .trials import cost_answer, cost_blocks, curve_blocks, failure_warning, trials_table
from .winner import gate_answer, gate_blocks, lead_answer, winner_answer, winner_blocks

_QUESTION = "Which sweep did best?"


def sweep_part(evidence: Evidence, prefix: str = "") -> Part:
    run, selection, decision = evidence.run, evidence.selection, evidence.decision
    landscape, measure = evidence.landscape, evidence.measure
    texts = evidence.audit["splits"]["train"]["texts"]
    answers = list(_answers(evidence, texts))
    return Part(
        title=f"Sweep report: {_full_name(evidence) if prefix else evidence.info.run_name}",
        subtitle=f"Sweep {run.id} on dataset {run.dataset_id}, started {run.started:%Y-%m-%d %H:%M} UTC "
        f"by {run.tags['mlflow.user']}. Scores are fractions of 1, for {evidence.judged_on}.",
        prefix=prefix,
        warnings=[] if prefix else list(_warnings(answers, evidence)),
        sections=sections(
            {
                "Answers": answers,
                "Winner": winner_blocks(selection, evidence) if selection else [],
                "Promotion": gate_blocks(decision, measure) if decision else [],
                "Calibration": calibration_blocks(selection.calibration) if selection else [],
                "Hyperparameters": at_largest_size(landscape, axes_blocks(landscape, evidence.noise)),
                "Training size": size_blocks(landscape, texts),
                "Models": at_largest_size(landscape, model_blocks([evidence])),
                "Types": winner_types_tables(evidence, selection.test) if selection else [],
                "Cost": at_largest_size(landscape, cost_blocks(evidence)),
                "Learning curves": curve_blocks(evidence),
                **_mistakes(evidence),
                "Data": data_blocks(evidence.audit, measure),
                "Trials": [trials_table(evidence)],
            }
        ),
    )


def _answers(evidence: Evidence, texts: int) -> Iterator[Answer]:
    winner, landscape, run = evidence.winner, evidence.landscape, evidence.run
    question, so_far = "Did the sweep finish?", "This page covers the trials so far."
    if run.is_running:
        yield Answer(question, "Not yet.", so_far, tone="warning")
    elif run.status != "FINISHED":
        ending = f": {run.tags['ending'].rstrip('.')}" if "ending" in run.tags else ""
        yield Answer(
            question,
            "No.",
            f"It stopped early{ending}. {so_far} To go on:",
            command=f"spansweep sweep --resume {run.id}",
            tone="warning",
        )
    if evidence.is_stale:
        yield Answer(
            "Is this up to date?",
            "No: trials that ran after the winner was selected change the picture.",
            "The winner and the decision below are the earlier ones. To bring them up to date:",
            command=f"spansweep select {evidence.run.id}",
            tone="warning",
        )
    yield winner_answer(evidence)
    if winner or evidence.selection:
        yield lead_answer(evidence)
        yield gate_answer(evidence)
        yield axes_answer(landscape, evidence.noise)
        yield from size_answer(landscape, texts, evidence.noise, winner)
    if run.explanation:
        yield Answer("How was the budget spent?", run.explanation[0], " ".join(run.explanation[1:]))
    yield cost_answer(evidence)
    # Advice that went by an earlier winner could point away from the better trials.
    # An automatic search has followed that advice already, as far as its time allowed.
    if winner and winner.f1 and not evidence.is_stale and not evidence.search.needs_budget:
        yield from edge_warning(
            landscape, winner.point, noise=evidence.noise, sweep_id=run.id, budget=evidence.search.trials
        )
        curve = evidence.curve(winner.run_id, "val_f1")
        yield from epochs_warning(landscape, winner.point, curve)
    elif winner and not winner.f1:
        yield Answer(
            "Did it learn?",
            f"No: the best trial found no {evidence.measure.one} on validation.",
            "Try more epochs or a higher learning rate.",
            tone="warning",
        )
    yield from failure_warning(evidence.trials)
    yield from data_warning(evidence.audit)


def _warnings(answers: Sequence[Answer], evidence: Evidence) -> Iterator[Answer]:
    """Without the gate's decision and the reason for the selection, which their own commands print."""
    gate, reason = gate_answer(evidence), evidence.selection.reason if evidence.selection else ""
    for answer in answers:
        if answer.tone == "warning" and answer != gate:
            yield replace(answer, text=answer.text.removeprefix(reason).strip())


def _mistakes(evidence: Evidence) -> dict[str, list[Block]]:
    """A section for each kind of label that the winner predicts, and one for its rival."""
    if (predicted := read_winner_predictions(evidence.run)) is None:
        return {}
    gold, measure = evidence.validation, evidence.measure
    contents: dict[str, list[Block]] = {}
    for each in measure.outputs:
        analysis = analyze(gold, predicted, each)
        contents[section_title(analysis)] = [
            f"The winner on the {counted(len(gold), 'validation text')}.",
            *mistake_answers(analysis),
            *mistake_blocks(analysis, gold, predicted),
        ]
    comparison = evidence.decision and evidence.decision.comparison
    if comparison and (theirs := read_champion_predictions(evidence.run)):
        rival = f"champion version {comparison.version}"
        contents["Disagreements"] = list(disagreement_blocks(gold, predicted, theirs, measure, rival=rival))
    return contents


def comparison_part(sweeps: Sequence[Evidence]) -> Part:
    selections = {each: each.selection for each in sweeps if each.selection}
    ranking = sorted(selections, key=lambda each: -selections[each].validation["f1"])
    # Scores on different texts, or of different labels, must not share a table of bests.
    unlike = _unlike(sweeps)
    answer = unlike or _best_sweep({_full_name(each): selections[each] for each in ranking}, len(sweeps))
    best = ranking[0] if len(ranking) > 1 and not unlike else None
    winners = {
        f"{format_value(selection.params['model'])} ({_short_id(each)})": selection
        for each, selection in selections.items()
    }
    return Part(
        title=f"Comparison of {len(sweeps)} sweeps",
        subtitle="Each sweep's own report follows. Scores are fractions of 1.",
        warnings=[answer] if answer.tone == "warning" else [],
        sections=sections(
            {
                "Answers": [answer, _sweeps_table(sweeps, best)],
                "Models": [] if unlike else model_blocks(sweeps),
                "Types": [] if unlike else _types(winners, sweeps[0]),
            }
        ),
    )


def _short_id(evidence: Evidence) -> str:
    return evidence.run.id[:8]


def _full_name(evidence: Evidence) -> str:
    """A monthly retrain gives every sweep the same name."""
    return f"{evidence.info.run_name} ({evidence.run.started:%Y-%m-%d}, {_short_id(evidence)})"


def _unlike(sweeps: Sequence[Evidence]) -> Answer | None:
    if len({each.run.dataset_id for each in sweeps}) > 1:
        cause = "They ran on different datasets"
        text = "The gate compares two models fairly, on texts that neither learned from."
    elif len(measures := dict.fromkeys(each.judged_on for each in sweeps)) > 1:
        cause, text = "They are judged on different labels", f"Those are: {'; '.join(measures)}."
    else:
        return None
    return Answer(_QUESTION, f"{cause}, so their scores do not compare.", text, tone="warning")


def _best_sweep(winners: dict[str, Selection], count: int) -> Answer:
    """`winners` are best first."""
    if len(winners) < 2:
        return Answer(_QUESTION, "Fewer than two have a selected winner.", tone="warning")
    (label, best), (next_label, second), *_ = winners.items()
    one, other = best.test_intervals["f1"], second.test_intervals["f1"]
    if one.low > other.high:
        verdict = "The intervals do not overlap, so test confirms the lead."
    elif one.high < other.low:
        verdict = "The intervals do not overlap, and test reverses the order."
    else:
        verdict = "The intervals overlap, so this alone does not prove a lead."
    return Answer(
        _QUESTION,
        f"{label}, with validation F1 {best.validation['f1']:.4f}.",
        f"Next is {next_label}, with {second.validation['f1']:.4f}. On test they score {one.value:.4f} "
        f"({one.bounds()}) and {other.value:.4f} ({other.bounds()}). {verdict}"
        + (f" Not yet selected: {counted(count - len(winners), 'sweep')}." if count > len(winners) else ""),
    )


def _sweeps_table(sweeps: Sequence[Evidence], best: Evidence | None) -> Table:
    rows: list[list[Any]] = []
    for each in sweeps:
        scores: list[float | None] = [None] * 4
        if selection := each.selection:
            test = selection.test_intervals["f1"]
            scores = [selection.validation["f1"], test.value, test.low, test.high]
        rows.append(
            [
                Link(_short_id(each), f"#{_short_id(each)}-top"),
                each.info.run_name + " (best)" * (each is best),
                f"{each.run.started:%Y-%m-%d %H:%M}",
                *scores,
                each.decision and each.decision.outcome,
                selection and selection.name,
                each.run.dataset_id[:8],
                float(sum(trial.seconds for trial in each.trials)),
            ]
        )
    return Table(
        name="sweeps",
        title="The sweeps",
        note="A sweep's id leads to its report. Times are in UTC."
        + " The best is the one with the highest validation F1." * (best is not None),
        columns=[
            "sweep",
            "name",
            Column("started"),
            "validation F1",
            "test F1",
            "95% from",
            "95% to",
            "decision",
            "winner",
            "dataset",
            Column("seconds", shown="{:,.0f}".format),
        ],
        rows=rows,
        marked={(row, column) for row, each in enumerate(sweeps) if each is best for column in range(4)},
    )


def _types(winners: dict[str, Selection], first: Evidence) -> Iterator[Block]:
    if len(winners) > 1:
        scores = {label: scored_by_type(selection.test) for label, selection in winners.items()}
        yield from side_by_side(scores, first, split="test", whose="Each sweep's winner.")
