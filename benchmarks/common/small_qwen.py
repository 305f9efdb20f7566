"""A Qwen2.5-VL so small that the server's own work outweighs it. It runs on dummy weights."""

from pathlib import Path
from typing import Any

import transformers

from tests.support.qwen_metadata import CHAT_TEMPLATE, make_tokenizer, media_token_ids, special_id

FIRST_SPECIAL_ID = 300
WIDTH = 128


def save_small_qwen(folder: Path) -> Path:
    library: Any = transformers
    library.Qwen2_5_VLConfig(
        architectures=["Qwen2_5_VLForConditionalGeneration"],
        **media_token_ids(FIRST_SPECIAL_ID),
        text_config={
            "vocab_size": 320,
            "max_position_embeddings": 8192,
            "num_hidden_layers": 2,
            "hidden_size": WIDTH,
            "intermediate_size": 2 * WIDTH,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "rope_parameters": {"rope_theta": 1e6, "mrope_section": [8, 12, 12]},
            "bos_token_id": special_id("endoftext", FIRST_SPECIAL_ID),
            "eos_token_id": special_id("im_end", FIRST_SPECIAL_ID),
        },
        vision_config={
            "depth": 2,
            "hidden_size": 64,
            "intermediate_size": 128,
            "out_hidden_size": WIDTH,
            "num_heads": 2,
            "window_size": 112,
            "fullatt_block_indexes": [1],
            "tokens_per_second": 2,
        },
    ).save_pretrained(folder)

    def limits(most_tokens: int) -> dict[str, int]:
        return {"shortest_edge": 4 * 28**2, "longest_edge": most_tokens * 28**2}

    library.Qwen2_5_VLProcessor(
        tokenizer=make_tokenizer(FIRST_SPECIAL_ID),
        image_processor=library.Qwen2VLImageProcessor(size=limits(256)),
        video_processor=library.Qwen2VLVideoProcessor(size=limits(64)),
        chat_template=CHAT_TEMPLATE,
    ).save_pretrained(folder)
    return folder
