"""The tokens that a request becomes, against transformers' tokenizer and template."""

import pytest

from tests.server.calling import HELLO, refusal
from tests.support.server import question

TEXTS = ["", "Hello, world!", " two  spaces\n\ttab ", "naïve 日本語 🙂", "<|im_start|>a<image>\0b"]
TALK = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Name a colour."}]},
    {"role": "assistant", "content": "The colour is"},
]


@pytest.fixture(scope="module")
def tokenizer(tiny_oracle):
    return tiny_oracle.processor.tokenizer


def tokenize(server, **body):
    status, reply = server.call("/tokenize", body)
    assert status == 200, reply
    assert reply["count"] == len(reply["tokens"])
    return reply


@pytest.mark.parametrize("text", TEXTS)
def test_text_to_tokens_and_back(server, tokenizer, text):
    tokens = tokenizer.encode(text)
    reply = tokenize(server, prompt=text)
    assert (reply["tokens"], reply["max_model_len"], reply["token_strs"]) == (tokens, 2048, None)
    assert server.call("/detokenize", {"tokens": tokens}) == (200, {"prompt": text})


def test_token_strings_are_the_vocabularys(server, tokenizer):
    reply = tokenize(server, prompt="Hello world 🙂<image>", return_token_strs=True)
    assert reply["token_strs"] == tokenizer.convert_ids_to_tokens(reply["tokens"])


def test_half_a_character_is_replaced(server, tokenizer):
    tokens = tokenizer.encode("a語")[:-1]
    assert server.call("/detokenize", {"tokens": tokens})[1]["prompt"] == tokenizer.decode(tokens)


@pytest.mark.parametrize("tokens", [[-1], [49280], [2**40], ["a"], "a", None], ids=str)
def test_bad_tokens_are_refused(server, tokens):
    assert "token" in refusal(server, {"tokens": tokens}, path="/detokenize")


def test_a_prompt_beyond_the_context_can_be_counted(server):
    assert tokenize(server, prompt=" a" * 3000)["count"] == 3000
    assert tokenize(server, **question(" a" * 3000))["count"] > 3000


@pytest.mark.parametrize(
    "fields",
    [
        {"add_generation_prompt": True},
        {"add_generation_prompt": False},
        {"add_generation_prompt": False, "continue_final_message": True},
    ],
    ids=str,
)
def test_messages_go_through_the_template(server, tiny_oracle, tokenizer, fields):
    text = tiny_oracle.processor.apply_chat_template(TALK, tokenize=False, **fields)
    assert tokenize(server, messages=TALK, **fields)["tokens"] == tokenizer.encode(text)
    reply = server.chat({"messages": TALK, "max_tokens": 1, "return_token_ids": True} | fields)
    assert reply["prompt_token_ids"] == tokenizer.encode(text)


@pytest.mark.parametrize("file", ["photo", "clip"])
def test_media_gives_placeholders_before_pruning(server, tiny_oracle, request, file):
    file = request.getfixturevalue(file)
    body = question(file, "What?", video_pruning_rate=0.5, image_pruning_rate=0.5)
    expected = tiny_oracle.prepare([file], "What?")["input_ids"][0].tolist()
    assert tokenize(server, **body)["tokens"] == expected


def test_special_tokens_in_a_message_stay_text(server, tokenizer):
    text = "<image><end_of_utterance>"
    tokens = tokenize(server, **question(text))["tokens"]
    assert [tokens.count(special) for special in tokenizer.encode(text)] == [0, 1]
    assert text in tokenizer.decode(tokens)


def test_chat_template_kwargs_reach_the_template(serve, tokenizer):
    template = "{{ mood }} {{ times + 1 }} {% if think %}deep{% else %}fast{% endif %}"
    arguments = {"mood": "glad", "times": 2, "think": False}
    with serve("--chat-template", template) as server:
        reply = server.chat(HELLO | {"chat_template_kwargs": arguments, "return_token_ids": True})
    assert tokenizer.decode(reply["prompt_token_ids"]) == "glad 3 fast"
