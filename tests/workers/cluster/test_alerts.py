import pytest

from newsvec.query.status import read_status
from tests.support.alerts import RECALL, SECRET, STRIKE, Mailbox, Webhook, breaking
from tests.support.cluster import Deployment, distinct, records_of
from tests.support.roles import send, work
from tests.support.services import wait_until

pytestmark = [pytest.mark.services, pytest.mark.slow]


def test_a_killed_matcher_sends_what_waited_and_repeats_nothing(
    cluster, cluster_settings, tmp_path
):
    file, box = tmp_path / "watch.toml", Mailbox()

    def publish(headlines):
        send(cluster, [breaking(headlines)], live=True)
        work(cluster, ["ingest", "learner", "embedder"])

    def delivery():
        return read_status(cluster.store).alerts

    with Webhook() as hook, Deployment(cluster_settings, tmp_path) as deployment:
        watches = '[[watch]]\nname = "Example Motors"\n[[watch]]\nname = "Pellam Shipping"'
        file.write_text(f"notify = {[hook.address, box.address]}\n{watches}")
        first = deployment.start("matcher", "--watchlists", file)
        publish(RECALL[:2])
        wait_until(lambda: hook.received and delivery().failing, "the first alert")
        assert (delivery().waiting, delivery().failing[0].waiting) == (1, 1)

        second = deployment.replace(first)
        with box.open():
            publish(RECALL + STRIKE)
            wait_until(lambda: len(box.received) == 2 and not delivery().waiting, "both alerts")
        assert second.terminate() == 0

    assert [mail["Subject"] for mail in box.received] == hook.titles
    assert len(distinct(records_of(cluster.topics, "alerts"))) == 2
    assert SECRET not in first.log.read_text() + second.log.read_text()
