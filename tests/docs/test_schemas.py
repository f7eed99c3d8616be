import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from newsvec.alerts.watchlists import Watchlists
from newsvec.models.match import Forgetting
from newsvec.streams.records import TOPICS
from newsvec.streams.slot import Reject
from scripts.schemas import schema_of
from tests.support.insights import news_with_a_burst
from tests.support.news import generated_slots, publish, published, slot

SCHEMAS = Path(__file__).parents[2] / "schemas"


def shipped(topic):
    return json.loads((SCHEMAS / f"{topic}.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path, [first] = tmp_path_factory.mktemp("data"), generated_slots(1)
    reject = Reject(file="a.csv", line=3, reason="too short", text="x")
    (path / "watch.toml").write_text('[[watch]]\nname = "Marrowby"')
    runtime = {"watchlists": Watchlists(path / "watch.toml", sends=False)}
    publish(path, [*news_with_a_burst(), replace(first, rejects=[reject])], runtime=runtime)
    publish(path, [slot(forgettings=[Forgetting(id="0" * 16, page="1" * 16)])])
    return path


@pytest.mark.parametrize("topic", TOPICS)
def test_the_shipped_schema_is_current(topic):
    assert shipped(topic) == json.loads(json.dumps(schema_of(topic))), (
        "run: python -m scripts.schemas schemas"
    )


@pytest.mark.slow
@pytest.mark.parametrize("topic", TOPICS)
def test_published_records_satisfy_it_and_incomplete_ones_do_not(folder, topic):
    Draft202012Validator.check_schema(shipped(topic))
    validator, records = Draft202012Validator(shipped(topic)), published(folder, topic)
    for record in records:
        validator.validate(record | {"published_at": "2026-03-02T22:00:00Z"})
    assert not validator.is_valid(records[0])
