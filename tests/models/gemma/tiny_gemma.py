"""A tiny random Gemma 3, and transformers' own model as its oracle."""

import torch
import transformers
from PIL import Image

from tests.models.tile_oracle import Oracle, randomize
from tests.prune.reuse.rule import VisionEncoder
from tests.support.gemma_metadata import save_gemma


def save_tiny_gemma(folder, tokens=16, window=11):
    """The sliding window is shorter than an image, so it and the bidirectional mask both matter."""
    text = {
        "hidden_size": 48,
        "intermediate_size": 72,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "query_pre_attn_scalar": 7,
        "sliding_window": window,
        "sliding_window_pattern": 2,
        "max_position_embeddings": 4096,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        "rope_theta": 500.0,
        "rope_local_base_freq": 40.0,
    }
    vision = {"image_size": 64, "patch_size": 32 // int(tokens**0.5), "num_hidden_layers": 2}
    vision |= {"hidden_size": 24, "intermediate_size": 40, "num_attention_heads": 2}
    vision |= {"layer_norm_eps": 0.05}
    model = transformers.Gemma3ForConditionalGeneration(save_gemma(folder, text, vision, tokens))
    randomize(model, centre_of_norms=0.2).save_pretrained(folder)
    return folder


class GemmaOracle(Oracle):
    def __init__(self, folder):
        super().__init__(folder)
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32
        )
        self.media_token = self.model.config.image_token_id
        self.embed = self.model.get_input_embeddings()

    def encode(self, tile):
        pixels = self.processor.image_processor(tile.numpy(), return_tensors="pt")["pixel_values"]
        return self.model.get_image_features(pixels).pooler_output[0]

    def tiles_of(self, picture, **options):
        plain = {"do_rescale": False, "do_normalize": False, "return_tensors": "pt"}
        pixels = self.processor(images=picture, text="<start_of_image>", **plain, **options)
        return pixels["pixel_values"].permute(0, 2, 3, 1)

    def token_ids(self, items, question, **options):
        parts, pictures = [], []
        for item in items:
            for time, tile in zip(item.times, item.tiles, strict=bool(item.times)):
                parts += [{"type": "text", "text": f"Frame at {time:.2f} seconds:"}]
                parts += [{"type": "image"}]
                pictures.append(Image.fromarray(tile.numpy()))
            if not item.times:
                parts.append({"type": "image"})
                pictures.append(Image.open(item.file))
        turn = {"role": "user", "content": [*parts, {"type": "text", "text": question}]}
        text = self.processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = self.processor(
            images=pictures or None, text=text, add_special_tokens=False, **options
        )
        return inputs["input_ids"][0]

    def logits(self, embeddings, is_media):
        return self.model(
            inputs_embeds=embeddings[None], token_type_ids=is_media[None].long()
        ).logits[0]

    def vision_encoder(self, patches):
        vision = self.model.model.vision_tower
        attentions = [layer.self_attn for layer in vision.encoder.layers]
        projections = [module for each in attentions for module in (each.k_proj, each.v_proj)]
        return VisionEncoder(projections, [vision.post_layernorm], torch.arange(patches))
