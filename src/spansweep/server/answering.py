"""What a worker does with a batch: it answers the requests together, each as if it had come alone."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError, RunError
from ..operations.model_process import answer_each, explained
from ..operations.predict import Answer, LoadedService

# An empty text takes three bytes of a body, and a thousand of memory.
MAX_TEXTS = 100_000


class Query(NamedTuple):
    """The arguments of a registered model's `predict`."""

    inputs: Any
    params: dict[str, Any] | None = None


Outcome = list[Answer] | InputError | RunError


def answer_batch(service: LoadedService, queries: Sequence[Query]) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    by_params = defaultdict(list)
    for number, query in enumerate(queries):
        by_params[repr(query.params)].append(number)
    for numbers in by_params.values():
        alike = [queries[number] for number in numbers]
        together = answer_each(partial(_answer_together, service), alike, Exception)
        for number, each in zip(numbers, together, strict=True):
            outcomes[number] = explained(each) if isinstance(each, Exception) else each
    return [outcomes[number] for number in range(len(queries))]


def _answer_together(service: LoadedService, queries: Sequence[Query]) -> list[list[Answer]]:
    # Only a worker needs the model's libraries.
    from ..serving.requests import to_documents

    requests = [to_documents(query.inputs, with_entities=service.entities_given) for query in queries]
    if (most := max(map(len, requests))) > MAX_TEXTS:
        raise InputError(f"the request has {most:,} texts; the limit is {MAX_TEXTS:,}")
    items = [
        # Texts of one group are each other's context, and two callers may use the same name.
        document.to_json() | {"group": document.group and f"{number}/{document.group}"}
        for number, documents in enumerate(requests)
        for document in documents
    ]
    answers = iter(service(items, queries[0].params))
    return [list(islice(answers, len(documents))) for documents in requests]
