"""Hyperparameter search for transformer models that extract entities and relations from text.

Each name is imported when it is first used. So `import spansweep` is instant, and a registered model can
carry this file without the rest of the package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "Document",
    "Entity",
    "InputError",
    "Relation",
    "RunError",
    "compress",
    "evaluate",
    "load",
    "plan",
    "prepare",
    "promote",
    "run",
    "select",
    "sweep",
]

if TYPE_CHECKING:
    from .api import compress, evaluate, load, plan, prepare, promote, run, select, sweep
    from .corpus.document import Document, Entity, Relation
    from .errors import InputError, RunError
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = ".api" if name.islower() else ".errors" if name.endswith("Error") else ".corpus.document"
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return list(__all__)
