"""Whether scores can be read as probabilities, and what a precision costs in review."""

from collections.abc import Iterator, Mapping

from ..scoring.reliability import Reliability
from ..selection.review import HEADINGS, calibration_notes
from ..wording import percent
from . import plots
from .blocks import Block, Column, Figure, Table, bar


def calibration_blocks(by_kind: Mapping[str, Reliability], texts: str = "the test texts") -> Iterator[Block]:
    for of, reliability in by_kind.items():
        if not reliability.labels:
            continue
        yield " ".join(calibration_notes(of, reliability))
        if reliability.reviews:
            asked, precision, accepted, share = HEADINGS
            yield Table(
                name=f"{of}-review",
                title=f"Precision against the share of {of} to review",
                note=f"The thresholds come from validation, and the figures from {texts}. "
                "To ask for a precision, give predict --precision.",
                columns=[Column(asked, shown="{:g}".format), precision, accepted, bar(share, shown=percent)],
                rows=[(r.asked, r.precision, r.accepted, r.share) for r in reliability.reviews],
            )
        yield _figure(of, reliability)


def _figure(of: str, reliability: Reliability) -> Figure:
    bins, reviews = reliability.bins, [each for each in reliability.reviews if each.precision is not None]
    figure, panels = plots.panels(1 + bool(reviews))
    panels[0].plot([0, 1], [0, 1], "--", color=plots.INK, linewidth=1)
    panels[0].scatter(
        [each.mean_score for each in bins],
        [each.precision for each in bins],
        [15 + 300 * each.labels / reliability.labels for each in bins],
        color=plots.colour(0),
    )
    panels[0].set(xlabel="mean score", ylabel="share that is right")
    legend = [(plots.colour(0), f"the {of} in a tenth of the scores; a larger dot has more of them")]
    if reviews:
        shares = [each.share for each in reviews]
        panels[1].plot(shares, [each.precision for each in reviews], "o-", color=plots.colour(1))
        panels[1].plot(shares, [each.asked for each in reviews], "o--", color=plots.colour(2))
        panels[1].set(xlabel="share to review", ylabel="precision", xlim=(-0.02, 1.02))
        legend += [(plots.colour(1), "precision of those accepted"), (plots.colour(2), "asked precision")]
    return Figure(
        title=f"Are the scores of {of} probabilities?",
        svg=plots.svg(figure),
        legend=legend,
        note="Where they are, the dots lie along the diagonal.",
    )
