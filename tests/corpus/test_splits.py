import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spansweep.corpus.document import Document
from spansweep.corpus.splits import complete_splits, sample, text_hash
from spansweep.errors import InputError


def texts(count, start=0):
    return [Document(f"sentence number {i} .") for i in range(start, start + count)]


def homes(splits):
    return {document.text: name for name, documents in splits.items() for document in documents}


def test_shares_are_eight_one_one():
    sizes = {name: len(part) / 5000 for name, part in complete_splits({"train": texts(5000)}).items()}
    assert sizes == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.02)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 200), st.randoms())
def test_a_text_keeps_its_split_as_the_corpus_grows(start, more, random):
    grown = texts(200 + more, start)
    random.shuffle(grown)
    before = homes(complete_splits({"train": texts(200, start)}))
    assert before.items() <= homes(complete_splits({"train": grown})).items()


def test_copies_share_a_hash():
    assert text_hash("Plant ( Sydney ) .") == text_hash("plant (ＳYDNEY).") != text_hash("plant (Perth).")


def test_articles_stay_whole_and_a_shared_sentence_does_not_cross():
    articles = [
        Document(text, group=str(i)) for i in range(100) for text in (f"a {i}", f"b {i}", "Read more.")
    ]
    splits = complete_splits({"train": articles})
    where = homes(splits)
    assert all(where[f"a {i}"] == where[f"b {i}"] for i in range(100))
    assert [name for name, part in splits.items() if Document("Read more.") in part] == ["test"]


def test_a_few_articles_are_split_by_sentence():
    splits = complete_splits({"train": [Document(d.text, group="1") for d in texts(100)]})
    assert homes(splits) == homes(complete_splits({"train": texts(100)}))


def test_only_the_missing_split_is_carved_and_it_shares_nothing_with_the_given_one():
    test = texts(100)
    splits = complete_splits({"train": texts(400), "test": test})
    assert splits["test"] == test
    assert splits["validation"]
    assert not set(splits["validation"]) & {*test, *splits["train"]}


def test_an_empty_split_is_refused():
    with pytest.raises(InputError, match="split empty"):
        complete_splits({"train": texts(2)})


@given(st.sets(st.text(min_size=1), min_size=1), st.floats(0.01, 1), st.floats(0.01, 1))
def test_a_smaller_share_of_the_texts_lies_within_a_larger_one(texts, first, second):
    documents = [Document(text) for text in sorted(texts)]
    small, large = sample(documents, min(first, second)), sample(documents, max(first, second))
    assert small == [document for document in large if document in small]
    assert abs(len(large) - max(first, second) * len(documents)) < 1
