import ssl

import pytest
import trustme

from newsvec.errors import InputError, NewsvecError
from tests.support.faulty_feed import FaultyFeed
from tests.support.following import catch_up, publish, whole


def test_a_proxy_is_honoured(feed, monkeypatch):
    monkeypatch.setenv("http_proxy", feed.origin)
    monkeypatch.setenv("no_proxy", "")
    with FaultyFeed() as origin:
        assert catch_up(origin.url).seen == whole(0, 1, 2)
        assert origin.requests == []


@pytest.fixture
def secure_feed(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with FaultyFeed(tls=context) as server:
        publish(server, 0)
        yield server


def test_an_unknown_certificate_is_refused(secure_feed):
    with pytest.raises(NewsvecError, match="CERTIFICATE_VERIFY_FAILED"):
        catch_up(secure_feed.url)


def test_a_redirect_is_followed_to_https_but_not_from_it(feed, secure_feed, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    feed.moved_to, secure_feed.moved_to = secure_feed.url, feed.url
    assert catch_up(f"{feed.origin}/moved").seen == whole(0)
    with pytest.raises(NewsvecError, match="from HTTPS to plain HTTP"):
        catch_up(f"{secure_feed.origin}/moved")


def test_the_feed_may_be_named_by_its_list(feed):
    assert catch_up(feed.url + "lastupdate.txt").seen == whole(0, 1, 2)


@pytest.mark.parametrize("address", ["", "some/folder", "http://", "http://127.0.0.1:port/"])
def test_what_is_no_web_address_is_refused_at_once(address):
    with pytest.raises(InputError, match="--feed must be"):
        catch_up(address)
