"""Random Qwen models that are small enough for many runs, saved by transformers itself."""

import torch
import transformers

from tests.support.qwen_metadata import CHAT_TEMPLATE, make_tokenizer, media_token_ids, special_id

FAMILIES = ["qwen2_vl", "qwen2_5_vl", "qwen3_vl"]
# These see as Qwen3-VL does, so only their decoders need tests of their own.
LATER_FAMILIES = ["qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"]
FIRST_SPECIAL_ID = 300
WIDTH = 64

# With a low RoPE theta every frequency rotates visibly, so a mistake on any M-RoPE axis shows.
DECODERS = {
    "qwen2_vl": {"rope_parameters": {"rope_theta": 40.0, "mrope_section": [2, 3, 3]}},
    "qwen2_5_vl": {"rope_parameters": {"rope_theta": 30.0, "mrope_section": [3, 2, 3]}},
    "qwen3_vl": {
        "head_dim": 24,
        "rope_parameters": {
            "rope_theta": 50.0,
            "mrope_section": [5, 4, 3],
            "mrope_interleaved": True,
        },
    },
}

EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 96}
EVERY_EXPERT = {"num_experts_per_tok": EXPERTS["num_experts"]}
DECODERS["qwen3_vl_moe"] = DECODERS["qwen3_vl"] | EXPERTS | {"mlp_only_layers": [1]}
DECODERS["qwen3_5"] = {
    "head_dim": 32,
    "layer_types": ["linear_attention", "full_attention"] * 2,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 24,
    "linear_value_head_dim": 16,
    "rope_parameters": {
        "rope_theta": 50.0,
        "mrope_section": [2, 2, 2],
        "partial_rotary_factor": 0.375,
    },
}
DECODERS["qwen3_5_moe"] = DECODERS["qwen3_5"] | EXPERTS | {"shared_expert_intermediate_size": 32}

VISION_ENCODERS = {
    "qwen2_vl": {"depth": 2, "embed_dim": 40, "mlp_ratio": 2, "hidden_size": WIDTH},
    "qwen2_5_vl": {
        "depth": 4,
        "hidden_size": 40,
        "intermediate_size": 54,
        "out_hidden_size": WIDTH,
        "window_size": 56,  # Two tokens a side, so any odd grid ends in ragged windows.
        "fullatt_block_indexes": [1, 3],
        "tokens_per_second": 2,
    },
    "qwen3_vl": {
        "depth": 4,
        "hidden_size": 40,
        "intermediate_size": 54,
        "out_hidden_size": WIDTH,
        "num_position_embeddings": 7 * 7,
        "deepstack_visual_indexes": [0, 2, 3],
    },
}

PROCESSORS = {
    "qwen2_vl": transformers.Qwen2VLProcessor,
    "qwen2_5_vl": transformers.Qwen2_5_VLProcessor,
    "qwen3_vl": transformers.Qwen3VLProcessor,
}


def seeing_as(family):
    return "qwen3_vl" if family in LATER_FAMILIES else family


def random_model(config, first_special_id):
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
    # The default initialization would hide mistakes: its weights are tiny, and its biases zero.
    for name, tensor in model.named_parameters():
        if tensor.dim() > 1:
            tensor.data.normal_(
                0, 1.5 / (tensor.shape[-1] if ".experts." in name else tensor[0].numel()) ** 0.5
            )
        else:
            tensor.data.normal_(1 if name.endswith("weight") else 0, 0.2)
    # No answer may stop early, or hold a token that transformers takes for an image placeholder.
    model.lm_head.weight.data[first_special_id:] *= 0.1
    return model


def tiny_config(family, tied, text=None, vision=None):
    vision = {"num_heads": 2, **VISION_ENCODERS[seeing_as(family)], **(vision or {})}
    if family.startswith("qwen3_5"):
        del vision["deepstack_visual_indexes"]
    return transformers.AutoConfig.for_model(
        family,
        text_config={
            "vocab_size": 320,  # Larger than the tokenizer's vocabulary, as in the releases.
            "hidden_size": WIDTH,
            "intermediate_size": 100,
            "num_hidden_layers": 4 if family.startswith("qwen3") else 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "max_position_embeddings": 8192,
            "bos_token_id": special_id("endoftext", FIRST_SPECIAL_ID),
            "eos_token_id": special_id("im_end", FIRST_SPECIAL_ID),
            **DECODERS[family],
            "rope_parameters": dict(DECODERS[family]["rope_parameters"]),  # It is edited in place.
            **(text or {}),
        },
        vision_config=vision,
        tie_word_embeddings=tied,
        **media_token_ids(FIRST_SPECIAL_ID),
    )


def tiny_processor(family):
    family = seeing_as(family)
    patch = 16 if family == "qwen3_vl" else 14
    token_area = (2 * patch) ** 2

    def settings(most_tokens):
        return {
            "size": {"shortest_edge": 4 * token_area, "longest_edge": most_tokens * token_area},
            "patch_size": patch,
            "image_mean": [0.4, 0.5, 0.6],
            "image_std": [0.3, 0.2, 0.25],
        }

    if family == "qwen3_vl":  # Its limits are for a whole clip.
        video_processor = transformers.Qwen3VLVideoProcessor(**settings(1024))
    else:
        video_processor = transformers.Qwen2VLVideoProcessor(**settings(64))
    return PROCESSORS[family](
        tokenizer=make_tokenizer(FIRST_SPECIAL_ID),
        image_processor=transformers.Qwen2VLImageProcessor(**settings(64)),
        video_processor=video_processor,
        chat_template=CHAT_TEMPLATE,
    )


def save_tiny_qwen(family, folder, dtype=torch.float32, tied=False, text=None, **save_options):
    model = random_model(tiny_config(family, tied, text), FIRST_SPECIAL_ID)
    model.to(dtype).save_pretrained(folder, **save_options)
    tiny_processor(family).save_pretrained(folder)
    return folder
