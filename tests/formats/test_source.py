import gzip

import pytest

from spansweep.errors import InputError
from spansweep.formats.reading import read_documents, read_unlabelled
from spansweep.formats.source import MAX_BYTES


@pytest.mark.parametrize("read", [read_documents, read_unlabelled])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"", ": the file is empty", id="empty"),
        pytest.param(b"\xef\xbb\xbf \n\n", ": the file is empty", id="blank"),
        pytest.param("a O\ncafé O\n".encode("cp1252"), ":2: this is not UTF-8", id="cp1252"),
        pytest.param(b"a O\n" * 9000 + b"\xc3", ":9001: this is not UTF-8", id="cut short"),
        pytest.param("a O\n".encode("utf-16"), ":1: .* UTF-16", id="utf-16"),
        pytest.param(gzip.compress(b"a O\n" * 99)[:-9], ": the gzip file is cut short", id="gzip"),
    ],
)
def test_files_that_are_not_text(write, read, content, message):
    with pytest.raises(InputError, match="data.txt" + message):
        read(write(content))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        read_documents(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no data files"):
        read_documents(tmp_path)


def test_size_limit(write):
    path = write("")
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_documents(path)


def test_a_book_on_one_line_is_a_text_and_never_a_row(write):
    path = write("a, b " * 500_000)
    assert len(read_unlabelled(path)) == 1
    with pytest.raises(InputError, match=":1: longer than the limit"):
        read_documents(path)


def test_the_size_limit_holds_after_unpacking(write, monkeypatch):
    monkeypatch.setattr("spansweep.formats.source.MAX_BYTES", 1000)
    assert len(read_documents(write(gzip.compress(b"a O\n\n" * 200)))) == 200
    with pytest.raises(InputError, match="larger than the limit"):
        read_documents(write(gzip.compress(b"a O\n\n" * 201)))
