import json
import os

import pytest
from click.testing import CliRunner

from newsvec.cli import main
from newsvec.streams.slot import SLOT_LENGTH
from tests.support import news
from tests.support.news import START, article, publish, slot
from tests.support.web import first_slot, later_slot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    data = tmp_path_factory.mktemp("search")
    expired = later_slot(START - 1000 * SLOT_LENGTH)
    publish(data, [expired, first_slot(START), later_slot(START + SLOT_LENGTH)])
    yield lambda *words: CliRunner().invoke(main, ["search", "--data", str(data), *words])
    assert not (data / "catalog").exists()


def test_the_closest_articles_come_grouped_by_story(search):
    best = json.loads(search("Marrowby", "floods", "--json").stdout)["stories"][0]
    assert ["Marrowby" in article["title"] for article in best["articles"]] == [True] * 4
    like = json.loads(search(best["articles"][0]["url"], "--json", "--limit", "1").stdout)
    assert [story["id"] for story in like["stories"]] == [best["id"]]


def test_a_headline_cannot_steer_the_terminal(search):
    printed = search("img onerror window hacked script").stdout
    assert "<script>" in printed
    assert "\x1b" not in printed


def test_an_empty_query_is_explained(search):
    result = search(" ")
    assert result.exit_code == 1
    assert "characters to search for" in result.stderr


@pytest.mark.slow
def test_a_headline_that_the_locale_cannot_spell_is_still_shown(tmp_path):
    publish(tmp_path, [slot(article("Ferry strike ends in Málaga"))])
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = news.newsvec("search", "ferry strike", "--data", tmp_path, env=ascii_only).stdout
    assert "Ferry strike ends in M?laga" in shown
