from datetime import timedelta

from tests.support.matching import Stream, report
from tests.support.news import START

AFFAIR = (
    (
        "Norvale board fires chief executive Ila Talvik",
        "Ila Talvik ousted as chief executive by Norvale board",
        "Norvale sacks its chief executive, Ila Talvik",
    ),
    (
        "Norvale staff threaten to quit in letter backing Ila Talvik",
        "Hundreds of Norvale staff sign letter for Ila Talvik, and threaten to quit",
        "Letter from Norvale staff: we quit unless Ila Talvik stays",
    ),
    (
        "Ila Talvik returns to Norvale under new deal",
        "Deal brings Ila Talvik back to Norvale",
        "Norvale strikes deal for return of Ila Talvik",
    ),
)


def test_the_stories_of_one_affair_share_a_saga_and_others_have_none():
    stream, stories, parts = Stream(), {}, []
    other = [report("Ferry runs aground off Quillan"), report("Quillan ferry aground in fog")]
    for n, titles in enumerate(AFFAIR):  # so far apart that each story has closed
        parts.append([report(title, START + n * timedelta(hours=40)) for title in titles])
        stories |= {each.id: each for each in stream.add(parts[-1] + other * (n == 0)).stories}

    def sagas(articles):
        return {stories[f"{story:016x}"].saga for story in stream.stories(articles)}

    affair = [each for part in parts for each in part]
    assert len(set(stream.stories(affair))) == 3
    assert sagas(affair) == {parts[0][0].id}
    assert sagas(other) == {None}


def test_a_story_that_outgrows_its_votes_leaves_the_saga():
    stream, later = Stream(), START + timedelta(hours=40)
    stream.add([report(title) for title in AFFAIR[0]])
    briefing = report("Briefing: Quillan ferry runs aground in fog; Norvale's Ila Talvik", later)
    assert all(story.saga for story in stream.add([briefing]).stories)
    endings = ("in fog", "off harbour", "with 90 aboard", "at dawn", "on rocks", "in thick mist")
    endings += ("near pier", "as storm hits", "in poor visibility")
    reports = [report(f"Quillan ferry runs aground {ending}", later) for ending in endings]
    [story] = stream.add(reports).stories
    assert (story.id, story.saga) == (briefing.id, None)


def test_a_story_that_a_round_up_brought_in_leaves_once_its_own_names_prevail():
    stream, later = Stream(), START + timedelta(hours=40)
    stream.add([report(title) for titles in AFFAIR for title in titles])
    endings = ("in fog", "off harbour", "with 90 aboard", "at dawn", "on rocks", "in thick mist")
    reports = [report(f"Quillan ferry Orsk Star runs aground {end}", later) for end in endings]
    stream.add(reports[:2])
    round_up = report("Quillan ferry Orsk Star runs aground in fog; Norvale's Ila Talvik", later)
    assert all(story.saga for story in stream.add([round_up]).stories)
    [story] = stream.add(reports[2:]).stories  # the round-up's votes would still be enough
    assert (story.articles, story.saga) == (7, None)
