"""Train, validation and test splits that stay put as a corpus grows."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from ..errors import InputError
from .document import Document

Splits = dict[str, list[Document]]

SPLITS = ("train", "validation", "test")
# A dataset may hold this beside its splits: other texts, with labels of their own, to train on jointly.
AUXILIARY = "auxiliary"
# With fewer articles than this, a tenth of them is too coarse a sample.
MIN_GROUPS = 50
_CARVED_BUCKETS = {8: "validation", 9: "test"}


def text_hash(text: str) -> str:
    """A hash that copies of a text share, whatever their case, spacing or Unicode form."""
    normalised = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return hashlib.blake2b(normalised.encode(), digest_size=8).hexdigest()


def carved_split(key: str) -> str:
    """The split that a hash goes to. By it, `label next` keeps its picks out of validation and test."""
    return _CARVED_BUCKETS.get(int(key, 16) % 10, "train")


def complete_splits(given: Splits) -> Splits:
    """Carve whichever of validation and test is not given from train, a tenth each."""
    if all(name in given for name in SPLITS):
        return given
    splits: Splits = {name: given.get(name, []) for name in SPLITS} | {"train": []}
    hashes = [text_hash(document.text) for document in given["train"]]
    homes = [
        name if (name := carved_split(key)) not in given else "train"
        for key in _split_keys(given["train"], hashes)
    ]
    # A text that occurs in two articles stays only in the split that is furthest from training.
    carved = {key: "validation" for key, home in zip(hashes, homes, strict=True) if home == "validation"}
    carved |= {key: "test" for key, home in zip(hashes, homes, strict=True) if home == "test"}
    held_out = {text_hash(document.text) for name in SPLITS[1:] for document in given.get(name, [])}
    for document, key, home in zip(given["train"], hashes, homes, strict=True):
        if carved.get(key, "train") == home and (home == "train" or key not in held_out):
            splits[home].append(document)
    for name, documents in splits.items():
        if not documents:
            raise InputError(
                f"carving {len(hashes)} texts from data.train leaves the {name} split empty; "
                "give more texts, or data.validation and data.test"
            )
    return splits


def sample(documents: Sequence[Document], fraction: float) -> list[Document]:
    """This share of the texts, in their order. A smaller share lies within a larger one."""
    keys = _split_keys(documents, [text_hash(document.text) for document in documents])
    order = sorted(range(len(documents)), key=keys.__getitem__)
    return [documents[index] for index in sorted(order[: sample_size(len(documents), fraction)])]


def sample_size(texts: int, fraction: float) -> int:
    return max(1, round(fraction * texts))


def _split_keys(documents: Sequence[Document], hashes: list[str]) -> list[str]:
    """For each text, the hash that decides its split: its article's, or its own."""
    members: dict[str, list[str]] = defaultdict(list)
    for document, key in zip(documents, hashes, strict=True):
        if document.group is not None:
            members[document.group].append(key)
    if len(members) < MIN_GROUPS:
        return hashes
    articles: dict[str | None, str] = {group: text_hash("".join(keys)) for group, keys in members.items()}
    return [articles.get(document.group, key) for document, key in zip(documents, hashes, strict=True)]
