"""The work that a model's shapes call for. A multiply-add is two operations.

Only matrix products count, and only the half of causal attention that is not masked.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Work:
    products: float
    attention: float

    @property
    def total(self) -> float:
        return self.products + self.attention


class Shapes:
    """The weight counts and widths of SmolVLM2 or Qwen2.5-VL, read from its config."""

    def __init__(self, model: Path) -> None:
        import transformers  # The import is slow, and printing saved results does not need it.

        library: Any = transformers
        config = library.AutoConfig.from_pretrained(model)
        text, vision = config.text_config, config.vision_config

        width = text.hidden_size
        key_width = width * text.num_key_value_heads // text.num_attention_heads
        layer = width * (2 * width + 2 * key_width + 3 * text.intermediate_size)
        self.layer_weights: int = text.num_hidden_layers * layer
        self.output_weights: int = width * text.vocab_size
        self.attended_width: int = (text.num_hidden_layers - 1) * width
        self.skipped_weights: int = width * (width + 3 * text.intermediate_size)

        self.vision_width: int = vision.hidden_size
        if config.model_type == "smolvlm":
            self.frames_per_slice, self.patches_per_token = 1, config.scale_factor**2
            depth, mlp_matrices = vision.num_hidden_layers, 2
            self.windows: list[int | None] = [None] * depth  # Each layer's attention window.
            merged = self.patches_per_token * self.vision_width
            self.merger_weights: int = merged * width
        else:
            self.frames_per_slice = vision.temporal_patch_size
            self.patches_per_token = vision.spatial_merge_size**2
            depth, mlp_matrices = vision.depth, 3
            window = (vision.window_size // vision.patch_size) ** 2
            self.windows = [
                None if i in vision.fullatt_block_indexes else window for i in range(depth)
            ]
            merged = self.patches_per_token * self.vision_width
            self.merger_weights = merged * (merged + width)
        layer = 4 * self.vision_width + mlp_matrices * vision.intermediate_size
        embedding = 3 * self.frames_per_slice * vision.patch_size**2
        self.patch_weights: int = self.vision_width * (embedding + depth * layer)

    def encoder(self, frames: int, patches: int) -> Work:
        slice_patches = patches * self.frames_per_slice // frames
        keys = sum(min(window or slice_patches, slice_patches) for window in self.windows)
        weights = self.patch_weights + self.merger_weights / self.patches_per_token
        return Work(2 * patches * weights, 4 * patches * keys * self.vision_width)

    def prefill(self, tokens: int) -> Work:
        """Of the last layer, all but one token need only their keys and values."""
        pairs = tokens * (tokens + 1) / 2
        weights = tokens * self.layer_weights - (tokens - 1) * self.skipped_weights
        return Work(2 * (weights + self.output_weights), 4 * pairs * self.attended_width)

    def step_bytes(self, plan: Any, context: float) -> float:
        """The bytes that one step of generation reads: the decoder's weights and the KV cache."""
        decoder = self.layer_weights + self.output_weights
        share = decoder / (decoder + self.patch_weights + self.merger_weights)
        token_bytes = plan["parts"]["kv_cache"]["bytes"] / plan["kv_tokens"]
        embedding_bytes = 2 * self.output_weights  # The bfloat16 table, which a step barely reads.
        packed_bytes = plan["parts"]["weights"]["bytes"] - embedding_bytes
        return float(share * packed_bytes + context * token_bytes)
