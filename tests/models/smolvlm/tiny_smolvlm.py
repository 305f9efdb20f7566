"""A random SmolVLM that is small enough for many runs, saved by transformers itself."""

import torch
from transformers import AutoProcessor, SmolVLMConfig, SmolVLMForConditionalGeneration

TILE = 64
TOKENS_PER_TILE = 16
CONTEXT = 2048


def save_tiny_model(real_metadata, folder, dtype=torch.float32, tied=False, **save_options):
    """The tokenizer and the template are the real model's."""
    config = SmolVLMConfig(
        text_config={
            "model_type": "llama",
            "vocab_size": 49280,
            "hidden_size": 48,
            "intermediate_size": 100,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 20,
            "max_position_embeddings": CONTEXT,
            "rope_theta": 500.0,
            "pad_token_id": 2,
        },
        vision_config={
            "hidden_size": 40,
            "intermediate_size": 72,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "image_size": TILE,
            "patch_size": 8,
        },
        scale_factor=2,
        image_token_id=49190,
        pad_token_id=2,
        tie_word_embeddings=tied,
    )
    torch.manual_seed(0)
    model = SmolVLMForConditionalGeneration(config)
    # The default initialization would hide mistakes: its weights are tiny, and its biases zero.
    for name, tensor in model.named_parameters():
        if tensor.dim() > 1:
            tensor.data.normal_(0, 1.5 / tensor[0].numel() ** 0.5)
        else:
            tensor.data.normal_(1 if name.endswith("weight") else 0, 0.2)
    model.generation_config.eos_token_id = 49279
    model.to(dtype).save_pretrained(folder, **save_options)

    processor = AutoProcessor.from_pretrained(real_metadata)
    processor.image_seq_len = TOKENS_PER_TILE
    for part in (processor.image_processor, processor.video_processor):
        part.size = {"longest_edge": 3 * TILE}
        part.max_image_size = {"longest_edge": TILE}
        part.image_mean, part.image_std = [0.4, 0.5, 0.6], [0.3, 0.2, 0.25]
    processor.save_pretrained(folder)
    return folder
