"""What `predict` writes for people: a table of entities, a highlighted page or a risk register."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import groupby, pairwise, repeat
from pathlib import Path
from typing import Any

from ..corpus.document import Document, Entity, Relation
from ..formats.passages import Source, whole_file
from ..formats.predictions import OWN_COLUMNS, cell_text
from ..report.blocks import Table
from ..report.direction import last_direction
from ..wording import counted
from .inputs import InputText
from .labeling.taxonomy import Taxonomy
from .register import Prediction, Register, mention

_PAGE = (".html", ".htm")
OUTPUT_SUFFIXES = (".csv", *_PAGE)
REGISTER_SUFFIXES = (".csv", *_PAGE)
_HEADINGS = ("file", "page", "row", "type", "entity", "score", "relations", "start", "end", "text")
# A cell in Excel holds 32,767 characters, and a line of a text file may be a whole book.
_CONTEXT = 1000


def write_predictions(
    inputs: Iterable[InputText],
    outputs: Sequence[Path],
    registers: Sequence[Path],
    taxonomy: Taxonomy,
    *,
    model: str = "",
    left_out: Callable[[], Iterable[str]] = tuple,
) -> dict[str, Any]:
    """Every file is written, or none. With no file to write, it only counts, in flat memory.

    A page names the `model`, and lists what `left_out` says of unread files once all `inputs` are read.
    """
    kept: list[Prediction] = []
    lines: list[Mapping[str, Any]] = []
    texts, relations, types = 0, 0, Counter[str]()
    with ExitStack() as stack:
        files = {path: stack.enter_context(whole_file(path)) for path in (*outputs, *registers)}
        for each in inputs:
            document = each.document
            texts += 1
            relations += len(document.relations)
            types.update(entity.type for entity in document.entities)
            if files and document.text.strip():
                own = Source(file=document.file, row=document.item or document.line)
                kept.append(Prediction(document, each.source or own))
                lines.append({k: v for k, v in each.columns.items() if not (k == "source" and each.source)})
        register = Register(kept, taxonomy) if registers else None
        for path, file in files.items():
            summary = register if path in registers else None
            if path.suffix.lower() in _PAGE:
                unread, doubtful = list(left_out()), _to_review(kept, lines)
                file.write(highlighted_page(kept, summary, model=model, left_out=unread, to_review=doubtful))
            else:
                file.write((summary.table() if summary else entities_table(kept, lines)).csv().decode())
    risks = Counter(risk.by_model for risk in register.risks) if register else None
    return {"texts": texts, "types": types, "relations": relations, "risks_by_model": risks}


def _to_review(
    predictions: Sequence[Prediction], outputs: Sequence[Mapping[str, Any]]
) -> set[tuple[str, Entity | Relation]]:
    """The labels that are marked for review, each with its text."""
    return {
        (document.text, label)
        for (document, _), output in zip(predictions, outputs, strict=True)
        for of in ("entities", "relations")
        for label, answer in zip(getattr(document, of), output.get(of, ()), strict=False)
        if answer.get("review")
    }


def entities_table(predictions: Sequence[Prediction], outputs: Sequence[Mapping[str, Any]] = ()) -> Table:
    """`outputs` are the texts' JSON lines, which have their ids, kept columns and marks for review."""
    kept = list(dict.fromkeys(name for each in outputs for name in each if name not in OWN_COLUMNS))
    reviewed = any("review" in entity for each in outputs for entity in each["entities"])
    rows = []
    for (document, source), output in zip(predictions, outputs or repeat({}), strict=False):
        names = [mention(document, entity) for entity in document.entities]
        for index, entity in enumerate(document.entities):
            links = "; ".join(f"{r.type}: {names[r.tail]}" for r in document.relations if r.head == index)
            context = document.text[max(0, entity.start - _CONTEXT) : entity.end + _CONTEXT]
            found = entity.type, names[index], entity.score and round(entity.score, 4), links
            rows.append([source.name, source.page, source.row, *found, entity.start, entity.end, context])
            if reviewed:
                # A row also lists the relations that start at its entity.
                labels = [output["entities"][index], *(r for r in output["relations"] if r["head"] == index)]
                rows[-1].append(any(label["review"] for label in labels))
            values = map(output.get, kept)
            rows[-1] += (each if isinstance(each, int | float) else cell_text(each) for each in values)
    own = (*_HEADINGS, *["review"] * reviewed)
    columns = (*own, *(f"input_{name}" if name in own else name for name in kept))
    return Table(name="entities", title="Entities", columns=columns, rows=rows)


def highlighted_page(
    predictions: Sequence[Prediction],
    register: Register | None = None,
    *,
    model: str = "",
    left_out: Sequence[str] = (),
    to_review: Collection[tuple[str, Entity | Relation]] = (),
) -> str:
    """One HTML file with no script. With a register, only the passages that it cites are shown."""
    from ..report.page import render

    cited: Sequence[int] = range(len(predictions))
    if register:
        predictions = register.predictions
        cited = sorted({index for risk in register.risks for index in risk.passages})
    types = Counter(entity.type for index in cited for entity in predictions[index].document.entities)
    return render(
        Path(__file__).with_name("passages.html"),
        predictions=predictions,
        documents=[(name, list(of)) for name, of in groupby(cited, key=lambda i: predictions[i].source.name)],
        register=register,
        types=types.most_common(),
        colours={name: type_colour(name) for name in types},
        model=model,
        left_out=left_out,
        to_review=to_review,
        written=datetime.now(UTC),
        last_direction=last_direction,
        pieces=_pieces,
        mention=mention,
        counted=counted,
    )


def type_colour(name: str) -> str:
    """It depends on the name alone, so it is the same on every page. Dark text is legible on any of them."""
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).digest()
    # These two bytes happen to keep the usual types, such as PER, ORG and LOC, furthest apart.
    return f"hsl({digest[28] * 360 // 256} 80% {(79, 88)[digest[7] % 2]}%)"


def _pieces(document: Document) -> Iterator[tuple[str, list[Entity], list[Entity]]]:
    """Entities may nest, so the text is cut at every edge: a piece, what covers it and what ends with it."""
    waiting = sorted(document.entities, key=lambda entity: (-entity.start, entity.end))
    edges = {0, len(document.text)} | {edge for entity in waiting for edge in (entity.start, entity.end)}
    covering: list[Entity] = []
    for start, end in pairwise(sorted(edges)):
        covering = [entity for entity in covering if entity.end > start]
        while waiting and waiting[-1].start == start:
            covering.append(waiting.pop())
        ending = [entity for entity in reversed(covering) if entity.end == end]
        yield document.text[start:end], covering, ending
