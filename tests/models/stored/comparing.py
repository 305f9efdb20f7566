"""Compares two checkpoints by Stillframe's answers. Other tests hold float ones to transformers."""

from tests.models.qwen.asking import logprobs
from tests.support.command import run_json


def first_logprobs(model, files, *flags, quantization="none"):
    """The prompt's length, and the likeliest first tokens."""
    flags += ("--model", model, "--quantization", quantization, "--max-tokens", 1)
    reply = run_json("ask", *files, "What is at the image?", *flags, "--top-logprobs", 20)
    top = logprobs(reply)[0]["top_logprobs"]
    return reply["usage"]["prompt_tokens"], {bytes(e["bytes"] or []): e["logprob"] for e in top}


def gap(actual, expected):
    assert actual[0] == expected[0]
    return max(abs(actual[1][token] - logprob) for token, logprob in list(expected[1].items())[:5])


def weight_bytes(model, *flags):
    return run_json("plan", model, *flags)["parts"]["weights"]["bytes"]
