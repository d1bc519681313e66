"""Several exports of one project. Each holds every task so far, and people correct labels in between."""

from collections.abc import Mapping, Sequence

from ..corpus.document import Document
from .source import Note

SUPERSEDED = Note("superseded", "task[|s] that another export holds too: the latest annotation is read")


def latest_and_superseded(
    documents: Sequence[Document], edits: Mapping[str, Mapping[str, str]]
) -> tuple[list[Document], list[Document]]:
    """`edits` holds `Source.edits` by file. Of files that agree on the time, the last counts."""
    dated = [(when, file, text) for file, own in edits.items() for text, when in own.items()]
    newest = {text: file for _, file, text in sorted(dated, key=lambda each: each[0])}
    stale = {(file, text) for _, file, text in dated if newest[text] != file}
    if not stale:
        return list(documents), []
    return (
        [document for document in documents if (document.file, document.text) not in stale],
        [document for document in documents if (document.file, document.text) in stale],
    )
