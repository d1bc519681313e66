"""Relations that no model can find, or that scores count otherwise than the file lists them."""

from collections import Counter

from ..corpus.document import Document
from ..corpus.splits import Splits
from .findings import Finding, excerpt

# Fewer relations than this, labelled both ways round, may be chance or a slip.
_MIN_MIRRORED = 10


def relation_findings(splits: Splits) -> list[Finding]:
    loops = Finding(
        kind="self_relations",
        severity="warning",
        message="relation[|s] from a span to itself, which always count[s|] as missed",
    )
    repeats = Finding(
        kind="repeated_relations",
        severity="note",
        message="relation[|s] listed again in a text, which scores count once",
    )
    totals, mirrored = Counter[str](), Counter[str]()
    examples: dict[str, Document] = {}
    for document in (d for documents in splits.values() for d in documents if d.relations):
        spans = [(entity.start, entity.end) for entity in document.entities]
        triples = Counter((r.type, spans[r.head], spans[r.tail]) for r in document.relations)
        for (name, head, tail), times in triples.items():
            totals[name] += 1
            detail = f"{name!r} of {excerpt(document.text[head[0] : head[1]])}"
            if times > 1:
                repeats.add(document, detail, times - 1)
            if head == tail:
                loops.add(document, detail)
            elif (name, tail, head) in triples:
                mirrored[name] += 1
                examples.setdefault(name, document)
    symmetric = Finding(
        kind="labelled_both_ways",
        severity="note",
        message="relation type[|s] mostly labelled both ways round; data.symmetric counts such a pair once",
    )
    for name, count in mirrored.most_common():
        if count >= _MIN_MIRRORED and count > totals[name] / 2:
            symmetric.add(examples[name], f"{name!r}: {count} of {totals[name]}")
    return [loops, repeats, symmetric]
