"""An error's `param` names the field as the client wrote it, or the part that holds the fault."""

import base64

import pytest

from tests.server.calling import COMPLETIONS, HELLO
from tests.support.server import CHAT, question

PART = "messages[0].content[1]"


def with_image(url="data:;base64,AAAA", **keys):
    parts = [
        {"type": "text", "text": "Hi"},
        {"type": "image_url", "image_url": {"url": url} | keys},
    ]
    return {"messages": [{"role": "user", "content": parts}]}


def error_of(server, body, path=CHAT):
    status, reply = server.call(path, body)
    return status, reply["error"]["param"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"temperature": "hot"}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"max_completion_tokens": 0}, "max_completion_tokens"),
        ({"stop_token_ids": [49280]}, "stop_token_ids"),
        ({"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
        ({"bad_words": ["a"]}, "bad_words"),
        ({"priority": 1}, "priority"),
        ({"video_pruning_method": "guess"}, "video_pruning_method"),
        ({"mm_processor_kwargs": {"fps": 0}}, "mm_processor_kwargs.fps"),
        ({"media_io_kwargs": {"video": {"fps": 0}}}, "media_io_kwargs.video.fps"),
        ({"media_io_kwargs": {"video": {"start": 2, "end": 1}}}, "media_io_kwargs.video.end"),
        (
            {"mm_processor_kwargs": {"pan_and_scan_max_num_crops": 0}},
            "mm_processor_kwargs.pan_and_scan_max_num_crops",
        ),
        (question(" a" * 2048), "messages"),
        (with_image(detail="fine"), f"{PART}.image_url.detail"),
        (with_image("ftp://a"), PART),
        (with_image("file:///a.png"), PART),
        (with_image(), PART),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_bad_request(server, fields, param):
    assert error_of(server, HELLO | fields) == (400, param)


def test_an_image_that_fails_only_as_it_is_decoded(server, photo):
    cut = photo.read_bytes()[: photo.stat().st_size // 2]
    body = with_image("data:;base64," + base64.b64encode(cut).decode())
    assert error_of(server, body) == (400, PART)


def test_a_prompt_that_is_too_long(server):
    assert error_of(server, {"prompt": [5] * 2048}, COMPLETIONS) == (400, "prompt")


def test_an_unknown_model(server):
    assert error_of(server, HELLO | {"model": "another"}) == (404, "model")


def test_a_body_with_no_field_at_fault(server):
    assert error_of(server, b"{") == (400, None)


def test_a_flag_in_the_clients_own_text_is_left_alone(server):
    _, reply = server.call(CHAT, HELLO | {"video_pruning_method": "raise --num-frames"})
    assert "'raise --num-frames'" in reply["error"]["message"]
