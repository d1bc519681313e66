"""The server's parts that need no model."""

import io

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from spansweep.errors import InputError, RunError
from spansweep.operations.predict import ModelVersion
from spansweep.server.answering import Query, answer_batch
from spansweep.server.invocations import parquet_query
from spansweep.server.metrics import Metrics


class Neighbours:
    """Answers with all that may bear on a real answer: the text, its context and the parameters."""

    entities_given = False

    def __call__(self, items, params):
        texts = [item["text"] for item in items]
        if "refused" in texts or "breaks" in texts:
            raise InputError("refused") if "refused" in texts else ZeroDivisionError("breaks")
        return [
            (
                item["text"],
                [o["text"] for o in items if item["group"] and o["group"] == item["group"]],
                params,
            )
            for item in items
        ]


ITEMS = st.fixed_dictionaries(
    {
        "text": st.sampled_from([*"abcdef", "refused", "breaks", None]),
        "group": st.sampled_from([None, 1, "x"]),
    }
)
QUERIES = st.builds(Query, st.lists(ITEMS, max_size=3), st.sampled_from([None, {"precision": 0.9}]))


@given(st.lists(QUERIES, max_size=8))
def test_a_request_gets_in_any_batch_what_it_gets_alone(queries):
    together = answer_batch(Neighbours(), queries)
    assert repr(together) == repr([answer_batch(Neighbours(), [query])[0] for query in queries])
    for query, outcome in zip(queries, together, strict=True):
        is_bad = any(item["text"] in ("refused", "breaks", None) for item in query.inputs)
        assert isinstance(outcome, InputError | RunError) == is_bad


def test_the_limit_on_a_body_holds_for_parquet_unpacked():
    body = io.BytesIO()
    parquet.write_table(pyarrow.table({"text": ["a" * 1000] * 1000}), body)
    assert len(body.getvalue()) < 10_000
    with pytest.raises(InputError, match="larger than the limit"):
        parquet_query(body.getvalue(), 10_000)


def test_only_two_versions_keep_their_series_and_callers_types_get_none():
    metrics = Metrics()
    answer = {"entities": [{"type": "mine", "score": 1}], "relations": [{"type": "hits", "score": 0.5}]}
    for number in (1, 2, 3, 2, 4):
        metrics.now_serving(version := ModelVersion(name="m", number=number, source=""))
        metrics.count(version, [answer], entities_given=True)
    samples = [each for family in metrics.registry.collect() for each in family.samples]
    counts = {
        (s.labels["version"], s.labels["type"]): s.value for s in samples if s.name.endswith("score_count")
    }
    assert counts == {("2", "hits"): 2, ("4", "hits"): 1}


def test_the_first_version_keeps_its_series_beside_the_second():
    metrics = Metrics()
    for number in (1, 2):
        metrics.now_serving(version := ModelVersion(name="m", number=number, source=""))
        metrics.count(version, [{"entities": [], "relations": []}], entities_given=False)
    assert metrics.registry.get_sample_value("spansweep_texts_total", {"version": "1"}) == 1
