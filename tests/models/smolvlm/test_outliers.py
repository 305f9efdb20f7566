"""Large published models have channels a thousand times the rest. int8 has to bear them."""

import pytest
import torch

from tests.models.smolvlm.asking import QUESTION
from tests.support.command import run_json
from tests.support.oracle import Oracle

FACTOR = 1000
CHANNELS = [3, 17]
TARGET = 0.01


def amplify(source, readers, channels=CHANNELS, read_as=None):
    """Makes some outputs of `source` larger, and the weights that read them as much smaller."""
    for tensor in source.parameters():
        tensor[channels] *= FACTOR
    for reader in readers:
        reader.weight[:, read_as or channels] /= FACTOR


def encoder_and_decoder(model):
    return model.model.vision_model.encoder.layers, model.model.text_model.layers


def after_norms(model):
    encoder, decoder = encoder_and_decoder(model)
    for layer in [*encoder, *decoder]:
        first, second = (part for name, part in layer.named_children() if "norm" in name)
        attention, mlp = layer.self_attn, layer.mlp
        amplify(first, [attention.q_proj, attention.k_proj, attention.v_proj])
        amplify(second, [mlp.fc1] if layer in encoder else [mlp.gate_proj, mlp.up_proj])
    amplify(model.model.text_model.norm, [model.lm_head])


def within_layers(model):
    encoder, decoder = encoder_and_decoder(model)
    for attention in (layer.self_attn for layer in encoder):
        amplify(attention.v_proj, [attention.out_proj])
        amplify(attention.k_proj, [])
        for tensor in attention.q_proj.parameters():
            tensor[CHANNELS] /= FACTOR
    for layer in decoder:
        amplify(layer.mlp.up_proj, [layer.mlp.down_proj])
        # Two query heads of 20 read each head of values.
        amplify(layer.self_attn.v_proj, [layer.self_attn.o_proj], [3], read_as=[3, 23])


def in_the_stream(model):
    """Nothing makes up for these, so the model is another one."""
    model.model.vision_model.embeddings.position_embedding.weight[::7, CHANNELS] = FACTOR
    model.model.text_model.embed_tokens.weight[::3, CHANNELS] *= FACTOR
    model.model.text_model.layers[0].mlp.up_proj.weight[CHANNELS] *= FACTOR


def mean_divergence(oracle, inputs, completion):
    steps = completion["choices"][0]["logprobs"]["content"]
    answer = torch.tensor([[oracle.token_id(step) for step in steps[:-1]]])
    inputs = {**inputs, "input_ids": torch.cat([inputs["input_ids"], answer], dim=1)}
    del inputs["attention_mask"]
    with torch.inference_mode():
        truth = oracle.model(**inputs, logits_to_keep=len(steps)).logits[0].log_softmax(-1)
    rounded = torch.full_like(truth, -torch.inf)
    for row, top in zip(rounded, (step["top_logprobs"] for step in steps), strict=True):
        row[list(map(oracle.token_id, top))] = torch.tensor([entry["logprob"] for entry in top])
    return float((truth.exp() * (truth - rounded)).sum(-1).mean())


@pytest.mark.parametrize("plant", [after_norms, within_layers, in_the_stream])
def test_int8_stays_close(tiny_model, photo, plant, tmp_path):
    oracle = Oracle(tiny_model)
    with torch.no_grad():
        plant(oracle.model)
    oracle.model.save_pretrained(tmp_path)
    oracle.processor.save_pretrained(tmp_path)

    flags = ("--max-tokens", 4, "--top-logprobs", oracle.model.lm_head.out_features)
    completion = run_json("ask", photo, QUESTION, "--model", tmp_path, *flags)
    divergence = mean_divergence(oracle, oracle.prepare([photo], QUESTION), completion)
    print(f"mean KL: {divergence:.4f}")
    assert 0 < divergence < TARGET
