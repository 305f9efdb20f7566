"""The small files of Qwen3.5, Gemma 4, expert and quantized releases. See `qwen/published_files`.

A release that lacks a file borrows it from another of its family, and has a stand-in tokenizer.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import AddedToken

from tests.models.gemma.tiny_gemma4 import NAMED_TOKENS, OTHER_TOKENS, save_tiny_gemma4
from tests.models.qwen.oracle import QUESTION, process
from tests.models.qwen.published_files import VARIABLE, read_json
from tests.models.qwen.tiny_qwen import save_tiny_qwen
from tests.support import gemma_metadata, qwen_metadata
from tests.support.checkpoint_files import edit_json
from tests.support.command import refusal, run_json
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.server import Server

pytestmark = pytest.mark.skipif(VARIABLE not in os.environ, reason=f"{VARIABLE} is not set")

ROOT = Path(os.environ.get(VARIABLE, "/nonexistent")) / "next"
RELEASES = sorted(config.parent for config in ROOT.glob("*/config.json"))


def family_of(release):
    return read_json(release / "config.json")["model_type"].removesuffix("_moe")


def add_qwen_tokenizer(folder, siblings):
    configs = [read_json(file) for each in siblings for file in each.glob("tokenizer_config.json")]
    added = next(filter(None, (config.get("added_tokens_decoder") for config in configs)))
    tokenizer = qwen_metadata.make_tokenizer(min(map(int, added))).backend_tokenizer
    tokenizer.add_tokens([AddedToken(**added[index]) for index in sorted(added, key=int)])
    tokenizer.save(str(folder / "tokenizer.json"))


def add_gemma_tokenizer(folder):
    tokenizer = gemma_metadata.make_tokenizer(NAMED_TOKENS, OTHER_TOKENS)
    tokenizer.save_pretrained(folder)
    tokens = NAMED_TOKENS | {"video_token": "<|video|>"}
    ids = {f"{name}_id": tokenizer.vocab[token] for name, token in tokens.items()}
    edit_json(folder / "config.json", lambda config: config.update(ids))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def model(request, tmp_path_factory):
    release, folder = request.param, tmp_path_factory.mktemp("published")
    siblings = [release, *(each for each in RELEASES if family_of(each) == family_of(release))]
    for each in reversed(siblings):
        for file in [*each.glob("*.json"), *each.glob("*.jinja")]:
            shutil.copyfile(file, folder / file.name)
    if family_of(release) == "gemma4":
        add_gemma_tokenizer(folder)
    else:
        add_qwen_tokenizer(folder, siblings)
    return folder


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    return [
        save_photo(folder / "photo.jpg", (1600, 1100)),
        save_clip(folder / "clip.mp4", drifting(1, size=(640, 360)) * 40, fps=2),
    ]


def test_the_folder_holds_releases():
    assert len(RELEASES) > 1


def test_the_plan_counts_the_weights_that_transformers_has(model):
    config = transformers.AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        parameters = transformers.AutoModelForImageTextToText.from_config(config).named_parameters()
    count = sum(parameter.numel() for name, parameter in parameters if "audio" not in name)
    # The refusal tells the least that a model needs, even if this machine could not hold it.
    line = refusal("plan", model, "--max-memory", "100MiB", "--max-model-len", 4096)
    need = float(re.search(r"needs ([\d.]+) GiB", line)[1]) * 2**30
    # A weight of a matrix takes a byte, or half of one. An embedding takes two, or three if tied.
    least = 0.5 if "awq" in str(getattr(config, "quantization_config", "")) else 1
    assert least * count < need < 1.8 * count + 2**31


def test_token_counts_at_full_size(model, media):
    processor = transformers.AutoProcessor.from_pretrained(model)
    for file in media:
        if family_of(model) == "gemma4":
            part = {"type": "video" if file.suffix == ".mp4" else "image", "path": str(file)}
            turn = {"role": "user", "content": [part, {"type": "text", "text": QUESTION}]}
            [ids] = processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=True)
        else:
            ids = process(processor, [file])[0]["input_ids"][0].tolist()
        visual = ids.count(processor.image_token_id) + ids.count(processor.video_token_id)
        assert run_json("inspect", file, "--model", model)["tokens"] == visual
        line = refusal("ask", file, QUESTION, "--model", model, "--max-model-len", 8)
        assert re.search(rf"\b{len(ids)} tokens", line)


@pytest.mark.parametrize(
    "template",
    [file for release in RELEASES for file in release.glob("chat_template.jinja")],
    ids=lambda file: file.parent.name,
)
def test_a_conversation_with_thinking_on_and_off_and_a_tool(template, tmp_path):
    is_gemma = family_of(template.parent) == "gemma4"
    model = save_tiny_gemma4(tmp_path) if is_gemma else save_tiny_qwen("qwen3_5", tmp_path)
    shutil.copyfile(template, model / "chat_template.jinja")
    processor = transformers.AutoProcessor.from_pretrained(model)
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Yes?"), ("user", "Why?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    door = {"type": "object", "properties": {"open": {"type": "boolean"}}, "required": ["open"]}
    tools = [{"type": "function", "function": {"name": "door", "parameters": door}}]

    with Server(model, "--max-model-len", 2048) as server:
        for variables in ({}, {"enable_thinking": True}, {"enable_thinking": False}):
            text = processor.apply_chat_template(messages, add_generation_prompt=True, **variables)
            expected = processor.tokenizer.encode(text, add_special_tokens=False)
            body = {"messages": messages, "chat_template_kwargs": variables}
            assert server.call("/tokenize", body)[1]["tokens"] == expected

        offered = server.chat(body | {"tools": tools, "max_tokens": 1})
        assert offered["usage"]["prompt_tokens"] > len(expected) + 50
