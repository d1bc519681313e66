"""The `task` group, and what is known of a task without loading torch."""

import importlib
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..errors import InputError, require, suggestion
from ..scoring.measure import Measure

Head = Literal["markers", "textcnn", "dpcnn"]
Auxiliary = Literal["entities", "related"]

MAX_CHARACTERS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Each task's `__init__.py` has one, as `TRAITS`."""

    measure: Measure
    # The settings of the `task` group and the axes of the space that it has a use for.
    options: tuple[str, ...] = ()
    # The longest text that a model takes.
    most_characters: int = MAX_CHARACTERS


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    """`name` is a folder of this package. conf/task says what the others do."""

    name: str
    entity_context: int | None = None
    relation_context: int | None = None
    auxiliary: tuple[Auxiliary, ...] | Auxiliary | None = None

    def __post_init__(self) -> None:
        names = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.ispkg]
        if self.name not in names:
            raise InputError(f"task.name={self.name} is unknown; {suggestion(self.name, names)}")
        for key in ("entity_context", "relation_context", "auxiliary"):
            if getattr(self, key):
                self.require_option(f"task.{key}")
        for key in ("entity_context", "relation_context"):
            require((getattr(self, key) or 0) >= 0, f"task.{key}", "0 tokens or more", getattr(self, key))

    @property
    def traits(self) -> Traits:
        return traits_of(self.name)

    @property
    def auxiliaries(self) -> tuple[Auxiliary, ...]:
        return (self.auxiliary,) if isinstance(self.auxiliary, str) else self.auxiliary or ()

    def require_option(self, key: str) -> None:
        if key.partition(".")[2] not in self.traits.options:
            raise InputError(f"{key} has no meaning for task={self.name}; see docs/relations.md")


def traits_of(name: str) -> Traits:
    traits: Traits = importlib.import_module(f".{name}", __package__).TRAITS
    return traits
