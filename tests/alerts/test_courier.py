from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.alerts import courier
from newsvec.alerts.courier import delivering
from newsvec.alerts.messages import alert_message, as_text, digest_message, without_forgotten
from newsvec.models.features.urls import page_key
from newsvec.streams.records import AlertRecord
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.state import Forgotten
from newsvec.streams.storage.state.alerts import FOLLOWED, OUTBOX, Followed, Interest, read_delivery
from newsvec.streams.storage.store import pack
from tests.support.alerts import SECRET, Mailbox, Webhook, watchlists
from tests.support.services import wait_until

HOSTILE = (
    "@channel <!here> <script>x</script> [pay](http://x.example) *now* _now_ `a` &lt; "
    "=?utf-8?q?a?=\r\nBcc: thief@x.example\u202e"
)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "_FIRST_RETRY_SECONDS", 0.001)
    monkeypatch.setattr(courier, "_POLL_SECONDS", 0.02)
    with write_folder(tmp_path / "data") as folder:
        yield folder.store


def to(folder, *receivers):
    return watchlists(folder, f'[[watch]]\nname = "W"\nnotify = {[r.address for r in receivers]}')


def queue(store, *headlines, url="https://one.example/a", age=timedelta()):
    now = datetime.now(UTC) - age
    for n, headline in enumerate(headlines):
        alert = AlertRecord(
            id=str(n), watch="W", story="1", saga=None, reason="new", headline=headline, url=url,
            sources=2, time=now, revision=1, published_at=now, backfill=False,
        )  # fmt: skip
        store.commit({f"{OUTBOX}{now}{n:03}": pack(alert_message(alert))})


def wait_for_empty(store):
    wait_until(lambda: not store.keys(OUTBOX), "an empty outbox", 60)


def test_a_headline_stays_text_in_mail_and_in_a_webhook(store, tmp_path):
    queue(store, HOSTILE, url="https://one.example/<!here>@channel\r\nBcc: x")
    with Webhook() as hook, Mailbox().open() as box, delivering(store, to(tmp_path, hook, box)):
        wait_for_empty(store)
    [mail], [posted] = box.received, hook.received
    assert (box.recipients, mail["Bcc"]) == (["me@one.example"], None)
    assert mail["Subject"] == posted["title"] == f"W: {as_text(HOSTILE)}"
    texts = [part.get_content() for part in mail.walk() if not part.is_multipart()]
    for text in (*texts, posted["message"]):
        assert "channel" in text
        assert not [m for m in ("@", "<!", "<script", "](", "*", "`", "=?", "\u202e") if m in text]


@given(st.text() | st.text("@<>_*=?&;a \n"))
def test_any_text_becomes_one_harmless_line(text):
    line = as_text(text)
    assert len(line.splitlines()) <= 1
    assert not [mark for mark in ("@", "<", "*", "=?", " _", "&a;") if mark in line]


def test_an_ordinary_headline_is_sent_as_it_is():
    headline = "AT&T’s Q3: “profit up 4%” (report) – Zażółć, snake_case?"
    assert as_text(headline) == headline


def test_a_digest_loses_only_the_article_that_was_forgotten():
    gone = Interest("Dam opens (at last)", "https://one.example/1")
    kept = Interest("Dam opens (at last) at Velm", "https://one.example/12")
    now = datetime.now(UTC)
    message = digest_message("W", [(3, gone), (2, kept)], now.date(), now)
    sent = without_forgotten(message, Forgotten(pages={page_key(gone.url)}))
    assert sent.body == f"3 sources\n\n2 sources: {kept.headline}\n{kept.url}"


def test_dead_receivers_hold_up_no_other_show_no_secret_and_catch_up(store, tmp_path):
    queue(store, "one", "two")
    box = Mailbox()
    with Webhook() as well, Webhook() as failing, Webhook() as hung:
        failing.status = 503
        hung.answers.clear()
        lists = to(tmp_path, hung, failing, box, well)
        with delivering(store, lists):
            wait_until(lambda: len(well.received) == 2 == len(read_delivery(store).failing), "two")
            causes = {each.receiver: each.cause for each in read_delivery(store).failing}
            assert causes["JSON (address 2 on line 3)"] == "it answers with status 503"
            assert "cannot be reached" in causes["E-Mail (address 3 on line 3)"]
            assert not [key for key in store.keys("") if SECRET.encode() in store.get(key)]
            hung.answers.set()
        failing.status = 200
        with box.open(), delivering(store, lists):
            wait_for_empty(store)
    assert well.titles == failing.titles == hung.titles == ["W: one", "W: two"]
    assert len(box.received) == 2
    assert not read_delivery(store).failing


def test_what_waits_goes_to_an_address_once_it_is_corrected(store, tmp_path):
    queue(store, "one")
    with Webhook() as hook, delivering(store, to(tmp_path, Mailbox())):
        wait_until(lambda: read_delivery(store).failing, "a failure")
        to(tmp_path, hook)
        wait_for_empty(store)
    assert hook.titles == ["W: one"]


def test_a_message_that_is_refused_does_not_block_the_next(store, tmp_path):
    queue(store, "refuse this", "two")
    with Webhook() as hook, delivering(store, to(tmp_path, hook)):
        assert wait_until(lambda: hook.titles, "the second") == ["W: two"]


def test_a_backlog_comes_as_one_message_without_what_is_a_week_old(store, tmp_path):
    queue(store, "stale", age=timedelta(days=8))
    queue(store, *(f"story {n}." for n in range(30)))
    with Webhook() as hook, delivering(store, to(tmp_path, hook)):
        wait_for_empty(store)
    [posted] = hook.received
    assert (posted["message"].count(": story "), "stale" in posted["message"]) == (30, False)


def test_a_digest_is_mailed_once_its_hour_has_come(store, tmp_path):
    now, box = datetime(2026, 3, 2, 6, tzinfo=UTC), Mailbox()
    story = Followed({"W": Interest("Cars recalled", "https://one.example/a", due_at=now)}, 4)
    store.commit({f"{FOLLOWED}1": pack({"a": story})})
    text = f'[[watch]]\nname = "W"\nnotify = "{box.address}"\ndigest = 7\ntimezone = "UTC"'
    sender = courier.Courier(store, watchlists(tmp_path, text), lambda: now)
    assert not sender.step()
    now += timedelta(hours=1)
    with box.open():
        wait_until(lambda: not sender.step() and box.received, "the digest", 60)
    [mail] = box.received
    assert mail["Subject"] == "W: digest of 2 March"
    assert "4 sources: Cars recalled" in mail.get_body(["plain"]).get_content()
