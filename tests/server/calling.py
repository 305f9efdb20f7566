"""Requests to make, and what to read from the replies."""

import json
import socket
from http.client import HTTPResponse

from tests.support.server import CHAT, PATIENCE, question

SMALL = ("--threads", 1, "--dtype", "float32")
FETCH_FROM_MOCK = ("--allowed-media-domains", "127.0.0.1")
COMPLETIONS = "/v1/completions"
HELLO = question("Hello", max_tokens=4)
# This generates half a million tokens, so it is still running whenever a test looks.
ENDLESS = question("Hello", n=256, ignore_eos=True)


def part(url, kind="image", **fields):
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}, **fields}


def about(url, kind="image", **fields):
    return question(part(url, kind), "What is it?", max_tokens=4, **fields)


def text_of(reply):
    return reply["choices"][0]["message"]["content"]


def media_of(reply):
    (entry,) = reply["stillframe"]["media"]
    return entry


def refusal(server, body, status=400, path=CHAT, headers=None):
    """The message of an error, which must have this status and the usual shape."""
    actual, reply = server.call(path, body, headers)
    assert actual == status, reply
    error = reply["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    assert error["code"] == status
    return error["message"]


def result(connection):
    """The status and JSON of a request that was sent earlier."""
    with connection.getresponse() as response:
        return response.status, json.load(response)


def head(method, path, headers=None, version="1.1"):
    lines = [f"{name}: {value}\r\n" for name, value in (headers or {}).items()]
    return f"{method} {path} HTTP/{version}\r\nHost: test\r\n{''.join(lines)}\r\n".encode()


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)


def read_reply(connection, method="POST"):
    """A response from a socket, with its content as `body`."""
    with HTTPResponse(connection, method=method) as response:
        response.begin()
        response.body = response.read()
    return response


def read_to_end(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def exchange(server, method, path, body=None, headers=None):
    """For a test that chooses the method or reads the headers."""
    data = b"" if body is None else json.dumps(body).encode()
    usual = {"Content-Type": "application/json", "Content-Length": len(data)}
    with connect(server) as connection:
        connection.sendall(head(method, path, usual | (headers or {})) + data)
        return read_reply(connection, method)
