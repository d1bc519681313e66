"""What a model's card, its report and `evaluate` say of its calibration, in the same words."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..scoring.reliability import Reliability
from ..wording import listed, percent
from .checks import PRECISION_TOLERANCE

HEADINGS = ("asked precision", "precision of those accepted", "accepted", "share to review")


def shown_review(review: Mapping[str, Any]) -> tuple[str, ...]:
    """A row of text under `HEADINGS`, from the fields of a `Review`."""
    precision = "" if review["precision"] is None else f"{review['precision']:.4f}"
    return f"{review['asked']:g}", precision, f"{review['accepted']:,}", percent(review["share"])


def calibration_notes(of: str, reliability: Reliability) -> Iterator[str]:
    yield (
        f"The expected calibration error is {reliability.ece:.4f} over {reliability.labels:,} predicted "
        f"{of}. Exact probabilities would show about {reliability.ece_by_chance:.4f} on that many."
    )
    missed = [
        f"{each.asked:g}"
        for each in reliability.reviews
        if each.precision is not None and each.precision < each.asked - PRECISION_TOLERANCE
    ]
    if missed:
        yield (
            f"On these texts the accepted {of} fell short of a precision of {listed(missed)}. "
            "That can be chance on few labels, or mean that these texts are unlike validation's."
        )
    # What holds for the lowest precision that is out of reach holds for the higher ones.
    if warning := next((each.warning for each in reliability.reviews if each.warning), None):
        yield warning
