"""Writes the configs, tokenizer and chat template of a Qwen checkpoint, but no weights."""

from pathlib import Path
from typing import Any

import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode

# In the order of their ids.
SPECIAL_TOKENS = [
    f"<|{name}|>"
    for name in (
        *("endoftext", "im_start", "im_end"),
        *("object_ref_start", "object_ref_end", "box_start", "box_end", "quad_start", "quad_end"),
        *("vision_start", "vision_end", "vision_pad", "image_pad", "video_pad"),
    )
]
PUBLISHED_FIRST_SPECIAL_ID = 151643

CHAT_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}{{ '\\n' }}"
    "{% for part in turn.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% else %}<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{% endif %}"
    "{% endfor %}<|im_end|>{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"
)

# These make one token of " seconds", which Qwen3-VL writes for each pair of frames.
MERGES = [("Ġ", "s"), ("e", "c"), ("o", "n"), ("d", "s"), ("Ġs", "ec"), ("on", "ds")]
MERGES += [("Ġsec", "onds")]


def make_tokenizer(first_special_id: int) -> Any:
    """A byte-level BPE tokenizer, padded with unused tokens up to its first special token."""
    tokens = [*bytes_to_unicode().values(), *map("".join, MERGES)]
    tokens += [f"filler{index}" for index in range(len(tokens), first_special_id)]
    library: Any = transformers
    tokenizer = library.Qwen2Tokenizer(
        vocab={token: index for index, token in enumerate(tokens)}, merges=MERGES
    )
    tokenizer.add_special_tokens({"extra_special_tokens": SPECIAL_TOKENS})
    tokenizer.eos_token = "<|im_end|>"
    return tokenizer


def special_id(name: str, first_special_id: int) -> int:
    return first_special_id + SPECIAL_TOKENS.index(f"<|{name}|>")


def media_token_ids(first_special_id: int) -> dict[str, int]:
    """The entries of config.json that name the tokens around and within media."""
    return {
        "vision_start_token_id": special_id("vision_start", first_special_id),
        "vision_end_token_id": special_id("vision_end", first_special_id),
        "image_token_id": special_id("image_pad", first_special_id),
        "video_token_id": special_id("video_pad", first_special_id),
    }


def save_later_qwen(folder: Path, family: str, text: dict[str, Any], **more: Any) -> Path:
    """A family that sees as Qwen3-VL does, with its pixel limits."""
    library: Any = transformers
    ids = media_token_ids(PUBLISHED_FIRST_SPECIAL_ID)
    library.AutoConfig.for_model(family, text_config=text, **ids, **more).save_pretrained(folder)
    pixels = {"patch_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    limits = {"shortest_edge": 4096, "longest_edge": 24576 * 32**2}
    library.Qwen3VLProcessor(
        tokenizer=make_tokenizer(PUBLISHED_FIRST_SPECIAL_ID),
        image_processor=library.Qwen2VLImageProcessor(size=limits, **pixels),
        video_processor=library.Qwen3VLVideoProcessor(size=limits, **pixels),
        chat_template=CHAT_TEMPLATE,
    ).save_pretrained(folder)
    return folder


def save_qwen3_5_2b(folder: Path) -> Path:
    text = {"num_hidden_layers": 24, "hidden_size": 2048, "intermediate_size": 6144}
    text |= {"num_attention_heads": 8, "num_key_value_heads": 2, "linear_num_value_heads": 16}
    vision = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "out_hidden_size": 2048}
    return save_later_qwen(folder, "qwen3_5", text, vision_config=vision, tie_word_embeddings=True)


def save_qwen3_vl_30b_a3b(folder: Path, layers: int) -> Path:
    """The release has 48 layers."""
    text = {"num_hidden_layers": layers, "hidden_size": 2048, "head_dim": 128}
    text |= {"num_attention_heads": 32, "num_key_value_heads": 4}
    text |= {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
    return save_later_qwen(folder, "qwen3_vl_moe", text, vision_config={"out_hidden_size": 2048})


# The layers, width, MLP's width, KV heads and vocabulary of each size's decoder.
QWEN2_5_VL_SIZES = {"3B": (36, 2048, 11008, 2, 151936), "7B": (28, 3584, 18944, 4, 152064)}


def save_qwen2_5_vl(folder: Path, size: str = "3B") -> Path:
    """Qwen2.5-VL's shapes and pixel limits, with no weights."""
    layers, width, mlp_width, kv_heads, vocabulary = QWEN2_5_VL_SIZES[size]
    config = {
        "architectures": ["Qwen2_5_VLForConditionalGeneration"],
        "model_type": "qwen2_5_vl",
        "tie_word_embeddings": size == "3B",
        **media_token_ids(PUBLISHED_FIRST_SPECIAL_ID),
        "text_config": {
            "vocab_size": vocabulary,
            "max_position_embeddings": 128000,
            "num_hidden_layers": layers,
            "hidden_size": width,
            "intermediate_size": mlp_width,
            "num_attention_heads": width // 128,
            "num_key_value_heads": kv_heads,
            "rms_norm_eps": 1e-6,
            "rope_parameters": {"rope_theta": 1e6, "mrope_section": [16, 24, 24]},
            "bos_token_id": special_id("endoftext", PUBLISHED_FIRST_SPECIAL_ID),
            "eos_token_id": special_id("im_end", PUBLISHED_FIRST_SPECIAL_ID),
        },
        "vision_config": {
            "depth": 32,
            "hidden_size": 1280,
            "intermediate_size": 3420,
            "out_hidden_size": width,
            "num_heads": 16,
            "window_size": 112,
            "fullatt_block_indexes": [7, 15, 23, 31],
            "tokens_per_second": 2,
        },
    }
    library: Any = transformers
    library.Qwen2_5_VLConfig(**config).save_pretrained(folder)
    limits = {"shortest_edge": 4 * 28**2, "longest_edge": 16384 * 28**2}
    library.Qwen2_5_VLProcessor(
        tokenizer=make_tokenizer(PUBLISHED_FIRST_SPECIAL_ID),
        image_processor=library.Qwen2VLImageProcessor(size=limits),
        video_processor=library.Qwen2VLVideoProcessor(size=limits),
        chat_template=CHAT_TEMPLATE,
    ).save_pretrained(folder)
    return folder
