"""What the template, tokenizer_config.json and config.json add to a prompt and its end."""

import pytest

from tests.models.qwen.asking import ask
from tests.support.checkpoint_files import edit_json
from tests.support.server import Server, question

pytestmark = pytest.mark.parametrize("family", ["qwen2_5_vl"])


def test_a_template_for_strings_gets_placeholders_in_place(model, oracle, photo):
    body = question("Is", photo, "<|image_pad|>?")
    with Server(model, "--chat-template", "{{ messages[0].content }}") as server:
        tokens = server.call("/tokenize", {"messages": body["messages"]})[1]["tokens"]
    tokenizer = oracle.processor.tokenizer
    pads = "<|image_pad|>" * len(oracle.prompt([photo]).items[0].slots)
    expected = tokenizer.encode(f"Is\n<|vision_start|>{pads}<|vision_end|>\n")
    assert tokens == expected + tokenizer.encode("<|image_pad|>?", split_special_tokens=True)


def test_a_template_may_name_a_token_from_tokenizer_config(model_copy):
    added = {"plan_token": "<plan>", "added_tokens_decoder": {319: {"content": "<plan>"}}}
    edit_json(model_copy / "tokenizer_config.json", lambda config: config.update(added))
    completion = ask(model_copy, [], "--chat-template", "a{{ plan_token }}")
    assert completion["usage"]["prompt_tokens"] == 2


def test_without_a_generation_config_the_model_names_its_stop_tokens(model_copy):
    (model_copy / "generation_config.json").unlink()
    every_token = {"eos_token_id": list(range(320))}
    edit_json(model_copy / "config.json", lambda config: config.update(every_token))
    assert ask(model_copy, [])["choices"][0]["finish_reason"] == "stop"
