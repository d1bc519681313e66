"""Validation and test splits, carved from train so that a trained text never enters them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from ..errors import InputError
from .document import Document
from .splits import HELD_OUT, SPLITS, Splits, sample, text_hash, text_hashes, unseen

_CARVED_BUCKETS = {8: "validation", 9: "test"}
# The most of a corpus that whole articles may take into one carved split. Three equal articles must fit.
_LARGEST_SHARE = 0.35
_LEAST_VALIDATION_TEXTS = 100


def carved_split(key: str) -> str:
    """The split that a hash goes to. By it, `label next` keeps its picks out of validation and test."""
    return _CARVED_BUCKETS.get(int(key, 16) % 10, "train")


def missing_splits(given: Splits, hashes: Collection[str]) -> list[str]:
    """Those to carve: any that is not given, or has nothing but the training texts with these `hashes`."""
    return [name for name in HELD_OUT if all(text_hash(d.text) in hashes for d in given.get(name, ()))]


def complete_splits(given: Splits, earlier: Mapping[str, str] = {}) -> Splits:
    """Carve whichever of validation and test is missing, about a tenth each.

    `earlier` has, by hash, the split nearest to training that a text has been in.
    """
    documents = given["train"]
    hashes = [text_hash(document.text) for document in documents]
    carved = missing_splits(given, set(hashes))
    if not carved:
        return given
    by_text = [earlier.get(key) or carved_split(key) for key in hashes]
    by_text = [home if home in carved else "train" for home in by_text]
    homes = _Articles(documents, hashes, earlier).homes(by_text, carved) or by_text
    splits: Splits = {name: given[name] if name in HELD_OUT and name not in carved else [] for name in SPLITS}
    held_out = {text_hash(document.text) for name in HELD_OUT for document in splits[name]}
    allowed = _one_home_each(hashes, homes, earlier)
    for document, key, home in zip(documents, hashes, homes, strict=True):
        if allowed[key] == home and (home == "train" or key not in held_out):
            splits[home].append(document)
    for name, own in splits.items():
        if not own:
            why = ", since earlier datasets in this store trained on them" * bool(earlier and name != "train")
            raise InputError(
                f"carving {len(hashes)} texts from data.train leaves the {name} split empty{why}; "
                "give more texts, or data.validation and data.test"
            )
    return splits


def limit_validation(splits: Splits, share: float) -> Splits:
    """Where validation is a large part of the labels, a model gains more by training on most of it."""
    validation = splits["validation"]
    wanted = max(share * (len(splits["train"]) + len(validation)), _LEAST_VALIDATION_TEXTS)
    if len(validation) <= 2 * wanted:
        return splits
    kept = sample(validation, wanted / len(validation))
    moved = unseen(validation, text_hashes([*kept, *splits["test"], *splits["train"]]))
    return splits | {"train": [*splits["train"], *moved], "validation": kept}


def nearest_to_training(names: Collection[str]) -> str:
    return min(names, key=SPLITS.index)


def _one_home_each(hashes: Sequence[str], homes: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """A text that occurs in several articles stays where it was, or else in the split nearest to training."""
    found: dict[str, str] = {}
    for key, home in zip(hashes, homes, strict=True):
        if (other := found.setdefault(key, home)) != home:
            found[key] = nearest_to_training((other, home))
    for key, home in zip(hashes, homes, strict=True):
        if before := earlier.get(key):
            found[key] = before if before == home else nearest_to_training((before, found[key]))
    return found


class _Articles:
    """The texts that share a group, by their positions in the corpus."""

    def __init__(
        self, documents: Sequence[Document], hashes: Sequence[str], earlier: Mapping[str, str]
    ) -> None:
        self._documents = documents
        self._members: dict[str, list[int]] = defaultdict(list)
        for position, document in enumerate(documents):
            if document.group is not None:
                self._members[document.group].append(position)
        articles_with = Counter(key for own in self._members.values() for key in {hashes[i] for i in own})
        # An article's hash is that of its first text. It stays the same as the article grows.
        self._keys: dict[str, str] = {}
        self._earlier: dict[str, set[str]] = {}
        for group, own in self._members.items():
            # A heading or a footer that other articles have too says nothing about this one.
            keys = [hashes[i] for i in own if articles_with[hashes[i]] == 1] or [hashes[i] for i in own]
            self._keys[group] = keys[0]
            self._earlier[group] = {earlier[key] for key in keys if key in earlier}

    def homes(self, by_text: Sequence[str], carved: Sequence[str]) -> list[str] | None:
        """`by_text`, with each article in one split. None if there are too few articles for that."""
        if not self._members:
            return None
        homes = list(by_text)
        known = {group: names for group, names in self._earlier.items() if names}
        cut = {group for group, names in known.items() if len(names) > 1}
        # Where an earlier dataset split most articles by sentence, keeping them whole would leave no test.
        for group in known.keys() - (cut if 2 * len(cut) > len(known) else set()):
            home = nearest_to_training(known[group])
            self._move(homes, group, home if home in carved else "train")
        new = sorted(self._members.keys() - known.keys(), key=lambda group: (self._keys[group], group))
        for group in new:
            self._move(homes, group, "train")
        bound = {group: carved_split(self._keys[group]) for group in new}
        spare = [group for group in new if bound[group] not in carved]
        for name in carved:
            room = _LARGEST_SHARE * len(homes) - homes.count(name)
            for group in new:
                if bound[group] == name and len(self._members[group]) <= room:
                    room -= self._move(homes, group, name)
                elif bound[group] == name:
                    spare.append(group)
        # The two splits take from opposite ends, so a new article never displaces one into the other.
        return (
            homes if all(self._fill(homes, n, spare[:: 1 if n == "test" else -1]) for n in carved) else None
        )

    def _fill(self, homes: list[str], name: str, spare: Sequence[str]) -> bool:
        """With few articles, the hashes may give a split nothing to score. It then takes one that fits."""
        kind = "relations" if any(document.relations for document in self._documents) else "entities"
        labelled = {i for i, d in enumerate(self._documents) if getattr(d, kind)} or range(len(homes))
        if any(homes[position] == name for position in labelled):
            return True
        for group in spare:
            own = self._members[group]
            fits = homes[own[0]] == "train" and len(own) <= _LARGEST_SHARE * len(homes)
            if fits and any(position in labelled for position in own):
                self._move(homes, group, name)
                return True
        return False

    def _move(self, homes: list[str], group: str, name: str) -> int:
        for position in self._members[group]:
            homes[position] = name
        return len(self._members[group])
