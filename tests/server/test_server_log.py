"""What standard error tells an operator."""

import re

import pytest

from tests.server.calling import ENDLESS, FETCH_FROM_MOCK, HELLO, about, connect, head, refusal
from tests.support.server import CHAT, Server, question, wait_until

FLAGS = FETCH_FROM_MOCK
DIFFERENCES = ["--host", "--public-metrics", "--allowed-media-domains", "--allowed-origins"]


def lines_from(server, act):
    """The lines that come of `act`: those between the lines of two other requests."""

    def mark():
        name = f"mark-{len(server.log)}"
        wait_until(lambda: server.call("/load")[1] == {"server_load": 0})
        server.call("/nothing", headers={"X-Request-Id": name})
        return server.log.index(server.wait_for_line(f"id={name} ").string)

    first = mark()
    value = act()
    last = mark()
    return value, server.log[first + 1 : last]


@pytest.mark.parametrize("stream", [False, True])
def test_one_line_has_the_id_counts_and_stage_times(server, photo, stream):
    body = question(photo, "A private matter", max_tokens=3, stream_options={"include_usage": True})
    reply, (line,) = lines_from(
        server, lambda: list(server.stream(body))[-1] if stream else server.chat(body)
    )
    assert re.match(rf"\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\dZ id=\w+ POST {CHAT} status=200 ", line)
    assert "private" not in line
    fields = dict(re.findall(r"(\w+)=(\S+)", line))
    assert reply["id"] == f"chatcmpl-{fields['id']}"
    assert int(fields["prompt_tokens"]) == reply["usage"]["prompt_tokens"]
    assert (fields["completion_tokens"], fields["items"], fields["finish"]) == ("3", "1", "length")
    assert {"total_ms", "fetch_ms", "cached_tokens"} <= fields.keys()
    for stage, time in reply["stillframe"]["timings_ms"].items():
        assert int(fields[f"{stage}_ms"]) == pytest.approx(time, abs=1)


def test_probes_and_the_page_leave_no_line(server):
    paths = ["/health", "/ping", "/metrics", "/v1/models", "/"]
    assert lines_from(server, lambda: [server.call(path) for path in paths])[1] == []


def test_a_refusal_is_one_line_whatever_it_quotes(server):
    body = HELLO | {"model": "one\ntwo\r\x1b[2J\x9b2J\u202e\u2028"}
    _, (line,) = lines_from(server, lambda: refusal(server, body, 404))
    assert re.search("status=404 .*one.*two", line)
    assert line.isprintable()


def leave_uploading(server, _):
    with connect(server) as connection:
        connection.sendall(head("POST", CHAT, {"Content-Length": 100}) + b"{")
        wait_until(lambda: server.call("/load")[1]["server_load"])


def leave_downloading(server, media):
    connection = server.send(CHAT, about(media.url("hold")))
    wait_until(lambda: media.requests)
    connection.close()


def leave_waiting(server, _):
    connection = server.send(CHAT, ENDLESS)
    wait_until(lambda: server.metric("vllm:num_requests_running"))
    connection.close()


def leave_streaming(server, _):
    stream = server.stream(ENDLESS)
    next(stream)
    stream.close()


@pytest.mark.parametrize(
    "leave", [leave_uploading, leave_downloading, leave_waiting, leave_streaming]
)
def test_a_client_that_leaves_is_logged_as_499(server, media, leave):
    _, (line,) = lines_from(server, lambda: leave(server, media))
    assert "status=499" in line


@pytest.mark.parametrize(
    ("flags", "precision"),
    [((), "int8"), (("--quantization", "none"), "float32"), (("--dtype", "half"), "float32")],
)
def test_start_up_names_the_defaults_the_plan_and_the_precision(tiny_model, flags, precision):
    with Server(tiny_model, "--threads", 1, *flags) as server:
        assert precision in server.wait_for_line("^Ready:.*")[0]
        log = "\n".join(server.log)
    assert log.startswith(f"Listening on {server.url}\n")
    assert [word for word in [*DIFFERENCES, "weights", "KV cache"] if word not in log] == []


def test_a_default_that_was_changed_is_not_named(serve):
    with serve(*FETCH_FROM_MOCK, "--public-metrics", "--allowed-origins", '["*"]') as server:
        assert [flag for flag in DIFFERENCES if flag in "\n".join(server.log)] == ["--host"]
