from datetime import UTC, datetime, timedelta

import pytest

from newsvec.cli import main


@pytest.mark.parametrize(("age", "hours"), [("12h", 12), ("7d", 168), ("2 Days", 48)])
def test_since_may_be_an_age(age, hours):
    before = datetime.now(UTC)
    since = main.commands["run"].make_context("run", ["--since", age]).params["since"]
    assert before <= since + timedelta(hours=hours) <= datetime.now(UTC)
