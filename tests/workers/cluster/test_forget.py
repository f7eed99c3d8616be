import pytest
from click.testing import CliRunner

import newsvec
from newsvec.cli import main
from tests.support.cluster import assert_same_as_folder, environment, records_of
from tests.support.forgetting import LATER, LEAD, URLS, news, traces_in
from tests.support.news import publish, slot
from tests.support.roles import work

pytestmark = pytest.mark.services


def test_a_stopped_cluster_forgets_at_once_and_goes_on_as_a_folder_does(
    cluster, cluster_settings, tmp_path
):
    def forget(*options, **keywords):
        result = CliRunner().invoke(main, ["forget", *URLS, *options], **keywords)
        assert (result.exit_code, result.stderr.count("Forgot")) == (0, 3), result.output

    work(cluster, slots=news())
    forget(env=environment(cluster_settings))
    for topic in ("articles", "vectors", "matches", "events", "rejects"):
        assert not traces_in(records_of(cluster.topics, topic))
    hits = newsvec.load(redis=cluster_settings.redis, prefix=cluster_settings.prefix).search(
        LEAD.title
    )
    assert (len(hits), traces_in(hits)) == (2, [])
    work(cluster, slots=[*news(), slot(LATER)])

    publish(tmp_path, news())
    forget("--data", str(tmp_path))
    publish(tmp_path, [*news(), slot(LATER)])
    assert_same_as_folder(cluster, tmp_path)
