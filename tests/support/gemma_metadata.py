"""Writes the configs, tokenizer and chat template of a Gemma 3 checkpoint, but no weights."""

import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import transformers
from tokenizers import AddedToken

library: Any = transformers

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}<start_of_turn>{{ turn.role }}{{ '\\n' }}"
    "{% for part in turn.content %}"
    "{% if part.type == 'text' %}{{ part.text | trim }}"
    "{% elif part.type == 'image' %}<start_of_image>{% endif %}"
    "{% endfor %}<end_of_turn>{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}<start_of_turn>model{{ '\\n' }}{% endif %}"
)
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"
WORDS = ["Frame", *(SPACE + word for word in ("at", "seconds", "the", "image", "crops"))]
IMAGE_TOKENS = {
    "boi_token": "<start_of_image>",
    "eoi_token": "<end_of_image>",
    "image_token": "<image_soft_token>",
}


def make_tokenizer(
    named: Mapping[str, str] = IMAGE_TOKENS,
    others: Sequence[str] = ("<start_of_turn>", "<end_of_turn>"),
) -> Any:
    """A small tokenizer that has, like Gemma's, byte fallback and tokens for runs of newlines."""
    merges = [(word[:end], word[end]) for word in WORDS for end in range(1, len(word))]
    runs = [*("\n" * count for count in range(1, 6)), 2 * SPACE]
    tokens = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *runs]
    tokens += [f"<0x{byte:02X}>" for byte in range(256)]
    tokens += [SPACE, "é", "视", *string.ascii_letters, *string.digits, *".:?<>_"]
    tokens += map("".join, merges)
    tokenizer = library.GemmaTokenizer(
        vocab={token: index for index, token in enumerate(tokens)},
        merges=merges,
        add_bos_token=True,
        extra_special_tokens=dict(named),
    )
    tokenizer.add_tokens([AddedToken(run, normalized=False) for run in runs])
    tokenizer.add_tokens(list(others), special_tokens=True)
    return tokenizer


def save_gemma(folder: Path, text: dict[str, Any], vision: dict[str, Any], tokens: int) -> Any:
    """Saves the config, and a processor to match it. Returns the config."""
    tokenizer = make_tokenizer()
    config = library.Gemma3Config(
        text_config={"vocab_size": len(tokenizer), **text},
        vision_config={"vision_use_head": False, **vision},
        mm_tokens_per_image=tokens,
        **{f"{name}_index": tokenizer.vocab[token] for name, token in IMAGE_TOKENS.items()},
    )
    config.save_pretrained(folder)
    size = dict.fromkeys(("height", "width"), vision["image_size"])
    library.Gemma3Processor(
        image_processor=library.Gemma3ImageProcessor(size=size),
        tokenizer=tokenizer,
        chat_template=CHAT_TEMPLATE,
        image_seq_length=tokens,
    ).save_pretrained(folder)
    return config


def save_gemma_3_4b(folder: Path) -> Path:
    """gemma-3-4b's shapes, with no weights."""
    text = {"vocab_size": 262208, "num_hidden_layers": 34, "sliding_window": 1024}
    text |= {"hidden_size": 2560, "intermediate_size": 10240}
    vision = {"image_size": 896, "patch_size": 14, "num_hidden_layers": 27}
    vision |= {"hidden_size": 1152, "intermediate_size": 4304, "num_attention_heads": 16}
    save_gemma(folder, text, vision, tokens=256)
    return folder
