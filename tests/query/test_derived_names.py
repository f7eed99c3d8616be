import numpy as np
import pandas as pd
import pytest

import newsvec
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.news import START, article, publish, published, slot

TITLES = [
    [
        "Talks with President Emmanuel Macron begin in Paris",
        "Unions tell Emmanuel Macron to resign",
    ],
    ["Macron opens a bridge", "New Google Pixel phone goes on sale"],
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder that was closed between its two slots."""
    folder = tmp_path_factory.mktemp("data")
    for n, titles in enumerate(TITLES):
        publish(folder, [slot(*(article(t, time=START + n * SLOT_LENGTH) for t in titles))])
    return folder


def test_articles_and_stories_are_published_with_them_across_a_restart(data):
    first, _, later, _ = published(data, "articles")
    assert (first["names"], first["locations"]) == (["Emmanuel Macron"], ["Paris"])
    assert (later["names"], later["derived_names"]) == (["Emmanuel Macron"], True)
    story = published(data, "stories")[0]
    assert (story["entities"], story["places"]) == (["Emmanuel Macron"], ["Paris"])


@pytest.mark.parametrize("name", ["Macron", "emmanuel macron", "President Emmanuel Macron"])
def test_each_way_to_name_a_person_finds_all_of_the_articles(data, name):
    news = newsvec.load(data=data)
    assert sum(s.articles for s in news.stories(news.filters(entity=[name])).stories) == 3
    found = news.entity(name)
    assert (found.name, found.periods[0].articles) == ("Emmanuel Macron", 3)


def test_a_maker_finds_its_product(data):
    news = newsvec.load(data=data)
    assert len(news.stories(news.filters(entity=["Google"])).stories) == 1
    assert news.entity("google").name == "Google"


def test_an_export_has_them_and_embeds_as_if_it_had_none(data, tmp_path):
    news = newsvec.load(data=data)
    news.export(tmp_path / "all.parquet", lambda *_: None)
    frame = pd.read_parquet(tmp_path / "all.parquet")
    assert frame.names.map(list).tolist()[:3] == [["Emmanuel Macron"]] * 3
    assert np.array_equal(news.embed(frame.tail(2)), np.stack(frame.vector.tail(2)))
