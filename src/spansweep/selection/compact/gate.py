"""A compact copy against its source, both loaded as a deploy job would and scored from raw text."""

from collections.abc import Sequence

from ...corpus.document import Document
from ...scoring.measure import Measure
from .. import checks
from ..results import Check, Comparison
from ..settings import GateSettings
from .settings import CompressSettings


def judge_copy(
    gold: Sequence[Document],
    copied: Sequence[Document],
    source: Sequence[Document],
    *,
    version: int,
    measure: Measure,
    settings: CompressSettings,
    gate: GateSettings,
) -> tuple[Comparison, list[Check]]:
    """A model that predicts entities and relations must hold up on both. The comparison is of the first."""
    comparisons = [
        checks.compare(gold, copied, source, version=version, left_out=0, measure=each)
        for each in measure.outputs
    ]
    losses = [
        _loss(comparison, each.of, settings)
        for comparison, each in zip(comparisons, measure.outputs, strict=True)
    ]
    others = [checks.types_hold(comparisons, gate), checks.floor(comparisons[0].candidate.f1, gate)]
    remedy = _remedy(settings)
    return comparisons[0], [*losses, *(checks.check(c.name, c.passed, c.finding, remedy) for c in others)]


def _loss(comparison: Comparison, of: str, settings: CompressSettings) -> Check:
    """By the measured loss. On a few hundred texts, its interval is wider than any loss worth allowing."""
    gap = comparison.gap
    passed = -gap.value <= settings.allowed_loss
    finding = (
        f"Its F1 for {of} is {comparison.candidate.f1:.4f} against the champion's "
        f"{comparison.champion.f1:.4f} on {comparison.texts:,} test texts. The gap of {gap.value:+.4f} "
        f"(95% interval {gap.bounds('+.4f')}) is {'within' if passed else 'a loss past'} "
        f"compress.max_loss={settings.allowed_loss:g}."
    )
    return checks.check(f"{of}_loss", passed, finding, _remedy(settings))


def _remedy(settings: CompressSettings) -> str:
    if settings.student:
        return "Give more text like your own as data.unlabelled, or take a larger compress.student."
    return "Serve the champion itself, or distil it with compress.student into an encoder that suits int8."
