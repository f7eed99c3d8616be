import json

import pytest
from click.testing import CliRunner

from newsvec.cli import main
from newsvec.cli.read import in_words
from newsvec.streams.subscriber import subscribe
from tests.support.insights import BREAKS_AT, is_the_wave, news_with_a_burst
from tests.support.news import article, publish

UNNAMED = article("Wave wrecks Marrowby harbour \x1b[2J", "late.example", BREAKS_AT)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path, slots = tmp_path_factory.mktemp("insights"), news_with_a_burst()
    for each in slots[9].articles[-40:]:
        each.title += " \x1b[2J"
    slots[9].articles.append(UNNAMED)
    publish(path, slots)
    return path


@pytest.fixture
def run(data):
    return lambda *words: CliRunner().invoke(main, [*words, "--data", str(data)], color=True)


@pytest.mark.parametrize(
    ("command", "shown", "field"),
    [
        (["trends"], "Themes    NATURAL_DISASTER_TSUNAMI", "bursts"),
        (["topics"], "Tomas Quill", "topics"),
        pytest.param(["map"], " regions", "regions", marks=pytest.mark.slow),
        (["entity", "orla", "venn"], "100%  Tomas Quill (new)", "periods"),
        (["entity", UNNAMED.url], "Orla Venn", "suggested"),
        (["entity", UNNAMED.url.replace("https://", "http://www.") + "/#top"], "Orla", "suggested"),
    ],
)
def test_each_command_answers_in_words_and_in_json(run, command, shown, field):
    words = run(*command)
    assert (words.exit_code, "\x1b" in words.stdout) == (0, False)
    assert shown in words.stdout
    assert json.loads(run(*command, "--json").stdout)[field]


def test_a_subscriber_gets_each_revision_of_a_burst_and_can_put_it_in_words(data):
    bursts = subscribe("bursts", data=data, follow=False)
    first, second = (burst for burst in bursts if is_the_wave(burst.headline))
    assert (first.id, first.revision) == (second.id, second.revision - 1)
    assert f"({first.sources} sources)" in in_words(first)[0]


def test_a_misspelt_name_fails_with_suggestions(run):
    done = run("entity", "Orla Ven", "--json")
    assert (done.exit_code, json.loads(done.stdout)["suggestions"][0]) == (1, "Orla Venn")
    assert "Did you mean Orla Venn" in done.stderr


def test_an_unknown_url_is_refused(run):
    assert "not among those" in run("entity", "https://nowhere.example/x").stderr
