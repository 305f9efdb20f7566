"""Requests for the tests of Gemma and Nemotron."""

import uuid

from tests.models.qwen.asking import EXACT
from tests.support.server import Server, question

QUESTION = "What is the image of, 视频?"
FLOAT32 = ("--threads", 1, "--quantization", "none", "--enable-prompt-tokens-details")


def probe(items, text=QUESTION, **fields):
    """A greedy request with logprobs. By default, a fresh cache salt makes it miss every cache."""
    usual = {"max_tokens": 5, "ignore_eos": True, "logprobs": True, "top_logprobs": 5}
    usual |= {"return_tokens_as_token_ids": True, "cache_salt": uuid.uuid4().hex}
    return question(*(item.file for item in items), text, **{**usual, **fields})


def cached_tokens(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def assert_agrees(model, oracle, media):
    with Server(model, *FLOAT32) as server:
        assert oracle.gap(media, QUESTION, server.chat(probe(media))) < EXACT
