"""What holds between two entities, as one class. Several relations at once are a class of their own."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ...corpus.document import Document

# A relation's type and its way, seen from a pair's first entity: "to", "from" or, if symmetric, "both".
Link = tuple[str, str]
Links = tuple[Link, ...]

_MIRRORED = {"to": "from", "from": "to", "both": "both"}


def links_of(
    document: Document, symmetric: Collection[str], *, one_way: bool
) -> dict[tuple[int, int], Links]:
    """For each ordered pair that is related. With `one_way`, a pair knows nothing of its mirror image."""
    found: dict[tuple[int, int], set[Link]] = defaultdict(set)
    for relation in document.relations:
        way = "both" if relation.type in symmetric else "to"
        if relation.head != relation.tail:
            found[relation.head, relation.tail].add((relation.type, way))
            if way == "both" or not one_way:
                found[relation.tail, relation.head].add((relation.type, _MIRRORED[way]))
    return {pair: tuple(sorted(links)) for pair, links in found.items()}


def link_classes(train: Iterable[Document], symmetric: Collection[str], *, one_way: bool) -> list[Links]:
    """Class 0 is no relation."""
    return sorted({(), *(links for d in train for links in links_of(d, symmetric, one_way=one_way).values())})


def from_json(classes: Sequence[Sequence[Sequence[str]]]) -> list[Links]:
    return [tuple((name, way) for name, way in links) for links in classes]


def mirrored(links: Links) -> Links:
    return tuple(sorted((name, _MIRRORED[way]) for name, way in links))
