"""A setting that changes transformers' answer is obeyed, or refused by name."""

import pytest

from tests.models.qwen.asking import EXACT, ask, assert_agrees
from tests.models.qwen.oracle import QwenOracle
from tests.models.qwen.published_layout import rewrite_as_published
from tests.support.checkpoint_files import edit_json
from tests.support.command import refusal

# With so short a context, some pairs keep their frequency, some are scaled, and some are between.
YARN = {"factor": 4.0, "original_max_position_embeddings": 300}


def edit_rope(model, **settings):
    edit_json(
        model / "config.json",
        lambda config: config["text_config"]["rope_parameters"].update(settings),
    )


@pytest.fixture
def assert_obeyed(oracle, clip, photo):
    def check(model):
        completion = ask(model, [clip, photo])
        changed = QwenOracle(model)
        assert_agrees(changed, changed.prompt([clip, photo]), completion)
        assert oracle.gap(oracle.prompt([clip, photo]), completion) > 10 * EXACT

    return check


def test_yarn_as_the_model_cards_advise(model_copy, family, assert_obeyed):
    def add_yarn(config):
        key = "rope_type" if family == "qwen3_vl" else "type"
        config.get("text_config", config)["rope_scaling"].update(YARN, **{key: "yarn"})

    edit_json(rewrite_as_published(model_copy, family) / "config.json", add_yarn)
    assert_obeyed(model_copy)


@pytest.mark.parametrize("family", ["qwen3_vl"])
@pytest.mark.parametrize(
    "settings",
    [
        {**YARN, "beta_fast": 16.0, "beta_slow": 4.0, "truncate": False, "attention_factor": 0.8},
        {**YARN, "mscale": 2.0, "mscale_all_dim": 0.5},
        {"rope_type": "linear", "factor": 3.0},
    ],
)
def test_options_of_rope_scaling(model_copy, settings, assert_obeyed):
    edit_rope(model_copy, **{"rope_type": "yarn", **settings})
    assert_obeyed(model_copy)


@pytest.mark.parametrize("family", ["qwen2_5_vl"])
def test_rope_scaling_beside_rope_parameters(model_copy, assert_obeyed):
    def add_yarn(config):
        text = config["text_config"]
        text["rope_scaling"] = {**text["rope_parameters"], **YARN, "rope_type": "yarn"}

    edit_json(model_copy / "config.json", add_yarn)
    assert_obeyed(model_copy)


@pytest.mark.parametrize("family", ["qwen2_5_vl"])
@pytest.mark.parametrize(("original", "context"), [(8192, 32768), (300, 8192)])
def test_yarn_lengthens_the_context(model_copy, original, context):
    edit_rope(model_copy, rope_type="yarn", factor=4.0, original_max_position_embeddings=original)
    line = refusal("ask", "Hi", "--model", model_copy, "--max-model-len", 10**6)
    assert f"own {context}," in line


@pytest.mark.parametrize("family", ["qwen2_5_vl"])
@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("text_config.rope_parameters.rope_type", "dynamic"),
        ("text_config.rope_parameters.type", "yarn"),
        ("text_config.rope_parameters.partial_rotary_factor", 0.5),
        ("text_config.rope_scaling", {"type": "yarn", **YARN}),
        ("text_config.layer_types", ["full_attention", "sliding_attention"]),
        ("vision_config.rope_parameters.rope_type", "yarn"),
        ("image_processor.merge_size", 4),
        ("video_processor.patch_size", 16),
        ("video_processor.num_frames", 8),
        ("video_processor.cap_pixels_per_frame", True),
    ],
)
def test_a_setting_is_refused_by_name(model_copy, path, value):
    def change(config):
        *sections, key = path.split(".")
        for section in sections:
            config = config[section]
        config[key] = value

    file = "processor_config.json" if "_processor" in path else "config.json"
    edit_json(model_copy / file, change)
    assert path in refusal("ask", "Hi", "--model", model_copy)
