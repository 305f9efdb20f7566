"""Rewrites a checkpoint that transformers 5 saved into the older layout of Qwen's own releases."""

import json

from tests.support.checkpoint_files import edit_json

PREPROCESSOR_KEYS = ["patch_size", "temporal_patch_size", "merge_size", "image_mean", "image_std"]


def take_json(file):
    content = json.loads(file.read_text())
    file.unlink()
    return content


def rewrite_config(config):
    text, vision = config["text_config"], config["vision_config"]
    rope = text.pop("rope_parameters")
    text["rope_theta"] = rope.pop("rope_theta")
    text.pop("layer_types", None)
    del vision["rope_parameters"]
    dtype = config.pop("dtype")
    if config["model_type"] == "qwen3_vl":
        text.update(rope_scaling=rope, dtype=dtype)
        vision["model_type"] = "qwen3_vl"
        return

    del config["text_config"], text["model_type"], vision["model_type"]
    text.pop("dtype", None)
    vision["in_chans"] = vision.pop("in_channels")
    config.update(
        text,
        rope_scaling={"type": "mrope", "mrope_section": rope["mrope_section"]},
        torch_dtype=dtype,
        use_sliding_window=False,
        sliding_window=8,  # Short enough to change every answer, if it were obeyed.
    )


def rewrite_preprocessors(folder, family):
    processor = take_json(folder / "processor_config.json")

    def write(name, kind):
        saved = processor[kind]
        settings = {key: saved[key] for key in [*PREPROCESSOR_KEYS, f"{kind}_type"]}
        settings["processor_class"] = processor["processor_class"]
        if family == "qwen3_vl":
            settings["size"] = saved["size"]
        else:
            settings["min_pixels"] = saved["size"]["shortest_edge"]
            settings["max_pixels"] = saved["size"]["longest_edge"]
        (folder / name).write_text(json.dumps(settings))

    write("preprocessor_config.json", "image_processor")
    if family == "qwen3_vl":
        write("video_preprocessor_config.json", "video_processor")


def rewrite_tokenizer(folder):
    tokenizer = take_json(folder / "tokenizer.json")
    tokenizer["model"]["merges"] = [" ".join(pair) for pair in tokenizer["model"]["merges"]]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    settings = take_json(folder / "tokenizer_config.json")
    settings["additional_special_tokens"] = settings.pop("extra_special_tokens")
    settings["added_tokens_decoder"] = {
        token.pop("id"): token for token in tokenizer["added_tokens"]
    }
    # Some releases keep a template here that knows no media. It must lose to chat_template.json.
    settings["chat_template"] = "{{ 'Text only' }}"
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def rewrite_template(folder):
    source = folder / "chat_template.jinja"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": source.read_text()}))
    source.unlink()


def rewrite_as_published(folder, family):
    edit_json(folder / "config.json", rewrite_config)
    rewrite_preprocessors(folder, family)
    rewrite_tokenizer(folder)
    rewrite_template(folder)
    return folder
