"""Entities as one BIO tag a word."""

from ...scoring.measure import ENTITIES
from ..settings import Traits

TRAITS = Traits(measure=ENTITIES)
