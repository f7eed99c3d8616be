"""`newsvec train`, on generated news, with a stand-in for the teachers."""

import json
import os
import re
import sys
from datetime import timedelta
from pathlib import Path
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from xxhash import xxh32_intdigest

from newsvec.cli import main
from newsvec.models.arrays import unit_rows
from newsvec.models.features.tokenizer import tokenize
from newsvec.models.pretrained import TABLE_FILES, Pretrained, folder_in_use, pretrained
from newsvec.training import matching, recipe, teachers
from tests.support.news import START, generated_slots, newsvec

pytestmark = pytest.mark.slow

# The stand-in knows one other language: English, spelled with other letters.
GREEK = dict(zip("abcdefghijklmnopqrstuvwxyz", "ζηθικλμνξοπρστυφχψωάέήαβγδ", strict=True))
TO_GREEK, TO_ENGLISH = str.maketrans(GREEK), str.maketrans({v: k for k, v in GREEK.items()})


@pytest.fixture(autouse=True)
def few_steps(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(matching, "_STEPS", 100)
    monkeypatch.setattr(matching, "_BATCH", 256)


@pytest.fixture
def asked(monkeypatch):
    """Make each teacher a bag of random word vectors. Lists the texts that they were given."""
    texts = []

    def vector(text):
        words = re.findall(r"\w+", text.lower().translate(TO_ENGLISH)) or [""]
        seeds = (xxh32_intdigest(word.encode()) for word in words)
        return sum(np.random.default_rng(seed).standard_normal(384) for seed in seeds)

    def run(_, batch):
        texts.extend(batch)
        return unit_rows(np.array(list(map(vector, batch)))).astype("f2")

    monkeypatch.setattr(teachers.Teacher, "pieces", lambda _: ["the", "##s", "▁harbour", "大坝"])
    monkeypatch.setattr(teachers.Teacher, "_run", run)
    return texts


def train(*arguments, status=0):
    arguments = ["train", "model", "--steps", 10, *arguments]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr


def write_articles(path, titled):
    """Write (title, language, day) as JSON Lines, and return their URLs."""
    rows = [
        {"url": f"https://site{n % 50}.example/{n}", "title": title, "language": language}
        | {"time": (START + timedelta(days=day)).isoformat()}
        for n, (title, language, day) in enumerate(titled)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [row["url"] for row in rows]


def test_a_trained_model_keeps_the_table_and_can_be_put_to_use(labelled, tmp_path):
    said = train("--labelled", *labelled)
    model = Pretrained.load(tmp_path / "model")
    assert model.digest in said
    assert model.digest != pretrained().digest
    for name in TABLE_FILES:
        assert (tmp_path / "model" / name).read_bytes() == (folder_in_use() / name).read_bytes()

    using = os.environ | {"NEWSVEC_MODEL": "model"}
    newsvec("evaluate", labelled[0], "--labels", labelled[1], "--out", ".", env=using)
    figures = json.loads((tmp_path / "evaluation.json").read_text())
    assert figures["stories"]["f1"] > 0.9
    assert figures["matches"]["precision"] > 0.8


def test_a_stream_goes_only_to_the_networks_that_its_option_names(labelled, monkeypatch):
    given = {}

    def fit_vectors(model, streams, *_):
        given["vectors"] = [stream.name for stream in streams]
        return model

    def fit_matching(model, streams, _):
        given["matching"] = streams
        return model

    monkeypatch.setattr(recipe, "fit_vectors", fit_vectors)
    monkeypatch.setattr(recipe, "fit_matching", fit_matching)
    monkeypatch.setattr(recipe, "embedded", lambda stream, _: stream.name)
    for name in ("broad", "twins"):
        Path(name).symlink_to(labelled[0])
    others = "--vectors", "broad", labelled[1], "--matching", "twins", labelled[1]
    train("--labelled", *labelled, *others)
    assert given == {"vectors": ["feed", "broad"], "matching": ["feed", "twins"]}


def test_a_distilled_table_puts_a_translation_beside_its_original(labelled, tmp_path, asked):
    titles = [a.title for slot in generated_slots(4, size=700) for a in slot.articles if a.title]
    greek = [title.lower().translate(TO_GREEK) for title in titles]
    english = [(title, "eng", n // 600) for n, title in enumerate(titles)]
    other = [(title, "ell", n // 600) for n, title in enumerate(greek)]
    write_articles(tmp_path / "headlines.jsonl", english + other)
    urls = write_articles(tmp_path / "pairs.jsonl", english[:60] + other[:60])
    stories = "".join(f"{url}\t{n % 60}\n" for n, url in enumerate(urls))
    (tmp_path / "pairs.tsv").write_text("url\tstory\n" + stories)

    options = "--headlines", "headlines.jsonl", "--translations", "pairs.jsonl", "pairs.tsv"
    train("--labelled", *labelled, *options)
    model = Pretrained.load(tmp_path / "model")

    def meanings(texts):
        words = tokenize(texts, model.lexicon)[1]
        return unit_rows(model.table.pool(words.starts, words.pieces, words.shares**2))

    rows = Random(0).sample(range(60, len(titles)), 40)
    cosines = meanings([titles[n] for n in rows]) @ meanings([greek[n] for n in rows]).T
    assert np.mean(cosines.argmax(axis=1) == np.arange(len(rows))) > 0.8
    keys = tokenize(["after", "after".translate(TO_GREEK)], model.lexicon, prose=2)[1].keys
    assert keys[0] == keys[1]


def test_a_teacher_is_asked_about_each_text_once(tmp_path, asked):
    first = teachers.Teacher("any/name", tmp_path / "cache").encode(["dam", "lake"])
    second = teachers.Teacher("any/name", tmp_path / "cache").encode(["lake", "ferry", "dam"])
    assert asked == ["dam", "lake", "ferry"]
    assert np.array_equal(second[[2, 0]], first)


def test_a_folder_that_holds_anything_is_left_alone(labelled, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/model.json").write_text("mine")
    assert "is not empty" in train("--labelled", *labelled, status=1)
    assert (tmp_path / "model/model.json").read_text() == "mine"


def test_labels_without_a_pair_are_refused(labelled, tmp_path):
    (tmp_path / "other.tsv").write_text("url\tstory\nhttps://elsewhere.example/a\t1\n")
    assert "No two articles" in train("--labelled", labelled[0], "other.tsv", status=1)


def test_too_few_headlines_are_refused_before_a_teacher_is_asked(labelled, asked):
    assert "A table needs" in train("--labelled", *labelled, "--headlines", labelled[0], status=1)
    assert not asked


def test_without_torch_it_names_the_extra(labelled, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "`train` extra" in train("--labelled", *labelled, status=1)
