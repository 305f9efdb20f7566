"""Where media may be fetched from. Every URL here leads to one of the test's own mocks."""

import os
import ssl
import subprocess
from urllib.parse import urlencode

import pytest

from tests.server.calling import FETCH_FROM_MOCK, about, refusal, text_of
from tests.server.mock_media import MockMedia
from tests.support.server import question

FLAGS = FETCH_FROM_MOCK
RULE = "--allowed-media-domains"


@pytest.fixture
def neighbour(photo):
    with MockMedia(photo.read_bytes(), "127.0.0.2") as mock:
        yield mock


def test_loopback_is_refused_by_default(serve, media, neighbour):
    spellings = ["127.0.0.1", "localhost", "LOCALHOST", "127.1", "2130706433", "[::ffff:127.0.0.1]"]
    with serve() as server:
        for url in [neighbour.url(), *(media.url(host=host) for host in spellings)]:
            for path in ("/v1/chat/completions", "/tokenize"):
                message = refusal(server, about(url), path=path)
                assert RULE in message
                assert "messages[0].content[0]" in message
    assert media.connections == neighbour.connections == 0


@pytest.mark.parametrize(
    ("listed", "allowed"),
    [
        (["127.0.0.1"], {"127.0.0.1", "localhost"}),
        (["LocalHost"], {"localhost"}),
        (["127.0.0.2/31"], {"127.0.0.2"}),
        (["127.0.0.0/8"], {"127.0.0.1", "localhost", "127.0.0.2"}),
        (["localhost", "127.0.0.2"], {"localhost", "127.0.0.2"}),
    ],
    ids=lambda hosts: " ".join(sorted(hosts)),
)
def test_only_listed_hosts_and_ranges_are_reached(serve, media, neighbour, listed, allowed):
    with serve(RULE, *listed) as server:
        for host, mock in {"127.0.0.1": media, "localhost": media, "127.0.0.2": neighbour}.items():
            before = mock.connections
            if host in allowed:
                server.chat(about(mock.url(host=host)))
            else:
                assert RULE in refusal(server, about(mock.url(host=host)))
            assert mock.connections - before == (host in allowed)


@pytest.mark.parametrize("query", ["", "unsized", "hops=5", "name=two words"])
def test_a_download_is_the_same_as_an_upload(server, media, photo, query):
    expected = server.chat(question(photo, "What is it?", max_tokens=4))
    assert text_of(server.chat(about(media.url(query)))) == text_of(expected)


def test_a_redirect_is_checked_too(server, media, neighbour):
    assert RULE in refusal(server, about(media.url(urlencode({"to": neighbour.url()}))))
    assert (media.connections, neighbour.connections) == (1, 0)


def test_a_user_name_is_not_the_host(server, media, neighbour):
    assert RULE in refusal(server, about(neighbour.url(host="127.0.0.1@127.0.0.2")))
    assert neighbour.connections == 0


def test_a_redirect_cannot_lead_to_a_file(serve, media, photo):
    with serve(*FLAGS, "--allowed-local-media-path", photo.parent) as server:
        server.chat(about(photo.as_uri()))
        refusal(server, about(media.url(urlencode({"to": photo.as_uri()}))))


def test_other_protocols_are_not_spoken(server, media):
    url = media.url().replace("http:", "ftp:")
    refusal(server, about(url))
    assert media.connections == 0
    refusal(server, about(media.url(urlencode({"to": url}))))
    assert media.connections == 1


@pytest.mark.parametrize(
    ("query", "cause"),
    [("hops=6", "redirects"), ("status=404", "404"), ("status=302", "302"), ("cut", "download")],
)
def test_a_failed_download_gives_the_cause(server, media, query, cause):
    message = refusal(server, about(media.url(query), stream=True))
    assert "messages[0].content[0]" in message
    assert cause in message


def test_https_needs_a_trusted_certificate_for_the_host(server, serve, photo, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mock"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    env = {name: value for name, value in os.environ.items() if not name.endswith("_CA_BUNDLE")}
    env["SSL_CERT_FILE"] = str(certificate)
    with MockMedia(photo.read_bytes(), tls=tls) as media, serve(*FLAGS, env=env) as trusting:
        assert "certificate" in refusal(server, about(media.url()))
        assert "certificate" in refusal(trusting, about(media.url(host="localhost")))
        assert media.requests == []
        trusting.chat(about(media.url()))


def test_proxies_are_not_used(serve, media, neighbour):
    names = ["http_proxy", "https_proxy", "all_proxy"]
    env = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
    env |= dict.fromkeys(names + [name.upper() for name in names], f"http://127.0.0.1:{media.port}")
    with MockMedia(media.content) as origin, serve(*FLAGS, env=env) as server:
        server.chat(about(origin.url()))
        assert RULE in refusal(server, about(neighbour.url()))
    assert (origin.connections, media.connections, neighbour.connections) == (1, 0, 0)


@pytest.mark.parametrize("encoding", ["gzip", "aws-chunked"])
def test_a_content_encoding_does_not_change_the_file(server, media, encoding):
    plain, coded = (server.chat(about(media.url(query))) for query in ("", f"encoding={encoding}"))
    assert text_of(coded) == text_of(plain)
    assert coded["stillframe"]["media"][0]["patches_encoded"] == 0  # The same bytes, so cached.


def test_the_size_limit_holds_for_what_a_download_unpacks_to(serve, media):
    with serve(*FETCH_FROM_MOCK, "--max-download-size", "1MiB") as server:
        url = media.url(f"encoding=gzip&size={2**24}")
        assert "--max-download-size" in refusal(server, about(url))
