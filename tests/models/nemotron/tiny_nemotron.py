"""A tiny random Nemotron Nano V2 VL, composed of transformers' RADIO and Nemotron-H."""

import json
from fractions import Fraction

import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from torch.nn.functional import interpolate, relu

from tests.models.tile_oracle import Oracle, randomize
from tests.prune.reuse.rule import VisionEncoder
from tests.support.qwen_metadata import make_tokenizer

TILE, PATCH, WIDTH, CLASS_TOKENS = 64, 8, 48, 8
NORMALIZATION = {"norm_mean": [0.48, 0.46, 0.41], "norm_std": [0.27, 0.26, 0.28]}
VISION = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = {
    "vocab_size": 320,
    "hidden_size": WIDTH,
    "intermediate_size": 72,
    "hybrid_override_pattern": "M-M*-M*",
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "mamba_num_heads": 12,
    "mamba_head_dim": 6,
    "n_groups": 2,
    "ssm_state_size": 10,
    "max_position_embeddings": 4096,
}
# As the published one does, it puts a turn's images first, then its videos, and then its text.
CHAT_TEMPLATE = """
{%- for turn in messages -%}
  {%- set seen = namespace(images=[], videos=0, text='') -%}
  {%- for part in turn.content -%}
    {%- if part.type == 'image' -%}
      {%- set seen.images = seen.images + ['<image ' + loop.index|string + '><image>'] -%}
    {%- elif part.type == 'video' -%}
      {%- set seen.videos = seen.videos + 1 -%}
    {%- else -%}
      {%- set seen.text = seen.text + part.text.replace('/think', '').lstrip('\\n') -%}
    {%- endif -%}
  {%- endfor -%}
  {{- '<|im_start|>' + turn.role + '\\n' + ' '.join(seen.images) + '<video>\\n' * seen.videos -}}
  {{- seen.text.strip() + '\\n' -}}
{%- endfor -%}
{{- '<|im_start|>Assistant\\n' -}}
"""


class Parts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        # Registers pad the five class tokens to eight. The position table is 19 wide, which is no
        # multiple of the grid, so that it has to be interpolated.
        shape = {"patch_size": PATCH, "max_img_size": 19 * PATCH, **VISION, **NORMALIZATION}
        self.radio = transformers.RadioModel(
            transformers.RadioConfig(**shape, num_cls_tokens=5, num_registers=CLASS_TOKENS - 5)
        )
        self.radio.embeddings._interpolate_position_embedding = self.resized_positions
        block = 4 * VISION["hidden_size"]
        self.norm = torch.nn.RMSNorm(block, eps=1e-5)
        self.widening = torch.nn.Linear(block, 80, bias=False)
        self.narrowing = torch.nn.Linear(80, WIDTH, bias=False)
        # In prefill, transformers clamps dt to time_step_min, which is only meant for initializing.
        self.decoder = transformers.NemotronHForCausalLM(
            transformers.NemotronHConfig(**TEXT, time_step_min=1e-30, chunk_size=32)
        )
        randomize(self)
        for name, parameter in self.named_parameters():
            if name.endswith("lambda1"):  # This RADIO has no layer scales.
                parameter.data.fill_(1)
            if name.endswith("position_embedding"):
                parameter.data.normal_()
            if name.endswith("dt_bias"):  # Heads range from short to very long memory.
                parameter.data.uniform_(-6, 1)

    def resized_positions(self, grid, _):
        """C-RADIOv2's own code aligns the corners, but transformers follows later models."""
        table = self.radio.embeddings.position_embedding.unflatten(1, (19, 19)).permute(0, 3, 1, 2)
        return interpolate(table, grid, mode="bilinear", align_corners=True).flatten(2).mT

    def as_published(self):
        radio, decoder = self.radio.state_dict(), self.decoder.state_dict()
        vision = {
            "summary_idxs": radio["summary_idxs"],
            "input_conditioner.norm_mean": radio["input_conditioner.norm_mean"],
            "input_conditioner.norm_std": radio["input_conditioner.norm_std"],
            "model.patch_generator.embedder.weight": radio["embeddings.patch_projection.weight"],
            "model.patch_generator.pos_embed": radio["embeddings.position_embedding"],
            "model.patch_generator.cls_token.token": radio["embeddings.cls_register_token"],
        }
        sources = {name: [name] for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2")}
        sources["attn.proj"] = ["attention.o_proj"]
        sources["attn.qkv"] = [f"attention.{letter}_proj" for letter in "qkv"]
        for i in range(VISION["num_hidden_layers"]):
            for kind in ("weight", "bias"):
                for name, parts in sources.items():
                    tensors = [radio[f"encoder.layer.{i}.{part}.{kind}"] for part in parts]
                    vision[f"model.blocks.{i}.{name}.{kind}"] = torch.cat(tensors)
        projector = {0: self.norm, 1: self.widening, 3: self.narrowing}
        return {
            **{f"vision_model.radio_model.{name}": value for name, value in vision.items()},
            **{f"mlp1.{index}.weight": layer.weight.data for index, layer in projector.items()},
            **{f"language_model.{k.replace('model.', 'backbone.')}": v for k, v in decoder.items()},
        }


def save_tiny_nemotron(folder):
    recipe = {"cls_token_per_teacher": True, "register_multiple": 4, "cpe_max_size": 19 * PATCH}
    recipe["teachers"] = [{"name": name} for name in "abcdea"]
    config = {
        "model_type": "NemotronH_Nano_VL_V2",
        "force_image_size": TILE,
        "patch_size": PATCH,
        "downsample_ratio": 0.5,
        "projector_hidden_size": 80,
        **NORMALIZATION,
        "vision_config": {**VISION, "args": recipe},
        "llm_config": {**TEXT, "time_step_limit": [0.0, float("inf")]},
    }
    tokenizer = make_tokenizer(first_special_id=280)
    tokenizer.add_tokens(["<image>", "<img>", "</img>"], special_tokens=True)
    tokenizer.chat_template = CHAT_TEMPLATE
    tokenizer.save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(Parts().as_published(), folder / "model.safetensors")
    return folder


class NemotronOracle(Oracle):
    def __init__(self, folder):
        super().__init__(folder)
        self.parts = Parts()
        self.tokenizer = transformers.Qwen2Tokenizer.from_pretrained(folder)
        self.media_token = self.tokenizer.convert_tokens_to_ids("<image>")
        self.embed = self.parts.decoder.get_input_embeddings()

    def encode(self, tile):
        patches = self.parts.radio(tile.permute(2, 0, 1)[None] / 255).features
        across = TILE // PATCH // 2
        blocks = patches.reshape(across, 2, across, 2, -1).transpose(1, 2).reshape(across**2, -1)
        return self.parts.narrowing(relu(self.parts.widening(self.parts.norm(blocks))) ** 2)

    def tiles_of(self, picture, max_num_tiles=12):
        aspect, area = Fraction(*picture.size), picture.width * picture.height
        counts = range(1, max_num_tiles + 1)
        grids = [(x, y) for x in counts for y in counts if x * y in counts]
        gap = min(abs(aspect - Fraction(*grid)) for grid in grids)
        first, *others = (grid for grid in grids if abs(aspect - Fraction(*grid)) == gap)
        columns, rows = [first, *((x, y) for x, y in others if 2 * area > x * y * TILE**2)][-1]

        pixels = torch.tensor(np.asarray(picture)).permute(2, 0, 1)[None].float()

        def cut(rows, columns):
            whole = interpolate(
                pixels, (rows * TILE, columns * TILE), mode="bicubic", antialias=True
            )
            return whole[0].unfold(1, TILE, TILE).unfold(2, TILE, TILE).flatten(1, 2)

        tiles = [cut(rows, columns), *([cut(1, 1)] if rows * columns > 1 else [])]
        return torch.cat(tiles, dim=1).permute(1, 2, 3, 0).clamp(0, 255)

    def in_prompt_order(self, items):
        return sorted(items, key=lambda item: bool(item.times))

    def token_ids(self, items, question, **_):
        parts = [{"type": "video" if item.times else "image"} for item in items]
        turn = {"role": "user", "content": [*parts, {"type": "text", "text": question}]}
        text = self.tokenizer.apply_chat_template([turn], tokenize=False)
        for item in items:
            tiles, tokens, _ = item.features.shape
            frames = (
                f"Frame {number} sampled at {time:.2f} seconds: <img>{'@' * tokens}</img>"
                for number, time in enumerate(item.times, 1)
            )
            if item.times:
                text = text.replace("<video>", "\n".join(frames), 1)
            else:
                text = text.replace("<image>", f"<img>{'@' * tiles * tokens}</img>", 1)
        return self.tokenizer.encode(text.replace("@", "<image>"))

    def logits(self, embeddings, _):
        return self.parts.decoder(inputs_embeds=embeddings[None], use_cache=False).logits[0]

    def vision_encoder(self, patches):
        layers = self.parts.radio.encoder.layer
        projections = [m for each in layers for m in (each.attention.k_proj, each.attention.v_proj)]
        return VisionEncoder(
            projections, [layers[-1]], torch.arange(patches), class_tokens=CLASS_TOKENS
        )
