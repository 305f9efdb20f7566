"""Sizes, waits and the queue are bounded, and the server goes on after each refusal."""

import json
import select
from contextlib import suppress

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
    refusal,
    result,
)
from tests.support.server import CHAT, wait_until

BODY_LIMIT = 2**20
DOWNLOAD_LIMIT = 2**18
FLAGS = (*FETCH_FROM_MOCK, "--max-request-size", "1MiB", "--max-download-size", "256KiB")


def padded(size):
    return json.dumps(HELLO).encode().ljust(size)


def is_idle(server):
    return server.call("/load")[1] == {"server_load": 0}


@pytest.mark.parametrize("size", [BODY_LIMIT + 1, 16 * BODY_LIMIT])
def test_a_large_body_gets_413(server, size):
    assert "--max-request-size" in refusal(server, padded(size), 413)
    assert server.call(CHAT, padded(BODY_LIMIT))[0] == 200


@pytest.mark.parametrize("size", [BODY_LIMIT + 1, 2**64 - 1])
def test_a_stated_size_is_refused_before_the_upload(server, size):
    with connect(server) as connection, connection.makefile("rb") as stream:
        connection.sendall(head("POST", CHAT, {"Content-Length": size, "Expect": "100-continue"}))
        assert stream.readline().split()[1] == b"413"


def test_chunks_count_towards_the_size(server):
    with connect(server) as connection:
        connection.sendall(head("POST", CHAT, {"Transfer-Encoding": "chunked"}))
        connection.sendall(b"1000\r\n%s\r\n" % padded(0x1000) * (BODY_LIMIT // 0x1000 + 1))
        assert read_reply(connection).status == 413


@pytest.mark.parametrize("length", ["", "unsized"])
def test_a_large_download_is_refused(server, media, length):
    too_large = about(media.url(f"size={DOWNLOAD_LIMIT + 1}&{length}"))
    assert "--max-download-size" in refusal(server, too_large)
    server.chat(about(media.url(f"size={DOWNLOAD_LIMIT}&{length}")))


def test_a_silent_download_times_out(serve, media):
    with serve(*FETCH_FROM_MOCK, "--download-timeout", 1) as server:
        assert "--download-timeout" in refusal(server, about(media.url("hold")))


def test_a_stalled_download_holds_only_what_has_arrived(serve, media):
    # The plan has room for four of the largest bodies, and this says that it needs all of it.
    with serve(*FETCH_FROM_MOCK, "--max-request-size", "1MiB") as server:
        stalled = server.send(CHAT, about(media.url(f"stall&size={4 * BODY_LIMIT}")))
        wait_until(lambda: media.stalled)
        server.chat(HELLO)  # Time for the first byte to arrive.
        assert server.call(CHAT, padded(BODY_LIMIT))[0] == 200
        media.release()
        assert result(stalled)[0] == 200


def test_only_a_client_that_keeps_the_server_waiting_is_dropped(serve, media):
    starts = [
        b"",
        b"POST /v1/chat",
        head("POST", CHAT, {"Content-Length": 100}) + b"{",
        head("GET", "/health"),
    ]
    with serve(*FETCH_FROM_MOCK, "--idle-timeout", 2) as server:
        patient = server.send(CHAT, about(media.url("hold")))
        wait_until(lambda: media.requests)
        connections = [connect(server) for _ in starts]
        for connection, start in zip(connections, starts, strict=True):
            connection.sendall(start)

        with connect(server) as trickle, suppress(ConnectionError):
            trickle.sendall(head("POST", CHAT, {"Content-Length": 100_000}))
            wait_until(lambda: trickle.sendall(b" ") or select.select([trickle], [], [], 0.1)[0])
        for connection in connections:
            with connection:
                read_to_end(connection)

        media.release()
        assert result(patient)[0] == 200
        wait_until(lambda: is_idle(server))


def test_a_full_queue_answers_429(serve, media):
    with serve(*FETCH_FROM_MOCK, "--max-num-seqs", 1, "--max-queued-requests", 2) as server:
        leaving, *staying = (server.send(CHAT, about(media.url("hold"))) for _ in range(3))
        wait_until(lambda: len(media.requests) == 3)

        reply = exchange(server, "POST", CHAT, HELLO | {"stream": True})
        assert (reply.status, json.loads(reply.body)["error"]["code"]) == (429, 429)
        assert int(reply.getheader("Retry-After")) >= 1
        assert [server.call(path)[0] for path in ("/health", "/metrics", "/v1/models")] == [200] * 3
        assert server.metric("vllm:num_requests_waiting") == 3

        leaving.close()
        wait_until(lambda: server.call("/load")[1] == {"server_load": 2})
        server.chat(HELLO)  # Downloads that wait do not hold up the engine.
        media.release()
        assert [result(connection)[0] for connection in staying] == [200, 200]


def test_uploads_that_fill_the_memory_answer_429(server):
    def is_refused(connection):
        return select.select([connection], [], [], 0)[0]

    # The plan has room for four of the largest bodies. These lack only their last byte.
    uploads = [connect(server) for _ in range(6)]
    for upload in uploads:
        upload.sendall(head("POST", CHAT, {"Content-Length": BODY_LIMIT}) + padded(BODY_LIMIT - 1))
    wait_until(lambda: any(map(is_refused, uploads)))
    reply = read_reply(next(filter(is_refused, uploads)))
    assert (reply.status, int(reply.getheader("Retry-After")) >= 1) == (429, True)

    for upload in uploads:
        upload.close()
    wait_until(lambda: is_idle(server))
    assert server.call(CHAT, padded(BODY_LIMIT))[0] == 200
