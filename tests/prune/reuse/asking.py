"""Requests with reuse, and what their replies must be."""

import uuid

import pytest

from tests.models.qwen.asking import ANSWER_TOKENS, EXACT, logprobs
from tests.models.qwen.oracle import QUESTION
from tests.support.server import question

FLOAT32 = ("--threads", 1, "--quantization", "none")
UNPRUNED = {"video_pruning_method": "none"}


def probe(*media, **fields):
    """A greedy request with reuse. By default, a fresh cache salt makes it miss every cache."""
    usual = {"max_tokens": ANSWER_TOKENS, "ignore_eos": True, "logprobs": True, "top_logprobs": 5}
    usual |= {"video_reuse": True, "cache_salt": uuid.uuid4().hex}
    return question(*media, QUESTION, **{**usual, **fields})


def report(reply):
    [entry] = reply["stillframe"]["media"]
    return entry


def likeliest(reply):
    return [entry["logprob"] for step in logprobs(reply) for entry in step["top_logprobs"]]


def assert_same(reply, other):
    assert reply["choices"][0]["message"] == other["choices"][0]["message"]
    assert likeliest(reply) == pytest.approx(likeliest(other), abs=EXACT)


def assert_matches(expected, reply, method, rate=0):
    assert report(reply)["patches_encoded"] == int(expected.encoded.sum())
    assert report(reply)["tokens_kept"] == len(expected.kept(method, rate))
    assert expected.gap(reply, method, rate) < EXACT
