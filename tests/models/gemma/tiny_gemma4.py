"""Tiny random models of both kinds of Gemma 4, and transformers' own model as their oracle."""

import torch
import transformers

from tests.models.tile_oracle import Oracle, randomize
from tests.prune.reuse.rule import VisionEncoder
from tests.support.gemma_metadata import make_tokenizer

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}<|turn>{{ turn.role }}{{ '\\n' }}"
    "{% for part in turn.content %}"
    "{% if part.type == 'text' %}{{ part.text | trim }}{% else %}<|{{ part.type }}|>{% endif %}"
    "{% endfor %}<turn|>{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|turn>model{{ '\\n' }}{% endif %}"
)
NAMED_TOKENS = {
    **{"boi_token": "<|image>", "eoi_token": "<image|>", "image_token": "<|image|>"},
    **{"boa_token": "<|audio>", "eoa_token": "<audio|>", "audio_token": "<|audio|>"},
}
OTHER_TOKENS = ["<|turn>", "<turn|>", "<|video|>", "<|channel>", "<channel|>"]
PATCH = 4

# Each kind's decoder and vision encoder: that of E2B and E4B, and that of 26B-A4B and 31B.
KINDS = {
    "gemma4_small": (
        {"hidden_size_per_layer_input": 8, "num_kv_shared_layers": 3, "use_double_wide_mlp": True},
        {"use_clipped_linears": True},
    ),
    "gemma4_large": (
        {
            **{"hidden_size_per_layer_input": 0, "use_bidirectional_attention": "vision"},
            **{"attention_k_eq_v": True, "num_global_key_value_heads": 1, "enable_moe_block": True},
            **{"num_experts": 5, "top_k_experts": 2, "moe_intermediate_size": 40},
        },
        {"standardize": True},
    ),
}


def draw_buffers(model):
    for name, buffer in model.named_buffers():
        if name.endswith(("_min", "_max")):
            buffer.uniform_(1, 2).mul_(-1 if name.endswith("_min") else 1)
        elif name.endswith(("layer_scalar", "std_scale", "std_bias")):
            buffer.uniform_(0.5, 1.5)
    for name, parameter in model.named_parameters():
        if ".router." in name and name.endswith("scale"):
            parameter.data.uniform_(1, 3)
        elif name.endswith(("q_norm.weight", "k_norm.weight")):
            parameter.data.mul_(0.6)  # Nothing else keeps the scores from being sharp.
        elif name.endswith("position_embedding_table"):
            parameter.data.normal_(std=0.3)


def save_tiny_gemma4(folder, kind="gemma4_small"):
    """The sliding window is shorter than a picture, so both it and the mask matter."""
    tokenizer = make_tokenizer(NAMED_TOKENS, OTHER_TOKENS)
    text = {
        **{"vocab_size": len(tokenizer), "vocab_size_per_layer_input": len(tokenizer)},
        **{"hidden_size": 48, "intermediate_size": 72, "num_hidden_layers": 6},
        **{"num_attention_heads": 4, "num_key_value_heads": 2},
        **{"head_dim": 16, "global_head_dim": 32, "sliding_window": 37},
        **{"max_position_embeddings": 4096, "final_logit_softcapping": 3.0},
        "layer_types": [f"{'full' if i in {1, 5} else 'sliding'}_attention" for i in range(6)],
    }
    vision = {"hidden_size": 24, "intermediate_size": 40, "num_hidden_layers": 2, "head_dim": 16}
    vision |= {"num_attention_heads": 2, "num_key_value_heads": 2, "patch_size": PATCH}
    config = transformers.Gemma4Config(
        text_config=text | KINDS[kind][0],
        vision_config=vision | KINDS[kind][1] | {"position_embedding_size": 3360},
        video_token_id=tokenizer.vocab["<|video|>"],
        **{f"{name}_id": tokenizer.vocab[token] for name, token in NAMED_TOKENS.items()},
    )
    model = randomize(transformers.Gemma4ForConditionalGeneration(config))
    draw_buffers(model)
    model.save_pretrained(folder)
    transformers.Gemma4Processor(
        feature_extractor=transformers.Gemma4AudioFeatureExtractor(),
        image_processor=transformers.Gemma4ImageProcessor(patch_size=PATCH, max_soft_tokens=140),
        video_processor=transformers.Gemma4VideoProcessor(patch_size=PATCH, num_frames=4),
        tokenizer=tokenizer,
        chat_template=CHAT_TEMPLATE,
    ).save_pretrained(folder)
    return folder


class Gemma4Oracle(Oracle):
    def __init__(self, folder):
        super().__init__(folder)
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32
        )
        self.media_token = self.model.config.image_token_id

    def embed(self, ids):
        self._ids = ids  # The per-layer embeddings need them too.
        return self.model.get_input_embeddings()(ids)

    def encode(self, tile):
        inputs = self.processor.image_processor(tile.numpy(), do_resize=False, return_tensors="pt")
        patches = tile.shape[:2].numel() // PATCH**2
        pixels, positions = (inputs[k][:, :patches] for k in ("pixel_values", "image_position_ids"))
        return self.model.model.get_image_features(pixels, positions).pooler_output[0]

    def process(self, files, question):
        """transformers' own reading of the files."""
        parts = [
            {"type": "video" if f.suffix == ".mp4" else "image", "path": str(f)} for f in files
        ]
        turn = {"role": "user", "content": [*parts, {"type": "text", "text": question}]}
        return self.processor.apply_chat_template(
            [turn], add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )

    def token_ids(self, items, question):
        ids = self.process([item.file for item in items], question)["input_ids"][0]
        return ids.where(ids != self.model.config.video_token_id, self.media_token).tolist()

    def logits(self, embeddings, is_media):
        decoder = self.model.model.language_model
        inputs = {"inputs_embeds": embeddings[None], "mm_token_type_ids": is_media[None].long()}
        if decoder.hidden_size_per_layer_input:
            ids = self._ids.masked_fill(is_media, decoder.config.pad_token_id)
            inputs["per_layer_inputs"] = decoder.get_per_layer_inputs(ids[None], None)
        return self.model(**inputs).logits[0]

    def vision_encoder(self, patches):
        layers = self.model.model.vision_tower.encoder.layers
        attentions = [layer.self_attn for layer in layers]
        projections = [module for each in attentions for module in (each.k_proj, each.v_proj)]
        return VisionEncoder(projections, [layers[-1]], torch.arange(patches))
