"""Gold labels and predictions, read and matched text by text."""

from collections.abc import Sequence
from dataclasses import replace

from ..corpus.document import Document
from ..corpus.settings import DataSettings, as_list
from ..errors import InputError, suggestion
from ..formats.reading import ANSWERS, SEMEVAL, Labelled, read_inputs
from ..formats.sources.inputs import find_inputs
from ..scoring.alignment import align


def read_compared(
    gold: str, predicted: str, data: DataSettings
) -> tuple[list[Document], list[Document], tuple[str, ...]]:
    """The gold documents, the predictions over the same texts, and the symmetric relation types."""
    wanted = read_inputs(find_inputs(gold), data, compared=True)
    # What `predict` writes is not in the gold file's format.
    own = predicted == "-" or predicted.endswith((".jsonl", ".jsonl.gz"))
    settings = replace(data, format=None, columns=None, encoding=None) if own else data
    found = read_inputs(find_inputs(predicted), settings, compared=True)
    # Cuts avoid entities, so two files with the same long text may not be cut alike.
    if len(wanted.documents) != len(found.documents):
        wanted.cut_long_texts()
        found.cut_long_texts()
    formats = {*wanted.formats, *found.formats}
    if formats <= {SEMEVAL, ANSWERS}:
        _match_by_number(wanted, found, gold)
    elif ANSWERS in formats:
        _match_in_order(*((wanted, found) if ANSWERS in wanted.formats else (found, wanted)))
    aligned = align(wanted.documents, found.documents, gold_name=gold, predicted_name=predicted)
    return wanted.documents, aligned, symmetric_types(data, [*wanted.documents, *aligned])


def _match_by_number(wanted: Labelled, found: Labelled, gold: str) -> None:
    """Put the predictions in gold's order. As in the official scorer, a skipped answer finds nothing."""
    key, answers = _by_number(wanted.documents), _by_number(found.documents)
    for number, answer in answers.items():
        if number not in key:
            raise InputError(f"{answer.file}:{answer.line}: {gold} has no sentence numbered {number}")
    found.documents = [answers.get(number) or replace(d, relations=()) for number, d in key.items()]
    if ANSWERS in found.formats:
        found.documents = _over(found.documents, wanted.documents)
    elif ANSWERS in wanted.formats:
        wanted.documents = _over(wanted.documents, found.documents)


def _match_in_order(answers: Labelled, texts: Labelled) -> None:
    """Texts with no numbers can only be taken to follow the numbers, none skipped."""
    if len(answers.documents) != len(texts.documents):
        raise InputError(
            f"the texts of {texts.documents[0].file} ({len(texts.documents)}) have no numbers, so they must "
            f"be as many as the answers of {answers.documents[0].file} ({len(answers.documents)}); "
            "score against SemEval's file of sentences instead"
        )
    for document in texts.documents:
        if len(document.entities) != 2:
            raise InputError(
                f"{document.file}:{document.line}: an answer is about two entities, e1 and e2, "
                f"but this text has {len(document.entities)}"
            )
    ordered = sorted(_by_number(answers.documents).values(), key=lambda answer: answer.item or 0)
    answers.documents = _over(ordered, texts.documents)


def _by_number(documents: Sequence[Document]) -> dict[int | None, Document]:
    numbered: dict[int | None, Document] = {}
    for document in documents:
        if (first := numbered.setdefault(document.item, document)) is not document:
            raise InputError(
                f"{document.file}:{document.line}: the number {document.item} is used at "
                f"{first.file}:{first.line} too"
            )
    return numbered


def _over(answers: Sequence[Document], sentences: Sequence[Document]) -> list[Document]:
    return [replace(a, text=s.text, entities=s.entities) for a, s in zip(answers, sentences, strict=True)]


def symmetric_types(data: DataSettings, documents: Sequence[Document]) -> tuple[str, ...]:
    known = {relation.type for document in documents for relation in document.relations}
    names = tuple(as_list(data.symmetric))
    for name in names:
        if name not in known:
            advice = suggestion(name, known) if known else "they hold no relations"
            raise InputError(
                f"data.symmetric names {name!r}, a relation type that neither file has; {advice}"
            )
    return names
