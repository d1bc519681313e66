import io

import pytest

from spansweep.corpus.settings import DataSettings
from spansweep.errors import InputError
from spansweep.formats.reading import read_documents


@pytest.mark.parametrize(
    "lines",
    [
        ["  Acme left (Perth). ", "", "It\trained\u2028today\x0c", " ", "# one"],
        ["Acme Steel", "Perth Airport"],
        ["ACME STEEL", "PERTH AIRPORT"],
        ["Vitamin O"],
        ["O Canada", "O Romeo"],
        ["Smith, B", "Jones, I", "Lee, K"],
        ["Take I-95", "Send e-mail"],
        ["Blood type O", "Blood type B"],
        ["They flew a B-52", "He has type O"],
        ["Good service overall\tO", "It came late\tB"],
        ["1\tAcme left Perth", "2\tIt rained"],
        ["{name} left", "[1] Acme"],
        ['["Acme"] left'],
    ],
)
def test_prose_is_kept_as_typed(read_texts, write, lines):
    assert list(read_texts(write("\r\n".join(lines) + "\r\n"))) == lines


def test_texts_of_json_lines(read_texts, write):
    assert list(read_texts(write('{"text": "a\\nb"}\n\n{"id": 2, "text": ""}\n'))) == ["a\nb", ""]


@pytest.mark.parametrize("fault", ["today\n", "today\tO\n"])
def test_a_faulty_column_file_is_not_taken_for_prose(read_texts, write, fault):
    with pytest.raises(InputError, match="expected 2 columns"):
        read_texts(write("Acme B-ORG\nleft O\nPerth B-LOC\n" + fault))


@pytest.mark.parametrize(
    "content",
    [
        "B-ORG Acme\nO left\n",
        '"Acme"\t"B-ORG"\n"left"\t"O"\n',
        "word,tag\nAcme,B-ORG\nleft,O\n",
        "Acme;B-ORG\nleft;O\n",
    ],
)
def test_labelled_files_are_not_taken_for_prose(read_texts, write, content):
    assert read_texts(write(content)) == ["Acme left"]


def test_json_under_a_comment_is_not_taken_for_prose(read_texts, write):
    with pytest.raises(InputError, match=":1: expected"):
        read_texts(write('// export\n{"text": "a"}\n{"text": "b"}\n'))


def test_the_format_can_be_named(read_texts, write):
    path = write("A O\nB B-X\n")
    assert read_texts(path, DataSettings(format="text")) == ["A O", "B B-X"]
    with pytest.raises(InputError, match="did you mean doccano"):
        read_documents(path, DataSettings(format="docano"))


@pytest.mark.parametrize(
    ("typed", "texts"),
    [("Café\n\nB", ["Café", "", "B"]), ('{"text": "A"}\n', ["A"]), ("A O\nB B-X\n", ["A B"]), ("", [])],
)
def test_standard_input(read_texts, monkeypatch, typed, texts):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    assert list(read_texts("-")) == texts


def test_commas_among_the_words_do_not_make_a_table(write):
    assert read_documents(write("A B-X\n, O\nB B-X\n, O\nC B-X\n"))[0].text == "A , B , C"


def test_a_column_file_may_start_with_a_brace(write):
    assert read_documents(write('{\tO\n"\tO\na\tO\n'))[0].text == '{ " a'


@pytest.mark.parametrize(
    ("name", "texts", "entities"),
    [
        ("wnut17/train.conll", 3394, 1975),
        ("wnut17/dev.conll", 1009, 836),
        ("wnut17/test.conll", 1287, 1079),
        ("crossner/politics/train.txt", 200, 1304),
        ("crossner/politics/dev.txt", 541, 3482),
        ("crossner/politics/test.txt", 651, 4209),
        ("crossner/ai/train.txt", 100, 532),
        ("crossner/ai/dev.txt", 350, 1549),
        ("crossner/ai/test.txt", 431, 1809),
        ("wikigold/wikigold.conll.txt", 1696, 3558),
        ("sec_filings/train.txt", 1164, 1168),
        ("sec_filings/test.txt", 303, 318),
        ("formats/conll/uner_ewt_dev.iob2", 400, 162),
        ("formats/conll/ncbi_bioes.tsv", 923, 787),
        ("formats/conll/tweets.conll", 2001, 3368),
        ("code_accord/train.csv", 689, 3518),
        ("code_accord/test.csv", 173, 780),
        ("formats/doccano/setswana.jsonl", 454, 444),
        ("formats/label_studio/export.json", 60, 103),
        ("formats/brat", 5, 78),
        ("formats/csv/invoices.csv", 342, 461),
    ],
)
def test_public_files_give_their_counts(read_texts, public_data, name, texts, entities):
    documents = read_documents(public_data / name)
    assert (len(documents), sum(len(document.entities) for document in documents)) == (texts, entities)
    assert list(read_texts(public_data / name)) == [document.text for document in documents]


def test_public_groups_and_numbered_words(public_data):
    assert len({d.group for d in read_documents(public_data / "wikigold/wikigold.conll.txt")}) == 145
    assert read_documents(public_data / "formats/conll/uner_ewt_dev.iob2")[0].text.startswith("where can I")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("scierc/train.json", [1861, 5598, 3219]),
        ("scierc/test.json", [551, 1685, 974]),
        ("formats/spert/scierc_dev.json", [275, 811, 455]),
        ("formats/doccano/relations.jsonl", [1, 4, 3]),
        ("formats/prodigy/relations.jsonl", [149, 466, 267]),
    ],
)
def test_public_files_with_relations(public_data, name, counts):
    read = read_documents(public_data / name)
    assert [len(read), sum(len(d.entities) for d in read), sum(len(d.relations) for d in read)] == counts


def test_scierc_and_its_spert_copy_agree(public_data):
    def labels(name):
        documents = read_documents(public_data / name)
        return [
            (d.text, d.entities, [(r.head, r.tail, r.type.upper()) for r in d.relations]) for d in documents
        ]

    assert labels("scierc/dev.json") == labels("formats/spert")


def test_public_integer_tags_need_names(read_texts, public_data):
    path = public_data / "formats/huggingface/integer_tags.parquet"
    with pytest.raises(InputError, match=r"data\.labels="):
        read_documents(path)
    assert len(read_texts(path)) == 32
    labels = ["O", *(f"{prefix}-T{number}" for number in range(9) for prefix in "BI")]
    assert len(read_documents(path, DataSettings(labels=labels))) == 32


@pytest.mark.parametrize("name", ["SOURCES.tsv", "duie/schema.json", "semeval2010/scorer/answer_key1.txt"])
def test_other_files_are_refused_and_never_misread(public_data, name):
    with pytest.raises(InputError, match=rf"{name}:\d+: "):
        read_documents(public_data / name)
