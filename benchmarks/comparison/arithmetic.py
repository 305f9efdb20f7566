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
    """Of SmolVLM2 or Qwen2.5-VL."""

    def __init__(self, model: Path) -> None:
        import transformers  # Slow, and not needed to print saved results.

        library: Any = transformers
        config = library.AutoConfig.from_pretrained(model)
        text, tower = config.text_config, config.vision_config

        width = text.hidden_size
        key_width = width * text.num_key_value_heads // text.num_attention_heads
        layer = width * (2 * width + 2 * key_width + 3 * text.intermediate_size)
        self.layer_weights: int = text.num_hidden_layers * layer
        self.output_weights: int = width * text.vocab_size
        self.attended_width: int = text.num_hidden_layers * width

        self.tower_width: int = tower.hidden_size
        if config.model_type == "smolvlm":
            self.frames_a_slice, self.patches_a_row = 1, config.scale_factor**2
            depth, mlp_matrices = tower.num_hidden_layers, 2
            self.windows: list[int | None] = [None] * depth  # Patches, in each layer.
            merged = self.patches_a_row * self.tower_width
            self.merger_weights: int = merged * width
        else:
            self.frames_a_slice = tower.temporal_patch_size
            self.patches_a_row = tower.spatial_merge_size**2
            depth, mlp_matrices = tower.depth, 3
            window = (tower.window_size // tower.patch_size) ** 2
            self.windows = [
                None if i in tower.fullatt_block_indexes else window for i in range(depth)
            ]
            merged = self.patches_a_row * self.tower_width
            self.merger_weights = merged * (merged + width)
        layer = 4 * self.tower_width + mlp_matrices * tower.intermediate_size
        embedding = 3 * self.frames_a_slice * tower.patch_size**2
        self.patch_weights: int = self.tower_width * (embedding + depth * layer)

    def encoder(self, frames: int, patches: int) -> Work:
        in_a_slice = patches * self.frames_a_slice // frames
        keys = sum(min(window or in_a_slice, in_a_slice) for window in self.windows)
        weights = self.patch_weights + self.merger_weights / self.patches_a_row
        return Work(2 * patches * weights, 4 * patches * keys * self.tower_width)

    def prefill(self, tokens: int) -> Work:
        pairs = tokens * (tokens + 1) / 2
        return Work(
            2 * (tokens * self.layer_weights + self.output_weights), 4 * pairs * self.attended_width
        )

    def step_bytes(self, plan: Any, context: float) -> float:
        """What one step reads: the decoder's share of the weights, and every key and value."""
        decoder = self.layer_weights + self.output_weights
        share = decoder / (decoder + self.patch_weights + self.merger_weights)
        token_bytes = plan["parts"]["kv_cache"]["bytes"] / plan["kv_tokens"]
        embedding_bytes = 2 * self.output_weights  # In bfloat16. A step reads only one row.
        packed_bytes = plan["parts"]["weights"]["bytes"] - embedding_bytes
        return float(share * packed_bytes + context * token_bytes)
