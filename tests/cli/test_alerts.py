import json
import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from click.testing import CliRunner

from newsvec.cli import main
from tests.support.alerts import (
    RECALL,
    SECRET,
    STRIKE,
    Mailbox,
    Webhook,
    as_json,
    breaking,
    watchlists,
)
from tests.support.news import NEWSVEC, newsvec, publish, published
from tests.support.services import wait_until

pytestmark = pytest.mark.slow


@contextmanager
def running(log, *options):
    """Yield a client of `newsvec run`, and kill that at the end."""
    command = [*NEWSVEC, "run", *map(str, options)]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            url = wait_until(
                lambda: re.search(r"dashboard is at (\S+)\n", log.read_text()), "it", 90
            )[1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def test_replayed_alerts_are_never_sent_and_live_ones_are_sent_once_across_a_kill(tmp_path):
    data, file, old = tmp_path / "data", tmp_path / "watch.toml", tmp_path / "old.jsonl"
    options, logs = ("--data", data, "--watchlists", file), [tmp_path / name for name in "ab"]
    fire = ["Fire guts Quillon bakery in Elovia", "Quillon bakery in Elovia gutted by fire"]
    old.write_text("\n".join(map(json.dumps, as_json(fire))))
    box = Mailbox()

    def status():
        return CliRunner().invoke(main, ["status", "--data", str(data)]).output

    with Webhook() as hook:
        watch = f'notify = {[hook.address, box.address]}\n[[watch]]\nname = "Example Motors"\n'
        file.write_text(watch + '[[watch]]\nname = "Quillon"')
        assert re.search(r"Quillon: .*\(new, 2 sources\)", newsvec("replay", old, *options).stdout)

        with running(logs[0], *options) as client:
            client.post("/api/articles", json=as_json(RECALL[:2])).raise_for_status()
            wait_until(
                lambda: hook.received and "E-Mail (address 2 on line 1)" in status(), "one", 90
            )
            wait_until(lambda: hook.tries == 1 and "1 message waiting" in status(), "the outbox")
            served = client.get("/api/alerts").text + client.get("/api/status").text + status()

        with box.open(), running(logs[1], *options) as client:
            file.write_text(watch + '[[watch]]\nname = "Pellam Shipping"\n')
            client.post("/api/articles", json=as_json(RECALL + STRIKE)).raise_for_status()
            wait_until(lambda: len(box.received) == 2 == len(hook.received), "both")
            wait_until(lambda: "2 watches, 0 messages waiting" in status(), "an empty outbox")

    assert [mail["Subject"] for mail in box.received] == hook.titles
    assert [title.partition(":")[0] for title in hook.titles] == [
        "Example Motors",
        "Pellam Shipping",
    ]
    assert "400,000" in hook.titles[0]
    assert [alert["reason"] for alert in published(data, "alerts")] == ["new"] * 3
    assert SECRET not in served + logs[0].read_text() + logs[1].read_text()


def test_a_wrong_watchlist_stops_the_command_before_it_makes_a_folder(tmp_path):
    (file := tmp_path / "watch.toml").write_text("[[watch]]\nnme = 'A'")
    options = ["--data", str(tmp_path / "data"), "--watchlists", str(file)]
    done = CliRunner().invoke(main, ["run", *options])
    assert (done.exit_code, "line 2" in done.stderr) == (1, True)
    assert not (tmp_path / "data").exists()


def test_a_forgotten_article_is_in_no_alert_past_or_future(tmp_path):
    runtime = {
        "watchlists": watchlists(tmp_path, '[[watch]]\nname = "Example Motors"', sends=False)
    }
    data, news = tmp_path / "data", breaking(RECALL)
    publish(data, [news], runtime=runtime)
    [alert] = published(data, "alerts")
    gone = {each.url for each in news.articles if each.title == alert["headline"]} | {alert["url"]}
    assert CliRunner().invoke(main, ["forget", *gone, "--data", str(data)]).exit_code == 0
    more = breaking([f"{RECALL[n % 3]}, says dealer {n}" for n in range(20)])
    publish(data, [more], runtime=runtime)
    first, second = published(data, "alerts")
    assert (first["headline"], first["url"]) == ("Example Motors", "")
    assert second["url"] not in {*gone, ""}
