import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spansweep.corpus.words import word_spans
from spansweep.errors import InputError
from spansweep.serving.requests import Service, to_documents
from spansweep.tasks.settings import MAX_CHARACTERS


@pytest.fixture(scope="module")
def service(finished):
    run_id = finished.result["select"]["run_id"]
    return Service(next(str(path) for path in finished.checkpoints() if run_id in str(path)))


def found(answer):
    return [(entity["text"], entity["type"]) for entity in answer["entities"]]


@pytest.mark.parametrize(
    "request_",
    [
        ["a", "b"],
        np.array(["a", "b"]),
        pd.Series(["a", "b"]),
        pd.DataFrame({"id": ["1", "2"], "text": ["a", "b"]}),
        pd.DataFrame(["a", "b"]),
        [{"id": "1", "text": "a"}, {"text": "b", "entities": []}],
        {"text": np.array(["a", "b"])},
        [{"text": np.array("a")}, {"text": np.array("b")}],
    ],
)
def test_every_shape_of_request_gives_its_texts(request_):
    assert [document.text for document in to_documents(request_)] == ["a", "b"]


@pytest.mark.parametrize("request_", [["a", None], [{"body": "a"}], pd.DataFrame({"id": [1], "body": ["a"]})])
def test_a_request_with_no_clear_text_is_refused(request_):
    with pytest.raises(InputError):
        to_documents(request_)


def test_punctuation_gives_the_same_entities_however_it_is_spaced(service):
    spaced, natural = service.predict(
        ["Floods ( again ) delay steel , and cement .", "Floods (again) delay steel, and cement."]
    )
    assert found(spaced) == found(natural)
    assert ("steel", "CMS") in found(natural)


def test_an_entity_at_the_end_of_a_long_text_is_found(service):
    text = (
        "The meeting was held on the same day as before. " * 500 + "A strike has delayed cement deliveries."
    )
    last = service.predict(text)[0]["entities"][-1]
    assert (last["start"], last["text"]) == (text.index("cement"), "cement")


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.text(max_size=5) | st.sampled_from([" steel", " China ", "\u200b"])).map("".join),
        max_size=4,
    )
)
def test_offsets_slice_the_callers_string_at_word_edges(service, texts):
    for text, answer in zip(texts, service.predict(texts), strict=True):
        starts, ends = ({span[side] for span in word_spans(text)} for side in (0, 1))
        for entity in answer["entities"]:
            assert entity["start"] in starts and entity["end"] in ends
            assert text[entity["start"] : entity["end"]] == entity["text"]


def test_a_text_past_the_limit_is_refused(service):
    with pytest.raises(InputError, match="limit"):
        service.predict(["a" * (MAX_CHARACTERS + 1)])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ({}, "relations between given entities"),
        ({"entities": [{"start": 0, "end": 9}]}, "item 1, entity 0 needs 0 <= start < end <= 4"),
        ({"entities": [[0, 2]]}, "entity 0 needs"),
        ({"entities": [{"start": 0, "end": 2, "text": "cm"}]}, "its offsets give 'Ac'"),
        ({"entities": [{"start": 0, "end": 2}], "pairs": [[0, 1]]}, "a pair is two of its 1 entities"),
    ],
)
def test_given_entities_must_lie_in_their_text(rest, message):
    with pytest.raises(InputError, match=message):
        to_documents([{"text": "Acme", **rest}], with_entities=True)
