"""HTTP/1.1 as clients and proxies speak it."""

import json
import re

import pytest

from tests.server.calling import (
    FETCH_FROM_MOCK,
    HELLO,
    about,
    connect,
    exchange,
    head,
    read_reply,
    read_to_end,
    text_of,
)
from tests.support.command import run
from tests.support.server import CHAT, wait_until

FLAGS = FETCH_FROM_MOCK
BODY = json.dumps(HELLO).encode()


def post(body, version="1.1", **headers):
    data = json.dumps(body).encode()
    return head("POST", CHAT, {"Content-Length": len(data), **headers}, version) + data


def test_a_connection_serves_many_requests(server):
    requests = [post(HELLO), post(HELLO | {"stream": True}), post({}), head("GET", "/nothing")]
    with connect(server) as connection:
        for request, status in zip(requests * 2, [200, 200, 400, 404] * 2, strict=True):
            connection.sendall(request)
            reply = read_reply(connection)
            assert (reply.status, reply.will_close) == (status, False)


def test_pipelined_requests_are_answered_in_order(server):
    with connect(server) as connection:
        connection.sendall(post(HELLO) + post({}) + post(HELLO, Connection="close"))
        assert re.findall(rb"HTTP/1.1 (\d+)", read_to_end(connection)) == [b"200", b"400", b"200"]


def test_a_request_that_comes_during_another_waits_its_turn(server, media):
    with connect(server) as connection:
        connection.sendall(post(about(media.url("hold"))))
        wait_until(lambda: media.requests)
        # More than the server reads ahead.
        connection.sendall(post(HELLO | {"user": "a" * 140_000}, Connection="close"))
        media.release()
        assert re.findall(rb"HTTP/1.1 (\d+)", read_to_end(connection)) == [b"200", b"200"]


def test_a_stray_byte_after_the_body_does_not_hide_that_the_client_left(server, media):
    with connect(server) as connection:
        connection.sendall(post(about(media.url("hold"), request_id="stray")))
        wait_until(lambda: media.requests)
        connection.sendall(b"\n")
    server.wait_for_line(" id=stray .* status=499 ")


def test_an_unread_body_is_not_taken_for_a_request(server):
    inner = head("GET", "/version")
    with connect(server) as connection:
        headers = {"Content-Length": len(inner)}
        last = head("GET", "/nothing", {"Connection": "close"})
        connection.sendall(head("POST", "/nothing", headers) + inner + last)
        assert set(re.findall(rb"HTTP/1.1 (\d+)", read_to_end(connection))) == {b"404"}


def test_a_chunked_upload(server):
    with connect(server) as connection:
        connection.sendall(head("POST", CHAT, {"Transfer-Encoding": "chunked"}))
        for piece in (BODY[:1], BODY[1:30], BODY[30:], b" " * 200_000, b""):
            connection.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))
        assert text_of(json.loads(read_reply(connection).body)) == text_of(server.chat(HELLO))


def test_expect_100_continue(server):
    go_on = b"HTTP/1.1 100 Continue\r\n\r\n"
    headers = {"Content-Length": len(BODY), "Expect": "100-continue"}
    with connect(server) as connection, connection.makefile("rb") as stream:
        connection.sendall(head("POST", CHAT, headers))
        assert stream.read(len(go_on)) == go_on
        connection.sendall(BODY)
        assert stream.readline() == b"HTTP/1.1 200 OK\r\n"


def test_the_form_of_a_stream(server):
    reply = exchange(server, "POST", CHAT, HELLO | {"stream": True})
    assert reply.getheader("Content-Type").startswith("text/event-stream")
    assert re.fullmatch(rb"(data: {.*}\n\n)+data: \[DONE]\n\n", reply.body)


def test_http_1_0_gets_a_stream_without_chunks(server):
    with connect(server) as connection:
        connection.sendall(post(HELLO | {"stream": True}, "1.0"))
        _, body = read_to_end(connection).split(b"\r\n\r\n")
    assert re.fullmatch(rb"(data: .*\n\n)+", body)


@pytest.mark.parametrize("path", ["/", "/health", "/version", "/v1/models?limit=1"])
def test_head_is_get_without_the_body(server, path):
    got = exchange(server, "GET", path)
    with connect(server) as connection:
        connection.sendall(head("HEAD", path, {"Connection": "close"}))
        lines, body = read_to_end(connection).decode().split("\r\n\r\n")
    assert (got.status, lines.split()[1], body) == (200, "200", "")
    assert f"Content-Length: {len(got.body)}" in lines.splitlines()


def test_version(server):
    assert server.call("/version")[1] == {"version": run("--version").stdout.split()[1]}


@pytest.mark.parametrize(
    ("method", "path", "status", "allowed"),
    [
        ("GET", "/nothing", 404, None),
        ("GET", "/v1/models/another", 404, None),
        ("GET", "/page/../CMakeLists.txt", 404, None),
        ("POST", "/v1/embeddings", 404, None),
        ("GET", CHAT, 405, "POST"),
        ("PUT", "/tokenize", 405, "POST"),
        ("POST", "/v1/models", 405, "GET, HEAD"),
        ("DELETE", "/metrics", 405, "GET, HEAD"),
    ],
)
def test_wrong_paths_and_methods(server, method, path, status, allowed):
    reply = exchange(server, method, path)
    assert (reply.status, reply.getheader("Allow")) == (status, allowed)
    assert json.loads(reply.body)["error"]["code"] == status


@pytest.mark.parametrize(
    "request_",
    [
        b"not http\r\n\r\n",
        head("POST", CHAT, {"Content-Length": -1}),
        head("POST", CHAT, {"Content-Length": 2, "content-length": 3}) + b"{} ",
        head("POST", CHAT, {"Transfer-Encoding": "chunked"}) + b"zz\r\n{}\r\n0\r\n\r\n",
        head("GET", "/health", {"Cookie": "a" * 100_000}),
    ],
    ids=["garbage", "negative length", "two lengths", "bad chunk", "huge header"],
)
def test_broken_http_gets_400(server, request_):
    with connect(server) as connection:
        connection.sendall(request_)
        reply = read_reply(connection)
    assert (reply.status, reply.will_close) == (400, True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "headers"),
    [({"request_id": "mine-1"}, {}), ({}, {"X-Request-Id": "mine-1"})],
    ids=["field", "header"],
)
def test_a_request_may_name_its_id(server, fields, headers, stream):
    reply = exchange(server, "POST", CHAT, HELLO | fields | {"stream": stream}, headers)
    assert set(re.findall(rb'"id":"(.*?)"', reply.body)) == {b"chatcmpl-mine-1"}
    assert reply.getheader("X-Request-Id") == "mine-1"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "headers"),
    [
        ({"request_id": "a\r\nInjected: 1"}, {}),
        ({"request_id": "a\nInjected status=200"}, {}),
        ({"request_id": "Injected" * 5000}, {}),
        ({}, {"X-Request-Id": "a Injected=1"}),
    ],
    ids=["header", "log line", "long", "log field"],
)
def test_an_id_cannot_write_headers_or_the_log(server, fields, headers, stream):
    reply = exchange(server, "POST", CHAT, HELLO | fields | {"stream": stream}, headers)
    assert reply.status == 200
    assert "Injected" not in str(reply.headers)
    server.wait_for_line(f" id={reply.getheader('X-Request-Id')} ")
    assert "Injected" not in "\n".join(server.log)
