from itertools import count

import pytest

from newsvec.threads import ahead


def test_an_error_arrives_after_all_that_came_before_it():
    def failing():
        yield from (1, 2, 3)
        raise ValueError("fourth")

    got = []
    with pytest.raises(ValueError, match="fourth"):
        got.extend(ahead(failing(), "test"))
    assert got == [1, 2, 3]


def test_it_runs_no_further_ahead_than_its_depth():
    source = count(1)
    items = ahead(source, "test", depth=2)
    assert next(items) == 1
    items.close()
    assert next(source) <= 4
