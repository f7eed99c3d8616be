import gzip

import pandas as pd
import pytest

from newsvec.errors import InputError
from newsvec.models.article import stable_id
from newsvec.streams.inputs.files.labels import Label, read_labels

A, B = "https://a.example/1,2", "https://b.example/"
CLEAN = f"url\tstory\treprint\n{A}\t12\t0\n{B}\t12\t1\n"


@pytest.fixture
def labels(tmp_path):
    def write_and_read(data):
        path = tmp_path / "labels"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_labels(path)

    return write_and_read


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN + f"{A}\t12\t\nhttps://not-judged.example/\t\t\n",
        f'My labels\n,Reprint, Story ,URL\n0,FALSE,12.0,"{A}"\n1,yes,12, {B.upper()}\n,,,\n',
        f"url;story_id;reprint\n{A};12\n{B};12;1,0\n",
    ],
)
def test_labels_in_any_ordinary_form_are_the_same(labels, data):
    assert labels(data) == {stable_id(A): Label("12", False), stable_id(B): Label("12", True)}


def test_labels_may_be_a_workbook_or_parquet(tmp_path):
    frame = pd.DataFrame({"URL": [A, B, "unjudged"], "Story": [12, 12, None], "reprint": [0, 1, 0]})
    frame.to_excel(tmp_path / "a.xlsx")
    frame.to_parquet(tmp_path / "a.parquet")
    expected = {stable_id(A): Label("12", False), stable_id(B): Label("12", True)}
    assert read_labels(tmp_path / "a.xlsx") == read_labels(tmp_path / "a.parquet") == expected


def test_the_reprint_column_is_optional(labels):
    assert labels(f"url,story\n{B},s1") == {stable_id(B): Label("s1", False)}


@pytest.mark.parametrize(
    "story", ["café\xa0fire", "café\u202ffire", "café  fire\u200b", "cafe\u0301\u3000fire"]
)
def test_names_that_look_the_same_are_one_story(labels, story):
    assert set(labels(f"url,story\na,café fire\nb,{story}").values()) == {Label("café fire", False)}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"{A}\t12\t0\n", "needs a header"),
        ("url\tstory\n", "labels no article"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN.encode() + b"c\tcaf\xe9\t0", "line 4: the text is not UTF-8"),
        (CLEAN + f"{A}\t13\t0", "line 4: .* another label"),
        (CLEAN + "c\t13\tmaybe", "line 4: reprint is 'maybe'"),
        (CLEAN + "c\t#REF!\t0", "line 4: .* error #REF!"),
        (CLEAN + "c\t13\t#DIV/0!", "line 4: .* error #DIV/0!"),
        (CLEAN + "\t13\t0", "line 4: the URL is missing"),
        (f"url,story\n{A},12", r"line 2: 3 columns"),
        (f"url,story\n{B}", "line 2: the row has fewer columns"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_cause(labels, data, cause):
    with pytest.raises(InputError, match=cause):
        labels(data)
