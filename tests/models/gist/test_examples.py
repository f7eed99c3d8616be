import numpy as np

from newsvec.models.gist import examples
from newsvec.models.gist.examples import Examples
from newsvec.models.gist.head import SIF_DIM
from tests.support.news import article

ARTICLES = [article(str(n)) for n in range(40)]
SIF = np.eye(40, SIF_DIM, dtype=np.float32)  # a vector's one coordinate names its article


def drawn(memory):
    sides = memory.split(np.random.default_rng(0))
    return [{tuple(pair) for pair in side.argmax(axis=2).tolist()} for side in sides]


def test_late_mentions_make_pairs_and_the_latest_are_held_out():
    memory = Examples({})
    memory.add(ARTICLES, SIF)
    memory.link([(n // 2 + 10**30, a.id) for n, a in enumerate(ARTICLES)] + [(10**30, "unknown")])

    training, held_out = drawn(memory)
    assert training == {(n, n + 1) for n in range(0, 32, 2)}
    assert held_out == {(n, n + 1) for n in range(32, 40, 2)}


def test_links_to_forgotten_articles_are_never_used(monkeypatch):
    monkeypatch.setattr(examples, "MAX_ARTICLES", 16)
    memory = Examples({})
    for n in range(0, 40, 2):
        memory.add(ARTICLES[n : n + 2], SIF[n : n + 2])
        memory.link([(n, ARTICLES[n].id), (n, ARTICLES[n + 1].id), (n, ARTICLES[0].id)] * (n > 16))

    assert set.union(*drawn(memory)) <= {(n, n + 1) for n in range(24, 40, 2)}
    assert (24, 25) in drawn(memory)[0]
