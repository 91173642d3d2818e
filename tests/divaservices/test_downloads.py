from contextlib import ExitStack

import pytest

from diva_platform.divaservices import downloads
from diva_platform.divaservices.downloads import Downloader, is_public, may_connect
from diva_platform.divaservices.errors import ProtocolError
from diva_platform.errors import TooLarge, TooMany

OK = b"HTTP/1.0 200 OK\r\n"
NOT_PUBLIC = """127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 192.0.0.9 ::1 :: fe80::1%lo fd00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1
64:ff9b::a00:1 2002:a00:1:: 2001::1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_the_address_rule_refuses(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["134.21.80.50", "172.32.0.1", "2001:620::1", "::ffff:134.21.80.50"])
def test_the_address_rule_accepts(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [("Scans.lan", True), ("scans.lan:80", True), ("scans.lan:81", False), ("lan", False), ("10.0.0.1", False)],
)
def test_the_operator_allows_a_host_by_its_name(allowed, expected):
    assert may_connect("scans.lan", 80, "10.0.0.1", [allowed]) is expected


def test_one_caller_cannot_take_every_turn():
    with ExitStack() as turns:
        for account_id in (-1, -2, -3, None):
            for _ in range(4):
                turns.enter_context(downloads.slot(account_id))
            with pytest.raises(TooMany, match="4 downloading"):
                turns.enter_context(downloads.slot(account_id))
        with pytest.raises(TooMany, match="busy"):
            turns.enter_context(downloads.slot(-4))
    with downloads.slot(-1):
        pass


@pytest.fixture
def fetch(host, tmp_path):
    return lambda url, **limits: Downloader([host.name], **{"max_bytes": 1000} | limits).fetch(url, tmp_path / "file")


def test_redirects_are_followed(host, fetch):
    host.offer("/f%C3%A9%201?x=1", b"ink")
    assert fetch(host.redirect("/moved", "/f%C3%A9 1?x=1")).read_bytes() == b"ink"


def test_a_private_host_is_never_reached(host, private_host, fetch):
    secret = private_host.offer("/secret", b"hidden")
    for url in (secret, secret.replace("127.0.0.1", "localhost"), host.redirect("/detour", secret)):
        with pytest.raises(ProtocolError, match="DIVA_FETCH_HOSTS"):
            fetch(url)
    assert private_host.asked == []


def test_only_the_web_is_fetched_from(host, fetch, tmp_path):
    (own := tmp_path / "own").write_text("ink")
    for url in (own.as_uri(), str(own), host.redirect("/local", own.as_uri())):
        with pytest.raises(ProtocolError, match="only http and https"):
            fetch(url)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ([b"HTTP/1.0 404 Not Found\r\n\r\n"], "HTTP 404"),
        ([OK + b"Content-Length: 9\r\n\r\nink"], "cut short"),
        ([b"HTTP/1.0 302 Found\r\nLocation: /broken\r\n\r\n"], "more than 10 times"),
    ],
)
def test_a_broken_answer_is_refused(host, fetch, page, cause):
    with pytest.raises(ProtocolError, match=cause):
        fetch(host.offer("/broken", page))


@pytest.mark.parametrize("start", [OK + b"\r\n", OK + b"Header: "])
def test_a_host_that_trickles_is_cut_off(host, fetch, start):
    with pytest.raises(ProtocolError, match=r"limit of 0\.2 seconds"):
        fetch(host.offer("/slow", [start] + [b"x"] * 10_000), max_bytes=10**6, max_seconds=0.2)


@pytest.mark.parametrize("page", [bytes(1001), [OK + b"\r\n" + bytes(1001)]], ids=["declared", "undeclared"])
def test_size_is_limited(host, fetch, page):
    assert fetch(host.offer("/fits", bytes(1000))).stat().st_size == 1000
    with pytest.raises(TooLarge):
        fetch(host.offer("/large", page))
