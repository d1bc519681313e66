import json
import random
from dataclasses import replace

import pytest
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from transformers import AutoTokenizer

from spansweep.audit.audit import audit
from spansweep.audit.lengths import SAMPLE, Ruler
from spansweep.corpus.document import UNTYPED, Document, Entity, Relation
from spansweep.encoders.settings import ModelSettings
from spansweep.encoders.tokens import WordTokenizer

TINY = "google/bert_uncased_L-2_H-128_A-2"


def text(words, *spans, line=1, relations=()):
    return Document(words, tuple(Entity(*span) for span in spans), relations, line=line, file="f")


def found(report):
    return {f["kind"]: [place["line"] for place in f["places"]] for f in report["findings"]}


CLEAN = [text(f"Acme {number}", (0, 4, "ORG")) for number in range(10)]


def test_a_clean_corpus_has_no_findings():
    report = audit({"train": CLEAN, "test": [text("ACME and Zed", (0, 4, "ORG"), (9, 12, "ORG"))]})
    assert report["findings"] == []
    assert json.loads(json.dumps(report))["splits"]["test"] == {
        "texts": 1,
        "entities": 2,
        "relations": 0,
        "types": {"ORG": 2},
        "relation_types": {},
        "lengths": {"sampled": 1, "median": 3, "p95": 3, "max": 3, "share_windowed": 0.0},
        "seen_in_train": 0.5,
        "best_recall": 1.0,
    }


def test_copies_may_differ_in_case_and_spacing():
    train = [*CLEAN, text(" acme  1", (1, 5, "ORG"), line=11), text("Acme 2", line=12)]
    report = audit({"train": train, "test": [text("ACME 3", (0, 4, "ORG"), line=13)]})
    assert found(report) == {
        "repeated_texts": [11, 12],
        "conflicting_labels": [12],
        "repeated_across_splits": [13],
    }
    assert "f:1" in report["findings"][0]["places"][0]["detail"]


@pytest.mark.parametrize(
    ("usual", "other", "similar"),
    [
        ("ORG", "Org", True),
        ("work_of_art", "Work of Art", True),
        ("Person", "Persons", True),
        ("organization", "organisation", True),
        ("LOC", "DOC", False),
        ("Argument1", "Argument2", False),
        ("C++", "C#", False),
    ],
)
def test_types_spelt_alike(usual, other, similar):
    train = [text(f"a {number}", (0, 1, usual)) for number in range(10)] + [text("b", (0, 1, other), line=7)]
    assert found(audit({"train": train})) == {"rare_types": [7]} | ({"similar_types": [7]} if similar else {})


def test_types_that_train_lacks_cannot_be_found():
    test = text("Zed in Perth", (0, 3, "ORG"), (7, 12, "LOC"), line=4, relations=(Relation(0, 1, "in"),))
    report = audit({"train": CLEAN, "test": [test]})
    assert found(report) == {"types_absent_from_train": [4], "relation_types_absent_from_train": [4]}
    assert report["splits"]["test"]["best_recall"] == 0.5


def test_a_type_that_the_test_split_lacks_is_named():
    train = [*CLEAN, *(text(f"flood {number}", (0, 5, "RISK"), line=5) for number in range(10))]
    (finding,) = audit({"train": train, "test": [text("Zed", (0, 3, "ORG"))]})["findings"]
    assert (finding["kind"], finding["count"]) == ("types_absent_from_test", 1)
    assert finding["places"][0]["detail"] == "'RISK': 10 in train"


def test_spans_that_a_tagger_cannot_reach():
    test = [
        text("Zed left", (0, 4, "ORG"), line=1),
        text("Zeds left", (0, 3, "ORG"), line=2),
        text("Zed of Perth", (0, 12, "ORG"), (0, 3, "ORG"), (7, 12, "ORG"), line=3),
        text("去北京(Zed)", (1, 3, "ORG"), (4, 7, "ORG"), line=4),
    ]
    report = audit({"train": CLEAN, "test": test})
    assert found(report) == {"stray_spaces": [1], "inside_a_word": [2], "overlapping": [3, 3]}
    assert report["splits"]["test"]["best_recall"] == 4 / 7


def pair(head, tail, name=None, *, kind="ORG", pairs=((0, 1),), line=1):
    relations = (Relation(0, 1, name),) if name else ()
    row = text("a b c", (head, head + 1, kind), (tail, tail + 1, kind), line=line, relations=relations)
    return replace(row, pairs=pairs)


def found_but_rare(splits):
    return {kind: lines for kind, lines in found(audit(splits)).items() if not kind.startswith("rare")}


@pytest.mark.parametrize("shape", [{}, {"kind": UNTYPED, "pairs": None}])
def test_a_sentence_about_another_pair_is_no_copy(shape):
    train = [pair(0, 2, "in", **shape), pair(0, 4, **shape), pair(0, 2, line=3, **shape)]
    test = [pair(2, 4, "in", line=4, **shape), pair(0, 4, line=5, **shape)]
    assert found_but_rare({"train": train, "test": test}) == {
        "repeated_texts": [3],
        "conflicting_labels": [3],
        "other_pair_across_splits": [4],
        "repeated_across_splits": [5],
    }


def test_each_direction_of_a_pair_is_a_question_of_its_own():
    assert found_but_rare({"train": [pair(0, 2, "in"), pair(2, 0)]}) == {}


def test_relations_that_scores_count_otherwise():
    relations = (Relation(0, 2, "in"), Relation(0, 2, "in"), Relation(0, 1, "in"))
    spans = (0, 3, "ORG"), (0, 3, "LOC"), (0, 12, "ORG")
    report = audit({"train": [text("Zed of Perth", *spans, relations=relations)]})
    assert {
        f["kind"]: (f["severity"], f["count"]) for f in report["findings"] if "rare" not in f["kind"]
    } == {
        "several_types": ("warning", 1),
        "self_relations": ("warning", 1),
        "overlapping": ("note", 1),
        "repeated_relations": ("note", 1),
    }


@pytest.mark.parametrize(("both_ways", "one_way", "hinted"), [(5, 9, True), (5, 10, False), (4, 0, False)])
def test_a_type_looks_symmetric_when_mostly_labelled_both_ways(both_ways, one_way, hinted):
    links = (Relation(0, 1, "with"), Relation(1, 0, "with"))
    train = [
        text(f"a b {number}", (0, 1, "ORG"), (2, 3, "ORG"), relations=links[: 1 + (number < both_ways)])
        for number in range(both_ways + one_way)
    ]
    assert ("labelled_both_ways" in found(audit({"train": train}))) == hinted


@pytest.mark.parametrize(("size", "file", "warned"), [(49, "f", True), (50, "f", False), (49, "g", False)])
def test_a_carved_validation_split_may_be_too_small(size, file, warned):
    validation = [replace(text(f"Zed {number}", (0, 3, "ORG")), file=file) for number in range(size)]
    assert ("small_validation" in found(audit({"train": CLEAN, "validation": validation}))) == warned


@pytest.mark.parametrize(("count", "phrase"), [(1, "entity that starts or"), (2, "entities that start or")])
def test_a_message_agrees_with_its_count(count, phrase):
    report = audit({"train": CLEAN + [text(f"Zeds {number}", (0, 3, "ORG")) for number in range(count)]})
    assert report["findings"][0]["message"].startswith(phrase)


def test_a_large_corpus_is_sampled_and_its_places_are_capped():
    report = audit({"train": [text("a b c")] * (SAMPLE + 1)}, Ruler(max_length=2))
    (finding,) = [each for each in report["findings"] if each["kind"] == "needs_windows"]
    assert (finding["count"], len(finding["places"])) == (SAMPLE, 100)
    assert report["splits"]["train"]["lengths"]["share_windowed"] == 1


@pytest.mark.parametrize("from_folder", [False, True])
def test_the_texts_that_need_windows_are_those_that_training_cuts(tmp_path, from_folder):
    tokenizer = AutoTokenizer.from_pretrained(TINY)
    tokenizer.save_pretrained(tmp_path)
    ruler = Ruler.load(ModelSettings(name=str(tmp_path) if from_folder else TINY), 16, download=False)
    generator = random.Random(0)
    words = ["The", "Unbelievably", "(x)", "北京", "😀", "qzxjkqzxjkqzxjkqzxjk"]
    texts = [" ".join(generator.choices(words, k=generator.randint(1, 10))) for _ in range(100)]
    training = WordTokenizer(tokenizer, 16)
    windowed = [len(training.encode([each])[0].bounds) > 2 for each in texts]
    assert [length > 16 for length in ruler.read(texts)[0]] == windowed
    assert 10 < sum(windowed) < 90


def test_offline_a_cached_vocabulary_still_counts_tokens(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Ruler.load(ModelSettings(name=TINY), 16, download=True).unit == "tokens"


def test_without_a_tokenizer_lengths_are_in_words(tmp_path):
    ruler = Ruler.load(ModelSettings(name=str(tmp_path)), 16, download=False)
    assert (ruler.name, ruler.read(["Unbelievably (x)"])[0]) == (None, [4])


def byte_ruler(texts):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, min_frequency=1, show_progress=False)
    return Ruler(tokenizer=Tokenizer.from_str(tokenizer.to_str()))


def test_a_script_that_the_encoder_does_not_know_is_reported():
    chinese = text("暴雨导致钢材供应延迟", line=7)
    english = [text(f"Café Zoë lost € {number} 😀😀") for number in range(30)]
    word_pieces = Ruler.load(ModelSettings(name=TINY), 128, download=False)
    for ruler in (word_pieces, byte_ruler([" " + english[0].text])):
        assert found(audit({"train": [chinese, *english[:9]]}, ruler))["unknown_script"] == [7]
        assert "unknown_script" not in found(audit({"train": [chinese, *english]}, ruler))
    knows_chinese = byte_ruler([" " + " ".join(chinese.text)])
    assert "unknown_script" not in found(audit({"train": [chinese]}, knows_chinese))
