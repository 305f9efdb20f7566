"""No single request may hold memory without bound, or get past an operator's limits."""

import pytest

from tests.support.server import CHAT, Server, question


@pytest.fixture(scope="module")
def strict(tiny_model):
    limits = ("--max-request-size", "256KiB", "--no-trust-request-mm-kwargs")
    cap = ("--override-generation-config.max_new_tokens", 40)
    with Server(tiny_model, "--threads", 1, *limits, *cap) as server:
        yield server


def frame_list(count):
    url = "data:video/jpeg;base64," + ",".join(["AAAA"] * count)
    return {"type": "video_url", "video_url": {"url": url}}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"messages": [{"role": "user", "content": [""] * 8193}]}, "8192 parts"),
        (question(frame_list(8193)), "8192 frames"),
        (question("Hi", logit_bias=dict.fromkeys(range(1025), 1)), "logit_bias"),
        (question("Hi", n=8, logprobs=True, top_logprobs=20, ignore_eos=True), "outgrow"),
        (question("Hi", mm_processor_kwargs={"max_pixels": 9}), "--trust-request-mm-kwargs"),
    ],
    ids=["parts", "frames", "biases", "answers", "media options"],
)
def test_a_request_past_a_bound_fails_alone(strict, body, cause):
    status, reply = strict.call(CHAT, body)
    assert status == 400
    assert cause in reply["error"]["message"]
    assert strict.call(CHAT, question("Hi", max_tokens=1))[0] == 200


def test_the_servers_longest_answer_is_a_cap(strict):
    reply = strict.chat(question("Hi", max_tokens=100, ignore_eos=True))
    assert reply["usage"]["completion_tokens"] == 40


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("other.example", 403)])
def test_a_page_must_use_a_local_name(strict, host, status):
    headers = {"Host": f"{host}:{strict.port}", "Origin": f"http://{host}:{strict.port}"}
    assert strict.call(CHAT, question("Hi", max_tokens=1), headers)[0] == status
