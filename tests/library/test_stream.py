import numpy as np
import pytest

import newsvec
from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.validation import article_id

FLOOD, PORT = "Floods close the harbour at Valencia", "Valencia port shut after heavy flooding"


def test_a_batch_is_matched_with_itself_and_with_earlier_ones():
    stream = newsvec.Stream()
    flood, gap, rates = stream.add([FLOOD, None, "Fed raises interest rates"])
    assert (gap, flood.matches, rates.matches, stream.add([])) == (None, [], [], [])
    port, copy = stream.add([PORT, FLOOD])
    assert {match.id for match in port.matches} == {flood.id, copy.id}
    assert port.matches[0].evidence.names == ("Valencia",)
    assert (port.reprint, copy.reprint, copy.matches[0].kind) == (False, True, "reprint")
    assert {stream.story(each.story) for each in (flood, port, copy)} == {flood.story}
    assert rates.story != flood.story


def test_a_url_gives_the_id_that_a_deployment_would_and_stays_in_its_story():
    stream, url = newsvec.Stream(), "https://one.example/a"
    _, first, twice = stream.add([PORT, *[{"url": url, "title": FLOOD}] * 2])
    [again] = stream.add({"url": url, "title": "Mayor resigns"})
    assert first == twice
    assert (again.id, again.story) == (article_id(url), first.story)


def test_the_window_goes_by_the_articles_times():
    def matches(hours):
        stream = newsvec.Stream(window_hours=hours)
        stream.add({"title": FLOOD, "time": "2024-10-29T08:00Z"})
        return len(stream.add({"title": FLOOD, "time": "2024-10-29T20:00Z"})[0].matches)

    assert (matches(6), matches(24)) == (0, 1)


def test_embedding_uses_what_was_learned_and_a_refused_batch_teaches_nothing():
    stream = newsvec.Stream()
    with pytest.raises(InputError, match="Row 2"):
        stream.add([FLOOD, PORT, 7])
    assert np.array_equal(stream.embed([FLOOD, PORT]), newsvec.embed([FLOOD, PORT]))
    stream.add([FLOOD, PORT])
    assert not np.array_equal(stream.embed([FLOOD]), newsvec.embed([FLOOD]))


@pytest.mark.parametrize("setting", [{"threshold": 50}, {"max_matches": 0}, {"window_hours": -1}])
def test_a_setting_out_of_bounds_is_refused(setting):
    with pytest.raises(InputError, match=f"{min(setting)} must be from"):
        newsvec.Stream(**setting)
