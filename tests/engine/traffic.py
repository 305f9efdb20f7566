"""Servers in float32, requests whose answers can be compared, and ways to keep a server busy."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from tests.models.qwen.asking import ANSWER_TOKENS, EXACT, logprobs
from tests.models.qwen.oracle import kind_of
from tests.support.command import run_json
from tests.support.server import CHAT, Server, question, wait_until

PAGE = 16  # Tokens in a page of the KV cache.
TOKEN_AREA = 28 * 28
COMMON_FLAGS = ("--threads", 1, "--quantization", "none", "--enable-prompt-tokens-details")
NO_CACHES = ("--no-enable-prefix-caching", "--mm-processor-cache-gb", 0)
ENDLESS = {"ignore_eos": True, "max_tokens": None}


def serve(model, *flags):
    return Server(model, *COMMON_FLAGS, *flags)


def plan(model, *flags):
    return run_json("plan", model, *COMMON_FLAGS, *flags)


def kv_flag(model, tokens):
    usual = plan(model)
    return "--kv-cache-memory-bytes", usual["parts"]["kv_cache"]["bytes"] * tokens // usual[
        "kv_tokens"
    ]


def cache_flag(size):
    return "--mm-processor-cache-gb", f"{size / 2**30:.12f}"


def probe(*parts, **fields):
    """A greedy request for a few tokens and their log-probabilities."""
    usual = {"max_tokens": ANSWER_TOKENS, "ignore_eos": True, "logprobs": True, "top_logprobs": 5}
    return question(*parts, **{**usual, **fields})


def together(server, bodies):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(server.chat, bodies))


def reply_to(connection):
    with connection.getresponse() as response:
        reply = json.load(response)
    assert response.status == 200, reply
    return reply


def refusal(server, body):
    status, reply = server.call(CHAT, body)
    assert status == 400, reply
    assert reply["error"]["code"] == 400
    return reply["error"]["message"]


@contextlib.contextmanager
def occupied(server, count=1, **fields):
    """Keeps `count` endless sequences running, and cancels them when the context ends."""
    running = server.metric("vllm:num_requests_running")
    with contextlib.closing(server.send(CHAT, question("Go on", n=count, **ENDLESS, **fields))):
        wait_until(lambda: server.metric("vllm:num_requests_running") == running + count)
        yield


def wait_until_idle(server):
    gauges = [
        *("vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:kv_cache_usage_perc"),
        *("stillframe:media_memory_bytes", "stillframe:encoder_cache_in_use_bytes"),
    ]
    wait_until(lambda: not any(map(server.metric, gauges)))


def media(reply, key):
    return [entry[key] for entry in reply["stillframe"]["media"]]


def cached_tokens(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def likeliest(steps):
    return [entry["logprob"] for step in steps for entry in step["top_logprobs"]]


def assert_same(reply, expected):
    """Every choice of the reply is the expected answer."""
    assert reply["usage"]["prompt_tokens"] == expected["usage"]["prompt_tokens"]
    wanted = logprobs(expected)
    for choice in reply["choices"]:
        steps = choice["logprobs"]["content"]
        assert [step["bytes"] for step in steps] == [step["bytes"] for step in wanted]
        assert likeliest(steps) == pytest.approx(likeliest(wanted), abs=EXACT)


def assert_differs(reply, other):
    assert likeliest(logprobs(reply)) != pytest.approx(likeliest(logprobs(other)), abs=EXACT)


def oracle_prompt(oracle, parts, rate=0, **options):
    """The Qwen oracle's prompt, for files and texts in any order."""
    content = [
        {"type": kind_of(part)} if isinstance(part, Path) else {"type": "text", "text": part}
        for part in parts
    ]
    text = oracle.processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    with mock.patch.object(oracle.processor, "apply_chat_template", return_value=text):
        prompt = oracle.prompt([part for part in parts if isinstance(part, Path)], **options)
    return prompt.with_evs(rate) if rate else prompt
