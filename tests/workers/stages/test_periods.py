"""The periods' vectors, when old news is replayed into a folder that has current news."""

from datetime import timedelta

import pytest

import newsvec
from newsvec.errors import InputError
from newsvec.workers.stages import learner
from tests.support.news import START, article, publish, slot


def news(title, days):
    times = (START + timedelta(days=day) for day in days)
    return [slot(article(f"{title} {time:%j %M}", time=time)) for time in times]


def counts(folder, day):
    vectors = newsvec.load(data=folder).entity_vectors(f"{START + timedelta(days=day):%Y-%m-%d}")
    return dict(zip(vectors.names, vectors.counts, strict=True))


TODAY = news("Talvik", [minute / 1440 for minute in range(8)])
OLD = news("Quillan", range(-100, -85))


@pytest.mark.parametrize("later", [[], [0.02]])
def test_the_interrupted_period_can_be_read_and_ends_with_its_own_news(tmp_path, later):
    publish(tmp_path, TODAY)
    before = counts(tmp_path, 0)["word:talvik"]
    publish(tmp_path, OLD)
    assert counts(tmp_path, 0)["word:talvik"] == before
    publish(tmp_path, news("Oskarby", [*later, 1]))
    ended = counts(tmp_path, 0)
    assert 0.5 * before < ended["word:talvik"] <= before
    assert ("word:oskarby" in ended) == bool(later)


def test_old_periods_do_not_push_out_the_latest(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "MOST_PERIODS_KEPT", 3)
    publish(tmp_path, news("Velm", [-1]) + TODAY + OLD)
    assert "word:velm" in counts(tmp_path, -1)
    with pytest.raises(InputError, match="no vectors"):
        counts(tmp_path, -90)
