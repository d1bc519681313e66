"""The formats of relation corpora."""

import json

import pytest

from spansweep.corpus.document import UNTYPED, Document, Entity, Relation
from spansweep.corpus.settings import DataSettings
from spansweep.errors import InputError
from spansweep.formats.reading import read_documents, read_unlabelled
from spansweep.formats.writing import write_documents

SENTENCE = '7\t"The <e1>flood</e1> followed the <e2>storm</e2>."\n'
WORDS = ["Ann", "Lee", "joined", "Acme"]
TACRED = {"token": WORDS, "relation": "per:employee_of", "stanford_ner": ["PERSON", "PERSON", "O", "O"]}
TACRED |= {
    "subj_start": 0,
    "subj_end": 1,
    "subj_type": "PER",
    "obj_start": 3,
    "obj_end": 3,
    "obj_type": "ORG",
}
OPENNRE = {"token": WORDS, "h": {"pos": [0, 2]}, "t": {"pos": [3, 4]}, "relation": "employer"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def mentions(document):
    return [document.text[entity.start : entity.end] for entity in document.entities]


def triples(document):
    return [(mentions(document)[r.head], r.type, mentions(document)[r.tail]) for r in document.relations]


def duie(text, *pairs):
    return {"text": text, "spo_list": [{"subject": s, "predicate": "p", "object": o} for s, o in pairs]}


def test_semeval_resolves_the_direction_and_reads_other_as_no_relation(write):
    content = f"{SENTENCE}Cause-Effect(e2,e1)\nComment: not <e1>this<e2>\n\n{SENTENCE}Other\n"
    first, second = read_documents(write(content.replace("\n", "\r\n")))
    entities = (Entity(4, 9, UNTYPED), Entity(23, 28, UNTYPED))
    assert first == Document("The flood followed the storm.", entities, (Relation(1, 0, "Cause-Effect"),))
    assert (second.entities, second.relations, second.line) == (entities, (), 5)


@pytest.mark.parametrize(
    ("marked", "text", "entities"),
    [
        ("The<e1>staff</e1> of<e2>ten</e2>men", "The staff of ten men", ["staff", "ten"]),
        ("<e1>doves</e1><e2>moles</e2>'s", "doves moles's", ["doves", "moles"]),
        ("<e2> cup </e2>of (<e1>tea</e1>)", " cup of (tea)", ["tea", "cup"]),
        ("去<e1>北京</e1>的<e2>路</e2>", "去北京的路", ["北京", "路"]),
        ('"<e1>a <e2>b</e2></e1>"', '"a b"', ["a b", "b"]),
    ],
)
def test_markers_leave_entities_on_the_edges_of_words(write, marked, text, entities):
    (document,) = read_documents(write(f'1\t"{marked}"\nOther\n'))
    assert (document.text, mentions(document)) == (text, entities)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SENTENCE.replace("</e2>", "") + "Other", ":1: item 7: expected </e2> once"),
        (SENTENCE.replace("flood", " ") + "Other", ":1: item 7: expected <e1>, then the entity's words"),
        (SENTENCE + "Cause-Effect", ":2: expected Other or a label with its direction"),
        (SENTENCE + "Cause-Effect(e1,e1)", ":2: expected Other or"),
        (SENTENCE + "Comment:\n" + SENTENCE + "Other", ":1: item 7: the sentence has no label"),
        (SENTENCE + "Other\n" + SENTENCE, ":3: item 7: the sentence has no label"),
        (SENTENCE + "Other\nOther", ":3: expected a number, a tab and a sentence"),
        ("1\tOther\n2\tCause-Effect(e1,e2)", ":1: holds SemEval's answers without their sentences"),
        (
            json.dumps([TACRED, TACRED | {"obj_end": 4}]),
            ":1: item 2: the 'ORG' entity covers words 3 to 4, but the text has words 0 to 3",
        ),
        (
            lines(
                {
                    "sentences": [["a", "b"]],
                    "ner": [[[0, 0, "X"], [1, 9, "Y"]]],
                    "relations": [[[0, 0, 1, 1, "R"]]],
                }
            ),
            ":1: the 'Y' entity covers words 1 to 9, but the text has words 0 to 1",
        ),
        (lines(TACRED | {"relation": 3}), ':1: "relation" of the record must be a string'),
        (lines(OPENNRE, OPENNRE | {"t": {"pos": [3, 3]}}), ':2: "pos" of "t" needs 0 <= start < end <= 4'),
        (lines(OPENNRE, OPENNRE | {"t": None}), ':2: "t" of the record must be an object'),
        (lines(OPENNRE, OPENNRE | {"relation": "In(e2,e1)"}), ":1: expected Other or a label with its dir"),
        (lines(duie("a b", ("a", {"inWork": "b"}))), ':1: "object" of triple 0 has no "@value"'),
        (lines(duie("a b"), {"text": "c"}), ':2: the record has no "spo_list"'),
        (lines({"text": "a", "entities": [], "pairs": [[0, 1]]}), ":1: pair 0 links entities 0 and 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(write, content, message):
    with pytest.raises(InputError) as error:
        read_documents(write(content))
    assert f"data.txt{message}" in str(error.value)


@pytest.mark.parametrize(
    "record",
    [
        TACRED,
        OPENNRE,
        {"text": "Ann Lee joined Acme", "h": {"pos": [0, 7]}, "t": {"pos": [15, 19]}, "relation": "employer"},
    ],
)
@pytest.mark.parametrize("none", ["no_relation", "NA", "other"])
def test_a_row_judges_its_pair_in_one_direction(write, record, none):
    related, unrelated = read_documents(write(lines(record, record | {"relation": none})))
    assert triples(related) == [("Ann Lee", record["relation"], "Acme")]
    assert (unrelated.relations, unrelated.pairs, related.pairs) == ((), ((0, 1),), ((0, 1),))


def test_opennre_labels_with_a_direction_judge_both_even_for_other(write):
    rows = (OPENNRE | {"relation": name} for name in ("Other", "Employs(e2,e1)"))
    unrelated, related = read_documents(write(lines(*rows)))
    assert triples(related) == [("Acme", "Employs", "Ann Lee")]
    assert (unrelated.pairs, related.pairs) == (None, None)


def test_pairs_survive_trimming_and_conversion_or_are_reported_lost(write, tmp_path):
    spaced = {"text": "Ann  Acme", "h": {"pos": [0, 4]}, "t": {"pos": [5, 9]}, "relation": "NA"}
    documents = read_documents(write(lines(spaced)), DataSettings(trim=True))
    assert (mentions(documents[0]), documents[0].pairs) == (["Ann", "Acme"], ((0, 1),))
    assert write_documents(documents, tmp_path / "out", "jsonl") == {}
    assert read_documents(tmp_path / "out") == documents
    for target in ("conll", "label-studio"):
        assert write_documents(documents, tmp_path / "out", target) == {"judged pairs": 1}


@pytest.mark.parametrize(
    ("text", "pairs", "starts"),
    [
        ("甲说了很多，后来甲见乙", [("甲", "乙")], (8, 10)),
        ("甲乙在甲", [("甲乙", "甲")], (0, 3)),
        ("《春》收录于《春》", [("春", "春")], (1, 7)),
        ("春", [("春", "春")], (0, 0)),
        ("甲2019年的第9", [("甲", "9")], (0, 8)),
        ("甲在北京大学，那是北京", [("甲", "北京"), ("甲", "北京大学")], (0, 9)),
        ("IBM的甲", [("ibm", "甲 ")], (0, 4)),
    ],
)
def test_duie_chooses_among_mentions(write, text, pairs, starts):
    (document,) = read_documents(write(lines(duie(text, *pairs))))
    first = document.relations[0]
    assert (document.entities[first.head].start, document.entities[first.tail].start) == starts


def test_duie_counts_what_it_leaves_out(write, read):
    record = duie("甲在丙中演乙", ("甲", {"@value": "乙", "inWork": "丙"}), ("甲", "丁"), ("甲", ""))
    record["spo_list"][0] |= {"subject_type": "人物", "object_type": {"@value": "角色", "inWork": "作品"}}
    result = read(write(lines(record)))
    assert result.documents[0].entities == (Entity(0, 1, "人物"), Entity(5, 6, "角色"))
    assert triples(result.documents[0]) == [("甲", "p", "乙")]
    assert [note.kind for note, _ in result.notes] == ["qualifiers_left_out", *["triples_left_out"] * 2]


@pytest.mark.parametrize(
    ("ids", "groups"),
    [
        (["A_1_0", "A_1_1", "A_2_0"], ["A_1", "A_1", "A_2"]),
        ([4, 4, 5], ["4", "4", "5"]),
        ([4, 5, 6], [None] * 3),
        (["train_0", "train_1", "train_2"], [None] * 3),
    ],
)
def test_spert_ids_group_sentences_only_where_they_name_articles(write, ids, groups):
    sentence = {"tokens": WORDS, "entities": [{"start": 0, "end": 2, "type": "PER"}]}
    path = write(lines(*(sentence | {"orig_id": each} for each in ids)))
    assert [document.group for document in read_documents(path)] == groups
    for reader in (read_documents, read_unlabelled):
        both = {document.group for document in reader([str(path)] * 2)} - {None}
        assert len(both) == 2 * len(set(groups) - {None})


@pytest.mark.parametrize(
    ("content", "entities", "pairs"),
    [
        (SENTENCE, ["flood", "storm"], None),
        (SENTENCE + "Cause-Effect(e2,e1)\n", ["flood", "storm"], None),
        (lines({k: v for k, v in TACRED.items() if k != "relation"}), ["Ann Lee", "Acme"], ((0, 1),)),
        (lines(OPENNRE), ["Ann Lee", "Acme"], ((0, 1),)),
        (lines({"text": "a b", "entities": [{"start": 2, "end": 3}], "pairs": []}), ["b"], ()),
        (lines({"text": "a b", "entities": {"hashtags": []}}), [], None),
        (lines({"tokens": ["a", "b"], "tags": ["O", "B-X"]}), ["b"], None),
        ("1 plain line\n", [], None),
    ],
)
def test_a_models_input_keeps_entities_and_pairs_but_no_relations(write, content, entities, pairs):
    (document,) = read_unlabelled(write(content))
    assert (mentions(document), document.pairs, document.relations) == (entities, pairs, ())


def test_a_models_input_may_mix_lines_with_and_without_entities(write):
    given = {"text": "b", "entities": [{"start": 0, "end": 1}], "group": 3}
    first, second = read_unlabelled(write(lines({"text": "a", "title": "t", "group": 3}, given)))
    assert (first.entities, second.entities) == ((), (Entity(0, 1, UNTYPED),))
    assert first.group == second.group == "3"
    with pytest.raises(InputError, match=":1: entity 0 needs"):
        read_unlabelled(write(lines(given | {"text": ""})))


@pytest.mark.parametrize(
    ("name", "kind", "texts", "relations"),
    [
        ("semeval2010/TRAIN_FILE.TXT", "semeval", 8000, 6590),
        ("semeval2010/TEST_FILE_FULL.TXT", "semeval", 2717, 2263),
        ("duie/sample.json", "duie", 4997, 8942),
        ("formats/opennre/val.txt", "opennre", 1493, 1229),
        ("formats/tacred/dev.json", "tacred", 20, 7),
    ],
)
def test_public_corpora_have_their_counts(public_data, read, name, kind, texts, relations):
    result = read(public_data / name)
    counts = len(result.documents), sum(len(document.relations) for document in result.documents)
    assert (result.formats, *counts) == ([kind], texts, relations)
