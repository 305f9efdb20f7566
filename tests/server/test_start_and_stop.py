"""Health while the model loads, and what becomes of requests when a signal comes."""

import signal

import pytest

from tests.checkpoint.mock_hub import Fault, MockHub
from tests.server.calling import (
    ENDLESS,
    FETCH_FROM_MOCK,
    HELLO,
    SMALL,
    about,
    exchange,
    refusal,
    result,
)
from tests.support.server import CHAT, PATIENCE, Server, wait_until


@pytest.fixture
def loading(tiny_model, tmp_path):
    """A server whose weights have stalled on their way, and their hub."""
    with MockHub() as hub:
        hub.publish("maker/tiny", tiny_model)
        hub.faults.append(Fault(stall_after=1000))
        with Server("maker/tiny", *SMALL, env=hub.environment(tmp_path), ready=False) as server:
            wait_until(lambda: not hub.faults)
            yield server, hub


def test_health_fails_until_the_model_is_loaded(loading):
    server, hub = loading
    for path in ("/health", "/ping", "/v1/models"):
        assert "loading" in refusal(server, None, 503, path)
    assert "loading" in refusal(server, HELLO, 503)
    assert exchange(server, "POST", CHAT, HELLO).getheader("Retry-After")
    assert server.call("/")[0] == 200

    hub.release()
    wait_until(lambda: server.call("/health")[0] == 200)
    assert server.chat(HELLO)["model"] == "maker/tiny"


def test_a_request_that_came_too_early_is_logged(loading):
    server, hub = loading
    refusal(server, HELLO, 503, headers={"X-Request-Id": "early"})
    hub.release()
    server.wait_for_line("^Ready:")
    assert any("id=early" in line and "status=503" in line for line in server.log)


def test_a_signal_ends_the_loading(loading):
    server, _ = loading
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_signal_lets_requests_finish(serve, media, stop):
    with serve(*FETCH_FROM_MOCK) as server:
        whole = server.send(CHAT, about(media.url("hold")))
        streamed = server.send(CHAT, about(media.url("hold"), stream=True))
        wait_until(lambda: len(media.requests) == 2)
        server.process.send_signal(stop)
        wait_until(lambda: server.call("/health")[0] == 503)
        assert "shutting down" in refusal(server, None, 503, "/ping")
        assert "shutting down" in refusal(server, HELLO, 503)
        assert server.call("/metrics")[0] == 200

        media.release()
        assert result(whole)[1]["usage"]["completion_tokens"] == 4
        assert streamed.getresponse().read().endswith(b"data: [DONE]\n\n")
        assert server.process.wait(PATIENCE) == 0


def test_an_idle_connection_does_not_hold_up_the_end(serve):
    with serve("--idle-timeout", 10 * PATIENCE, "--shutdown-timeout", 10 * PATIENCE) as server:
        connection = server.send(CHAT, HELLO, {"Connection": "keep-alive"})
        assert result(connection)[0] == 200
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        connection.close()


@pytest.mark.parametrize("cause", ["second signal", "timeout"])
def test_requests_that_remain_are_cancelled_and_told(serve, media, cause):
    timeout = 1 if cause == "timeout" else 10 * PATIENCE
    with serve(*FETCH_FROM_MOCK, "--shutdown-timeout", timeout) as server:
        downloading = server.send(CHAT, about(media.url("hold")))
        wait_until(lambda: media.requests)
        stream = server.stream(ENDLESS)
        next(stream)
        server.process.terminate()
        server.wait_for_line("^Draining 2 ")
        if cause == "second signal":
            server.process.terminate()

        assert list(stream)[-1]["error"]["code"] == 503
        status, reply = result(downloading)
        assert status == reply["error"]["code"] == 503
        assert server.process.wait(PATIENCE) == 0


def test_an_unfinished_upload_is_cancelled_too(serve):
    with serve("--shutdown-timeout", 1, "--idle-timeout", 10 * PATIENCE) as server:
        uploading = server.send(CHAT, b"{", {"Content-Length": "100"})
        wait_until(lambda: server.call("/load")[1]["server_load"])
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        uploading.close()
