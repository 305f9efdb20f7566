"""Speculative decoding takes fewer steps, and changes nothing in an answer."""

import pytest

from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.support.server import Server, question

FIELDS = {"vehicle": {"enum": ["car", "cart"]}, "is_moving": {"type": "boolean"}}
FIELDS |= {"größe 视": {"type": "string", "maxLength": 5}, "count": {"enum": [1, 10, 12]}}
SCHEMA = {"type": "array", "minItems": 3, "items": {"properties": FIELDS, "required": list(FIELDS)}}
REQUESTS = {
    "a greedy schema": {"structured_outputs": {"json": SCHEMA}},
    "a sampled schema": {"structured_outputs": {"json": SCHEMA}, "temperature": 1, "seed": 3},
    "a stop within forced text": {"structured_outputs": {"regex": "x{99}"}, "max_tokens": 5},
    "a dead end past the limit": {
        **{"structured_outputs": {"regex": "xx1"}, "max_tokens": 2},
        "stop_token_ids": [16],  # "1", in Qwen's vocabulary.
    },
    "a loop": {"ignore_eos": True, "logit_bias": {"70": 100}},
    "a sampled loop": {
        **{"ignore_eos": True, "logit_bias": {"70": 100, "71": 98}},
        **{"temperature": 1, "seed": 1, "frequency_penalty": 0.01},
    },
}


@pytest.fixture(scope="module", params=["smolvlm", "qwen2_5_vl", "gemma"])
def family(request):
    """A real vocabulary; one of single bytes, with M-RoPE; and sliding windows."""
    return request.param


@pytest.fixture(scope="module")
def servers(family, model_of, tmp_path_factory):
    is_gemma = family == "gemma"
    model = save_tiny_gemma(tmp_path_factory.mktemp(family)) if is_gemma else model_of(family)
    flags = ("--threads", 1, "--no-enable-prefix-caching")
    with Server(model, *flags) as on, Server(model, *flags, "--no-speculative-decoding") as off:
        yield on, off


def drafts_accepted(server):
    return server.metric("vllm:spec_decode_num_accepted_tokens_total")


@pytest.mark.parametrize("name", REQUESTS)
def test_the_answer_is_the_same_to_the_last_bit(servers, family, photo, name):
    fields = {"max_tokens": 150, "logprobs": True, "top_logprobs": 3} | REQUESTS[name]
    on, off = servers
    before = drafts_accepted(on)
    ours, expected = (server.chat(question(photo, "Go.", **fields)) for server in servers)
    assert ours["choices"] == expected["choices"]
    assert drafts_accepted(off) == 0
    # A random model seldom spells a word in the longest tokens, as a trained one does.
    if "loop" in name or (family == "qwen2_5_vl" and "dead end" not in name):
        assert drafts_accepted(on) > before
