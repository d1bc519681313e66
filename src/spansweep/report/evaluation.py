"""The page that `evaluate` writes: scores with their intervals, a comparison, and the error analysis."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..corpus.document import Document
from ..scoring.analysis import Analysis
from ..scoring.evaluation import Evaluation
from ..wording import METRICS, counted
from .blocks import Answer, Block, Part, Table, bar, sections, signed
from .calibration import calibration_blocks
from .mistakes import mistake_answers, mistake_blocks, section_title

_VERDICTS = {"better": "Yes.", "worse": "No, it is worse.", "undecided": "Not proven."}


def evaluation_part(
    evaluation: Evaluation,
    analyses: Sequence[Analysis],
    gold: Sequence[Document],
    predicted: Sequence[Document],
    file: str,
) -> Part:
    model = evaluation.model
    return Part(
        title="Evaluation",
        subtitle=f"{model.uri or model.name} on {counted(len(gold), 'text')} of {file}. "
        f"Scores are fractions of 1, for {evaluation.of}.",
        sections=sections(
            {
                "Answers": [*_answers(evaluation), *(a for each in analyses for a in mistake_answers(each))],
                "Scores": _scores(evaluation),
                "Calibration": calibration_blocks(model.calibration, "these texts"),
            }
            | {section_title(each): mistake_blocks(each, gold, predicted) for each in analyses}
        ),
    )


def _answers(evaluation: Evaluation) -> Iterator[Answer]:
    f1 = evaluation.model.intervals[evaluation.of]["f1"]
    yield Answer(
        "How good is it?",
        f"Its F1 is {f1.value:.4f}, with a 95% interval of {f1.bounds()}.",
        " ".join(evaluation.caveats),
        tone="warning" if evaluation.caveats else "plain",
    )
    if evaluation.against and (gap := evaluation.difference):
        yield Answer(
            f"Is it better than {evaluation.against.name}?",
            _VERDICTS[gap.verdict],
            f"On the same texts its lead in F1 is {gap.value:+.4f}, with a 95% interval of "
            f"{gap.bounds('+.4f')}. These texts detect a gap of about {gap.detectable:.4f}.",
            tone="good" if gap.verdict == "better" else "warning",
        )


def _scores(evaluation: Evaluation) -> Iterator[Block]:
    of, model, against = evaluation.of, evaluation.model, evaluation.against
    yield Table(
        name="scores",
        title="Micro averages over exact matches",
        note="The intervals come from resampling the texts.",
        columns=["model", "measure", "score", "95% from", "95% to"],
        rows=[
            [each.name, METRICS[name], interval.value, interval.low, interval.high]
            for each in filter(None, (model, against))
            for name, interval in each.intervals[of].items()
        ],
    )
    theirs = against.scores_of(of).by_type if against else {}
    rows: list[list[Any]] = []
    for name, each in sorted(model.scores_of(of).by_type.items(), key=lambda item: -item[1].support):
        other = theirs[name].f1 if name in theirs else 0.0
        compared = [other, each.f1 - other] if against else []
        rows.append([name, each.support, each.precision, each.recall, each.f1, *compared])
    rival = [bar(f"F1 of {against.name}"), signed("lead")] if against else []
    yield Table(
        name="types",
        title="Scores by type",
        columns=["type", of, "precision", "recall", bar("F1"), *rival],
        rows=rows,
    )
