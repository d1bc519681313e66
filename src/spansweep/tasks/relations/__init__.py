"""The relations between given entities, a pass for each pair."""

from ...scoring.measure import Measure
from ..settings import Traits

TRAITS = Traits(
    measure=Measure(of="relations", entities_given=True),
    options=("relation_context", "auxiliary", "head", "typed"),
)
