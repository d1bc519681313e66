"""An error analysis as blocks: a section of a sweep's report, and the page that `analyze` writes."""

from collections.abc import Iterator, Sequence

from ..corpus.document import Document
from ..scoring.analysis.analysis import Analysis
from ..scoring.analysis.reasons import REASONS, SPURIOUS, Mistake
from ..scoring.analysis.spans import Spans
from ..scoring.analysis.stored import excerpt
from ..scoring.labels import entity_labels
from ..scoring.measure import Measure
from . import mistake_tables as tables
from .blocks import Answer, Block, Part, Piece, Readings, sections
from .readings import highlighted, links
from .wording import percent


def analysis_part(
    analyses: Sequence[Analysis], gold: Sequence[Document], predicted: Sequence[Document], *, subtitle: str
) -> Part:
    return Part(
        title="Error analysis",
        subtitle=subtitle,
        sections=sections(
            {"Answers": [answer for analysis in analyses for answer in mistake_answers(analysis)]}
            | {section_title(each): mistake_blocks(each, gold, predicted) for each in analyses}
        ),
    )


def section_title(analysis: Analysis) -> str:
    return f"{analysis.measure.one.capitalize()} mistakes"


def mistake_answers(analysis: Analysis) -> Iterator[Answer]:
    measure, missed = analysis.measure, analysis.missed
    question = f"Which {measure.of} are wrong?"
    if not analysis.mistakes:
        yield Answer(question=question, lead=f"None of {analysis.gold:,}.", tone="good")
        return
    reason = max(analysis.errors, key=analysis.errors.__getitem__)
    commonest = f"The commonest reason, for {analysis.errors[reason]:,}, is {reason}"
    yield Answer(
        question=question,
        lead=f"{missed:,} of {analysis.gold:,} missed, and {analysis.spurious:,} spurious.",
        text=f"{commonest}: {REASONS[measure.of][reason]}." if missed else "",
    )
    if analysis.caused_by_entities and not measure.entities_given:
        lost, wrong = (analysis.caused_by_entities[key] for key in ("missed", "wrong"))
        yield Answer(
            question="How many do entity errors cause?",
            lead=f"{percent(lost.share)} of the missed relations.",
            text=f"{lost.count:,} of {lost.of:,} lack the span of an entity. Of the {wrong.of:,} wrong "
            f"predictions, {wrong.count:,} link a span that is no gold entity.",
        )


def mistake_blocks(
    analysis: Analysis, gold: Sequence[Document], predicted: Sequence[Document]
) -> Iterator[Block]:
    if not analysis.mistakes:
        return
    if analysis.missed:
        yield tables.reasons_table(analysis)
    if any(len(each.reasons) > 1 for each in analysis.together):
        yield tables.together_table(analysis)
    yield tables.confusion_table(analysis)
    if not analysis.measure.entities_given:
        yield from tables.relaxed_tables(analysis)
    if analysis.missed:
        yield from tables.trait_tables(analysis)
    meanings = REASONS[analysis.measure.of] | {SPURIOUS: "a wrong prediction, in place of no missed label"}
    for reason, mistakes in analysis.examples.items():
        if mistakes:
            yield Readings(
                title=f"Examples of {reason}: {meanings[reason]}",
                texts=[_example(m, gold[m.text], predicted[m.text], analysis.measure) for m in mistakes],
                folded=True,
            )


def _example(
    mistake: Mistake, gold: Document, predicted: Document, measure: Measure
) -> dict[str, list[Piece]]:
    """Only the entities that touch the mistake are highlighted."""
    text, spans = gold.text, Spans(mistake.spans)
    window = excerpt(text, min(mistake.spans)[0])
    wanted, found = (
        [entity for entity in side if spans.touching((entity[1], entity[2]))]
        for side in entity_labels([gold], [predicted])[0]
    )
    ((every, _),) = entity_labels([gold], [gold])
    readings = {
        "gold": highlighted(text, wanted, None, window),
        "predicted": highlighted(text, found, every, window),
    }
    if measure.of == "relations":
        for reader, label, right in (("gold", mistake.gold, None), ("predicted", mistake.predicted, ())):
            nothing = [Piece(text="(no relation)", apart=True)]
            readings[reader] += links(text, [label], right, measure.symmetric) if label else nothing
    return readings
