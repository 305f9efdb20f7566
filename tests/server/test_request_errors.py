"""What is refused, what is let through with a warning, and what is let through in silence."""

import json
import re

import pytest

from tests.server.calling import COMPLETIONS, HELLO, refusal, text_of
from tests.support.server import CHAT, question

TOOL = {"type": "function", "function": {"name": "f", "parameters": {}}}
UNSUPPORTED = [
    ("tool_choice", "required"),
    ("guided_decoding", {"choice": ["yes", "no"]}),
    ("extra_body", {"top_k": 1}),
    ("grammar", 'root ::= "a"'),
    ("images", ["AAAA"]),
    ("system", "Be brief."),
    ("prompt", "What is it?"),
    ("mm_processor_kwargs", {"max_frames": 4}),
    ("media_io_kwargs", {"video": {"max_pixels": 4096}}),
    ("functions", [TOOL["function"]]),
    ("prompt_logprobs", 0),
    ("chat_template", "{{ 1 }}"),
    ("bad_words", ["the"]),
    ("allowed_token_ids", [5]),
    ("best_of", 2),
    ("use_beam_search", True),
    ("truncate_prompt_tokens", 4),
    ("modalities", ["text", "audio"]),
    ("echo", True),
    ("priority", 1),
]
OUT_OF_RANGE = [
    ("max_tokens", 0),
    ("max_tokens", 2**40),
    ("max_completion_tokens", -2),
    ("min_tokens", 5),
    ("temperature", -0.1),
    ("top_p", 0),
    ("top_p", 1.1),
    ("top_k", -2),
    ("min_p", 1.1),
    ("n", 0),
    ("n", 257),
    ("presence_penalty", 2.1),
    ("frequency_penalty", -2.1),
    ("repetition_penalty", 0),
    ("logit_bias", {"49280": 1}),
    ("logit_bias", {"-1": 1}),
    ("stop", [""]),
    ("stop_token_ids", [49280]),
    ("top_logprobs", 2),
]
WRONG_TYPE = [
    ("messages", "Hello"),
    ("messages", None),
    ("messages", []),
    ("messages", [None]),
    ("messages", [{"content": "Hello"}]),
    ("messages", [{"role": "user"}]),
    ("messages", [{"role": "user", "content": 5}]),
    ("messages", [{"role": "user", "content": [None]}]),
    ("messages", [{"role": "assistant", "content": "", "tool_calls": [5]}]),
    ("model", 5),
    ("max_tokens", 1.5),
    ("temperature", "hot"),
    ("seed", [1]),
    ("stream", {}),
    ("stream_options", True),
    ("stop", [5]),
    ("logit_bias", [5]),
    ("logit_bias", {"word": 1}),
    ("logit_bias", {"5": "up"}),
    ("chat_template_kwargs", {"nested": {"a": 1}}),
    ("media_io_kwargs", {"video": 2}),
    ("mm_processor_kwargs", "small"),
    ("video_pruning_rate", "half"),
]


@pytest.mark.quick
@pytest.mark.parametrize(("field", "value"), UNSUPPORTED + OUT_OF_RANGE + WRONG_TYPE, ids=str)
def test_a_refusal_names_the_field(server, field, value):
    message = refusal(server, HELLO | {"stream": True, field: value})
    assert re.search(rf"\b{field}\b", message)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"logprobs": True, "top_logprobs": 21}, "--max-logprobs"),
        ({"continue_final_message": True, "add_generation_prompt": True}, "add_generation_prompt"),
        ({"video_pruning_rate": 1}, "video_pruning_rate must be in [0, 1)"),
        ({"image_pruning_method": "guess"}, "diversity"),
        (question(" a" * 2048), "This model's maximum context length is 2048 tokens"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_refusal_gives_the_cause(server, fields, cause):
    assert cause in refusal(server, HELLO | fields)


@pytest.mark.parametrize(
    "fields",
    [
        *({"prompt": bad} for bad in (None, "", [], [[]], ["a", 5], [5, "a"], [-1], [49280], {})),
        {"prompt": [5] * 2048},
        {"prompt": ["a", "b"], "n": 129},
        {"prompt": "a", "suffix": "b"},
        {"prompt": "a", "logprobs": 21},
        {"prompt": "a", "logprobs": 1, "echo": True},
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_completions_are_refused(server, fields):
    refusal(server, fields | {"stream": True}, path=COMPLETIONS)


@pytest.mark.parametrize("path", [CHAT, COMPLETIONS, "/tokenize", "/detokenize"])
def test_bad_json_is_refused(server, path):
    cut_or_not_objects = [b"", b"{", b"{} x", b"[]", b"null", b'"a"', b"{}", b"[" * 100_000]
    bad_values = [b'"\xff"', b'"\\ud800"', b"NaN", b"1e999"]
    for body in cut_or_not_objects + [b'{"prompt": %s}' % value for value in bad_values]:
        refusal(server, body, path=path)


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("[" * 60 + "]" * 60, 200),
        ("[" * 65 + "]" * 65, 400),
        (str([0] * 524_289), 400),
    ],
    ids=["deep", "too deep", "too many"],
)
def test_depth_and_values_are_limited(server, value, status):
    assert server.call(CHAT, HELLO | {"metadata": json.loads(value)})[0] == status


def test_a_refusal_does_not_repeat_all_of_a_long_key(server):
    message = refusal(server, HELLO | {"logit_bias": {"é" * 100_000: 1}})
    assert re.fullmatch(r"logit_bias\.é.{1,2000}é is not a token id", message)


def test_fields_that_ask_for_nothing_change_nothing(server):
    nulls = {field: None for field, _ in UNSUPPORTED + OUT_OF_RANGE + WRONG_TYPE} | HELLO
    idle = {"tools": [], "tool_choice": "none", "response_format": {"type": "text"}, "best_of": 1}
    idle |= {"user": "me", "store": False, "stop": [], "logit_bias": {}, "echo": False, "n": 1}
    idle |= {"logprobs": False, "top_logprobs": 0, "priority": 0, "use_beam_search": False}
    for body in (nulls, HELLO | idle):
        reply = server.chat(body)
        assert text_of(reply) == text_of(server.chat(HELLO))
        assert reply["stillframe"]["warnings"] == []


def test_tools_that_may_not_be_called_change_nothing(server):
    reply = server.chat(HELLO | {"tools": [TOOL], "tool_choice": "none"})
    assert text_of(reply) == text_of(server.chat(HELLO))


def test_max_tokens_of_minus_one_is_no_limit(server):
    reply = server.chat(question(" a" * 2000, max_tokens=-1, ignore_eos=True))
    assert reply["usage"]["total_tokens"] == 2048


def test_unknown_fields_are_named_in_warnings(server):
    body = HELLO | {"temprature": 1, "mm_processor_kwargs": {"max_pixles": 1}}
    for reply in (server.chat(body), list(server.stream(body))[-1]):
        named = {warning.split()[0] for warning in reply["stillframe"]["warnings"]}
        assert named == {"temprature", "mm_processor_kwargs.max_pixles"}


def test_an_unknown_model_is_told_the_known_one(server, tiny_model):
    assert str(tiny_model) in refusal(server, HELLO | {"model": "another"}, 404)
