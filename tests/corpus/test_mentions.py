from hypothesis import given
from hypothesis import strategies as st

from spansweep.corpus.carving import limit_validation
from spansweep.corpus.document import Document, Entity, Relation
from spansweep.corpus.mentions import swap_mentions


@st.composite
def documents(draw):
    text = draw(st.text("abc ", min_size=1, max_size=20))
    spans = st.tuples(st.integers(0, len(text) - 1), st.integers(1, 6), st.sampled_from("XY"))
    entities = [
        Entity(at, min(len(text), at + size), kind) for at, size, kind in draw(st.lists(spans, max_size=4))
    ]
    return Document(text, tuple(entities), (Relation(0, 1, "near"),) * (len(entities) > 1))


def outside(document):
    inside = {at for entity in document.entities for at in range(entity.start, entity.end)}
    return [character for at, character in enumerate(document.text) if at not in inside]


@given(st.lists(documents(), max_size=5), st.floats(0, 1), st.integers(0, 9))
def test_swapping_changes_only_mentions_and_keeps_each_a_known_one_of_its_type(corpus, share, seed):
    known = {(d.text[e.start : e.end], e.type) for d in corpus for e in d.entities}
    for before, after in zip(corpus, swap_mentions(corpus, share, seed), strict=True):
        assert outside(after) == outside(before) and after.relations == before.relations
        assert [e.type for e in after.entities] == [e.type for e in before.entities]
        assert {(after.text[e.start : e.end], e.type) for e in after.entities} <= known


def test_the_share_says_how_many_are_swapped_and_nested_ones_never_are():
    corpus = [Document(f"to P{i:03}", (Entity(3, 7, "LOC"),)) for i in range(500)]
    nested = Document("Bank of P000", (Entity(0, 12, "ORG"), Entity(8, 12, "LOC")))
    assert 120 < sum(a != b for a, b in zip(corpus, swap_mentions(corpus, 0.3, 0), strict=True)) < 180
    assert swap_mentions([*corpus, nested], 1, 0)[-1] == nested


def test_a_large_validation_split_is_mostly_trained_on_but_never_a_copy_of_a_test_text():
    def texts(name, count):
        return [Document(f"{name} {i}") for i in range(count)]

    given = {"train": texts("t", 200), "validation": texts("v", 550), "test": texts("v", 50)}
    splits = limit_validation(given, 0.2)
    assert len(splits["validation"]) == 150 and len(splits["train"]) > 550 and splits["test"] == given["test"]
    assert set(splits["train"]).isdisjoint([*splits["validation"], *splits["test"]])
    usual = given | {"train": texts("t", 2000)}
    assert limit_validation(usual, 0.2) == usual
