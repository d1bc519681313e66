"""Which tool wrote a file's records, told from the first record that has labels."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from ...corpus.document import Document
from ...errors import InputError
from ..sources.source import SourceFile
from . import character_offsets, duie, fields, label_studio, native, pairs, tokens, word_offsets
from .collector import Collector, Read, collect
from .json_values import PlacedRecord
from .spans import SPAN_KEYS


class Shape(NamedTuple):
    claims: Callable[[Any], bool]
    read: Read


# In the order in which they are asked, the more particular first.
SHAPES = {
    "label-studio": Shape(label_studio.claims, label_studio.read),
    "prodigy": Shape(character_offsets.is_prodigy, character_offsets.read_prodigy),
    "ground-truth": Shape(character_offsets.is_ground_truth, character_offsets.read_ground_truth),
    "gliner": Shape(word_offsets.is_gliner, word_offsets.read_gliner),
    "scierc": Shape(word_offsets.is_scierc, word_offsets.read_scierc),
    "duie": Shape(duie.claims, duie.read),
    "tacred": Shape(pairs.is_tacred, pairs.read_tacred),
    "opennre": Shape(pairs.is_opennre, pairs.read_opennre),
    "spert": Shape(word_offsets.is_spert, word_offsets.read_spert),
    "spansweep": Shape(native.claims, native.read),
    "doccano": Shape(character_offsets.is_doccano, character_offsets.read_doccano),
    "tokens": Shape(tokens.claims, tokens.read),
    "spacy": Shape(character_offsets.is_spacy, character_offsets.read_spacy),
}
# Called once for each pass over the file.
Records = Callable[[], Iterator[PlacedRecord]]


def read_records(source: SourceFile, records: Records) -> tuple[str, list[Document]]:
    """The name of the records' shape, and their documents."""
    shape = _shape(source, unwrapped(records()))
    if shape is None:
        raise _unknown(source, records())
    return shape, collect(source, unwrapped(records()), SHAPES[shape].read)


def unlabelled_records(source: SourceFile, records: Records) -> list[Document]:
    """The documents that scoring this file would use or, if it is not labelled, one for every record."""

    def documents(read: Read) -> list[Document]:
        return collect(source, unwrapped(records()), read, labelled=False)

    shape = unlabelled_shape(source, records)
    if shape == "tokens":
        # Tags that are unnamed numbers must not stand in the way of their words.
        with suppress(InputError):
            return documents(tokens.read)
    elif shape not in (None, "spansweep") and (found := documents(SHAPES[shape].read)):
        return found
    return documents(read_texts)


def unlabelled_shape(source: SourceFile, records: Records) -> str | None:
    """With None or "spansweep", `read_texts` reads each record alone."""
    first = (
        r for _, _, r in unwrapped(records()) if isinstance(r, dict) and fields.first_object(r, "entities")
    )
    shape = _shape(source, unwrapped(records()))
    if shape == "doccano" and not source.hints.format and native.gives_no_types(next(first, {})):
        return "spansweep"
    return shape


def read_texts(records: Iterator[Any], out: Collector) -> None:
    for record in fields.each_object(records, "the record"):
        record = record["data"] if isinstance(record.get("data"), dict) else record
        named = out.source.hints.columns
        usual = None if tokens.claims(record) else fields.first_key(record, character_offsets.TEXT_KEYS)
        key = named[0] if named else usual or fields.first_key(record, [tokens.words_key(record)])
        if key and isinstance(record.get(key), list):
            out.add_words(record[key], [])
        # A tweet's "entities" are an object of links and hashtags.
        elif key == "text" and not isinstance(record.get("entities"), dict):
            native.read(iter([record]), out)
        else:
            out.add(fields.string(record, key or "text", "the record"), ())


def _shape(source: SourceFile, records: Iterable[PlacedRecord]) -> str | None:
    if source.hints.format in SHAPES:
        return source.hints.format
    # What a file is taken for if none of its texts has an entity.
    empty = None
    for line, item, record in records:
        if names := _claimants(source, record):
            if names[0] == "spert" and "text" in record:
                cause = (
                    "the offsets may count words or characters; give data.format=spert or data.format=doccano"
                )
                raise source.error(line, cause, item)
            return names[0]
        if empty is None and isinstance(record, dict) and "text" in record:
            keys = [key for key in SPAN_KEYS if record.get(key) == []]
            empty = ("spansweep" if "entities" in keys else "doccano") if keys else None
    return empty


def _claimants(source: SourceFile, record: object) -> list[str]:
    if not isinstance(record, dict):
        return ["spacy"] if character_offsets.is_spacy(record) else []
    if source.hints.columns and not label_studio.claims(record):
        # Shapes are told by their usual keys.
        words, tags = (record.get(key) for key in source.text_and_labels())
        if tags and isinstance(tags, list) and words:
            return ["doccano" if isinstance(tags[0], list | dict) else "tokens"]
    return [name for name, shape in SHAPES.items() if shape.claims(record)]


def unwrapped(records: Iterator[PlacedRecord]) -> Iterator[PlacedRecord]:
    """The records, or those inside the file's only value, such as `{"annotations": [...]}`."""
    first = list(islice(records, 2))
    if len(first) == 1 and isinstance(value := first[0][2], dict) and (inner := _inner(value)):
        return ((first[0][0], item, record) for item, record in enumerate(inner, 1))
    return chain(first, records)


def _inner(value: dict[str, Any]) -> list[Any]:
    if isinstance(value.get("text"), str) or any(
        SHAPES[name].claims(value) for name in ("label-studio", "scierc", "gliner", "ground-truth")
    ):
        return []
    if any(key.lower() in tokens.WORD_KEYS for key in value):
        # A table by columns, as pandas and `Dataset.to_dict` write one.
        columns = [list(c.values()) if isinstance(c, dict) else c for c in value.values()]
        if all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns) and not _is_record(value):
            return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        return []
    lists = [
        v for v in value.values() if isinstance(v, list) and any(isinstance(r, dict | list) for r in v[:9])
    ]
    return lists[0] if len(lists) == 1 and not _is_record(value) else []


def _is_record(value: dict[str, Any]) -> bool:
    words = value.get(tokens.words_key(value))
    if fields.is_words(words):
        # Unless these are whole texts, each with a list beside it.
        return "text" not in value or tokens.claims(value)
    return character_offsets.is_doccano(value)


def _unknown(source: SourceFile, records: Iterator[PlacedRecord]) -> InputError:
    line, item, record = next(records, (1, None, None))
    found = f"the keys {fields.shown(list(record))}" if isinstance(record, dict) else fields.shown(record)
    return source.error(
        line,
        f"the file is not labelled in a way that spansweep knows: found {found}; expected {native.SHAPE}, "
        "tokens and tags, or a labelling tool's export. data.columns=[TEXT,LABELS] names other keys",
        item,
    )
