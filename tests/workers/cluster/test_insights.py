import json

import pytest
from click.testing import CliRunner

from newsvec.cli import main
from newsvec.settings import PipelineSettings
from newsvec.streams.storage.cluster.producer import Message
from newsvec.workers.cluster.replay import replay_into
from tests.support.cluster import Deployment, assert_same_as_folder, environment
from tests.support.insights import news_with_a_burst
from tests.support.news import publish

pytestmark = [pytest.mark.services, pytest.mark.slow]


def answer(*arguments, **options):
    done = CliRunner().invoke(main, [*map(str, arguments), "--json"], **options)
    assert done.exit_code == 0, done.output
    found = json.loads(done.stdout)
    for burst in found.get("bursts", ()):
        del burst["published_at"]
    return found


def test_a_cluster_gives_the_insights_of_one_machine_though_its_matcher_is_killed(
    cluster_settings, tmp_path
):
    slots, local = news_with_a_burst(), tmp_path / "local"
    publish(local, slots)
    with Deployment(cluster_settings, tmp_path) as deployment:
        *_, matcher = deployment.start_all()
        replay_into(deployment.cluster, PipelineSettings(), slots[:10])
        deployment.wait_for_batch(10)
        deployment.replace(matcher)
        replay_into(deployment.cluster, PipelineSettings(), slots[10:])
        deployment.wait_for_batch(11)
        assert_same_as_folder(deployment.cluster, local)

        topics = ("articles", "stories", "bursts")
        deployment.cluster.topics.send(Message(topic, b"key", b"poison") for topic in topics)
        url = slots[9].articles[0].url
        for command in (["trends"], ["topics"], ["map"], ["entity", "Orla Venn"], ["entity", url]):
            found = answer(*command, env=environment(cluster_settings))
            assert found == answer(*command, "--data", local)
        assert answer("trends", "--data", local)["bursts"]
