"""A reply that takes longer to read than the idle timeout."""

import json
import socket
import time
from http.client import HTTPResponse

import pytest

from tests.server.calling import head
from tests.support.server import PATIENCE

FLAGS = ("--idle-timeout", 2)
WORD = " international"
WORDS = 500_000  # 7 MB, which is more than the kernel would hold for a socket.


@pytest.fixture
def reply(server, request):
    """Its head has been read."""
    (token,) = server.call("/tokenize", {"prompt": WORD, "add_special_tokens": False})[1]["tokens"]
    body = json.dumps({"tokens": [token] * WORDS}).encode()
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        connection.settimeout(PATIENCE)
        connection.connect(("127.0.0.1", server.port))
        headers = {"Content-Length": len(body), "X-Request-Id": request.node.name}
        connection.sendall(head("POST", "/detokenize", headers) + body)
        with HTTPResponse(connection) as response:
            response.begin()
            yield response


def logged_status(server, request):
    return server.wait_for_line(rf"id={request.node.name} .*status=(\d+)")[1]


def test_a_steady_reader_gets_all_of_it(server, reply, request):
    pieces = []
    while piece := reply.read(50_000):
        pieces.append(piece)
        time.sleep(0.05)
    assert json.loads(b"".join(pieces))["prompt"].count(WORD) == WORDS
    assert logged_status(server, request) == "200"


def test_a_reader_that_stops_is_cut_off_and_logged(server, reply, request):
    assert reply.status == 200
    assert logged_status(server, request) == "499"
