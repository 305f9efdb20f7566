"""Builds checkpoints around the small files of Qwen's releases, which are not part of this project.

STILLFRAME_PUBLISHED_FILES names a folder with one folder for each release. Beside the release's
JSON files, `tensors.txt` lists its tensors: `{i}` is a layer's number, and `#` starts a comment.
"""

import json
import os
import re
import shutil
from pathlib import Path

import torch
import transformers
from tokenizers import AddedToken

from tests.models.qwen.tiny_qwen import random_model
from tests.support.checkpoint_files import edit_json
from tests.support.qwen_metadata import PUBLISHED_FIRST_SPECIAL_ID, make_tokenizer

VARIABLE = "STILLFRAME_PUBLISHED_FILES"
FILES = [
    "chat_template.json",
    "generation_config.json",
    "preprocessor_config.json",
    "video_preprocessor_config.json",
]


def read_json(file):
    return json.loads(file.read_text())


def all_configs():
    root = os.environ.get(VARIABLE)
    return sorted(Path(root).glob("Qwen*/config*.json")) if root else []


def find(config, pattern):
    """The release's own files that match, or else those of a release of the same family."""
    family = read_json(config)["model_type"]
    siblings = [other for other in all_configs() if read_json(other)["model_type"] == family]
    matches = (sorted(release.parent.glob(pattern)) for release in [config, *siblings])
    return next(filter(None, matches), [])


def releases():
    """Each config, with each version of its tokenizer's config."""
    return [
        (config, tokenizer_config)
        for config in all_configs()
        for tokenizer_config in find(config, "tokenizer_config*.json")
    ]


def save_metadata(config, tokenizer_config, folder):
    """Every file as published, but for tokenizer.json: a stand-in with the same added tokens."""
    shutil.copyfile(config, folder / "config.json")
    shutil.copyfile(tokenizer_config, folder / "tokenizer_config.json")
    for name in FILES:
        for file in find(config, name):
            shutil.copyfile(file, folder / name)

    added = read_json(tokenizer_config)["added_tokens_decoder"]
    tokenizer = make_tokenizer(PUBLISHED_FIRST_SPECIAL_ID).backend_tokenizer
    tokenizer.add_tokens([AddedToken(**added[index]) for index in sorted(added, key=int)])
    assert all(tokenizer.id_to_token(int(index)) == added[index]["content"] for index in added)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def shrink(config):
    """Narrows every layer. Depths, the width of a decoder's head and all else stay as published."""
    text, vision = config.get("text_config", config), config["vision_config"]
    width = 32 if "head_dim" in text else text["hidden_size"] // text["num_attention_heads"]
    text.update(hidden_size=width, intermediate_size=48)
    text.update(num_attention_heads=1, num_key_value_heads=1)
    if config["model_type"] == "qwen2_vl":
        vision.update(num_heads=2, embed_dim=32, hidden_size=width)
    else:
        vision.update(num_heads=2, hidden_size=32, intermediate_size=48, out_hidden_size=width)


def save_shrunk(metadata, folder):
    """The same files with narrower layers, and random weights to match."""
    shutil.copytree(metadata, folder)
    edit_json(folder / "config.json", shrink)
    model = random_model(
        transformers.AutoConfig.from_pretrained(folder), PUBLISHED_FIRST_SPECIAL_ID
    )
    saved = folder / "saved"  # Apart, or transformers would overwrite the published configs.
    model.to(torch.bfloat16).save_pretrained(saved)
    (saved / "model.safetensors").rename(folder / "model.safetensors")
    shutil.rmtree(saved)
    return folder


def listed_tensors(config):
    """The names in tensors.txt, for this config's depths. A tied release has no head."""
    settings = read_json(config)
    vision = settings["vision_config"]
    depths = {
        "layers": settings.get("text_config", settings)["num_hidden_layers"],
        "blocks": vision["depth"],
        "deepstack_merger_list": len(vision.get("deepstack_visual_indexes", [])),
    }
    [listing] = find(config, "tensors.txt")
    names = set()
    for line in listing.read_text().splitlines():
        if not line.startswith("#"):
            stack = re.search(r"(\w+)\.\{i\}", line)
            names.update(line.format(i=i) for i in range(depths[stack[1]] if stack else 1))
    return names - {"lm_head.weight"} if settings["tie_word_embeddings"] else names
