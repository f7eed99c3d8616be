import pytest

from newsvec.query.status import RoleStatus, diagnose
from newsvec.streams.storage.state.checkpoints import INPUTS


@pytest.mark.parametrize(
    ("workers", "waiting", "holdup", "words"),
    [
        ((1, 2, 1, 1), (0, 0, 0, 0), None, "No work is waiting"),
        ((1, 2, 1, 1), (0, 9, 8, 0), "learner", "busy"),
        ((1, 2, 1, 1), (0, 9, 0, 8), "matcher", "busy"),
        ((0, 2, 1, 1), (0, 0, 0, 1), "ingest", "no worker"),
        ((1, 0, 1, 1), (0, 9, 0, 1), "embedder", "no worker"),
        ((0, 2, 0, 1), (0, 4, 8, 0), "learner", "no worker"),
    ],
)
def test_a_role_that_is_down_is_blamed_before_the_last_that_is_busy(
    workers, waiting, holdup, words
):
    backlog = diagnose(
        [RoleStatus(*each, None) for each in zip(INPUTS, workers, waiting, strict=True)]
    )
    assert backlog.holdup == holdup
    assert words in backlog.advice
