"""The `data` group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..errors import require
from ..setting import check_limits, setting

_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*))\s*(?:,|$)""")


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    train: str | list[str] | None = setting(
        None, "Labelled data: a file, folder, glob or address, or a list of them."
    )
    validation: str | list[str] | None = setting(None, "Without it, about a tenth of train is carved off.")
    test: str | list[str] | None = setting(None, "Without it, another tenth of train is carved off.")
    max_validation: float | None = setting(
        None,
        "Validation keeps this share of its and train's texts, if it has over twice that. The rest train.",
        above=0,
        below=0.5,
    )
    format: str | None = setting(None, "The files' format, where it cannot be told from their content.")
    encoding: str | None = setting(None, "The encoding of text files, such as `cp1252`, if it is not UTF-8.")
    labels: str | list[str] | None = setting(
        None, "The names of integer tags from 0, or a file that lists them."
    )
    columns: str | list[str | int] | None = setting(
        None, "`[WORDS,TAGS]`, by name or by number from 1. Further columns of tags are levels of nesting."
    )
    offsets: Literal["characters", "utf16"] | None = setting(
        None, "What offsets count, where that is unclear."
    )
    trim: bool = setting(False, "Moves the edges of entities past white space.")
    symmetric: str | list[str] | None = setting(None, "The relation types that hold either way round.")
    auxiliary: str | list[str] | None = setting(None, "Another labelled corpus that trains the same encoder.")
    unlabelled: str | list[str] | None = setting(
        None, "Text for `compress.student` to learn from: a text a line, or what `ingest` writes."
    )

    def __post_init__(self) -> None:
        check_limits(self, "data.")
        require(len(as_list(self.columns)) != 1, "data.columns", "[WORDS,TAGS]", self.columns)
        known = self.encoding is None or _is_text_encoding(self.encoding)
        require(known, "data.encoding", "a text encoding such as cp1252 or utf-16", self.encoding)


def _is_text_encoding(name: str) -> bool:
    # Not codecs.lookup, which also knows codecs such as base64.
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def as_list(value: str | Sequence[str | int] | None) -> list[str]:
    """A list from YAML, or one typed as `[a,b]` or `a,b`, where an item with a comma is quoted."""
    if not isinstance(value, str):
        return [str(item) for item in value or ()]
    inside = value.strip().removeprefix("[").removesuffix("]")
    return [item for groups in _ITEM.findall(inside) if (item := "".join(groups).strip())]
