"""`stillframe plan` says what the server will use, and what it will take."""

import json
import math
import re

import pytest
from PIL import Image

from tests.engine.traffic import COMMON_FLAGS, TOKEN_AREA, kv_flag, media, plan, refusal, serve
from tests.models.qwen.asking import processor_flag
from tests.models.qwen.tiny_qwen import FAMILIES
from tests.support.command import refusal as refusal_to_start
from tests.support.command import run
from tests.support.qwen_metadata import save_qwen2_5_vl
from tests.support.server import question

MIB = 2**20
PARTS = {"weights", "kv_cache", "encoder_workspace", "encoder_cache", "media"}
FIXED_PARTS = ("program", "weights", "decoder_workspace")


def limit_flag(**limits):
    return "--limit-mm-per-prompt", json.dumps(limits)


def sizes(table):
    return {name: part["bytes"] for name, part in table["parts"].items()}


def fixed_bytes(model):
    parts = sizes(plan(model))
    return sum(parts[name] for name in FIXED_PARTS)


def tight(model, spare):
    return "--max-memory", fixed_bytes(model) + spare


@pytest.fixture(scope="module")
def weightless(tmp_path_factory):
    """Published pixel limits, and layers few enough for any machine to leave the plan uncut."""
    model = save_qwen2_5_vl(tmp_path_factory.mktemp("weightless"))
    config = json.loads((model / "config.json").read_text())
    text, vision = config["text_config"], config["vision_config"]
    text.update(num_hidden_layers=1, layer_types=text["layer_types"][:1], hidden_size=512)
    text.update(num_attention_heads=4, max_position_embeddings=4096)
    vision.update(depth=1, fullatt_block_indexes=[0], out_hidden_size=512)
    (model / "config.json").write_text(json.dumps(config))
    return model


@pytest.fixture(scope="module")
def usual(weightless):
    return plan(weightless)


@pytest.mark.quick
def test_the_parts_are_explained_and_add_up_without_weights(weightless, usual):
    assert not list(weightless.glob("*.safetensors"))
    assert set(usual["parts"]) >= PARTS
    assert sum(sizes(usual).values()) == usual["total_bytes"] <= usual["limit"]["bytes"]
    assert sizes(usual)["patch_cache"] == 0
    for part in plan(weightless, "--video-reuse")["parts"].values():
        assert part["bytes"] > 0
        assert " x " in part["arithmetic"]
        assert part["flags"].startswith("--")
    # Keys and values, of one layer with two heads of 128 floats.
    assert sizes(usual)["kv_cache"] == usual["kv_tokens"] * 2 * 2 * 128 * 4


@pytest.mark.parametrize("spare", [MIB, 100 * MIB, 1000 * MIB])
def test_max_memory_sets_the_total(weightless, usual, spare):
    limit = sum(sizes(usual)[name] for name in FIXED_PARTS) + spare
    table = plan(weightless, "--max-memory", limit)
    assert table["limit"]["bytes"] == limit
    assert limit - MIB < table["total_bytes"] == sum(sizes(table).values()) <= limit


def test_weights_that_do_not_fit_are_refused(weightless):
    assert "--max-memory" in refusal_to_start("plan", weightless, "--max-memory", "100MiB")


@pytest.mark.parametrize(
    ("flags", "parts"),
    [
        (processor_flag(max_pixels=64 * TOKEN_AREA), ["encoder_workspace"]),
        (("--max-model-len", 1024), ["kv_cache", "encoder_workspace", "media"]),
        (limit_flag(image=0, video=0), ["encoder_workspace", "media", "encoder_cache"]),
        (limit_flag(image=0), ["media"]),
        (
            limit_flag(image={"count": 1, "width": 512, "height": 512}, video=0),
            ["encoder_workspace", "media"],
        ),
        (("--max-num-seqs", 2), ["program", "decoder_workspace", "kv_cache"]),
        (("--max-num-batched-tokens", 64), ["decoder_workspace"]),
        (("--max-request-size", "1MiB"), ["requests"]),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_a_flag_shrinks_its_parts(weightless, usual, flags, parts):
    table = plan(weightless, *flags)
    assert table["total_bytes"] < usual["total_bytes"]
    for name in parts:
        assert sizes(table)[name] < sizes(usual)[name]


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("image", "count"),
        ("image", "width"),
        ("video", "count"),
        ("video", "num_frames"),
        ("video", "height"),
    ],
)
def test_each_count_and_size_shrinks_the_media(weightless, kind, key):
    limit = {"count": 4, "width": 448, "height": 448} | (
        {"num_frames": 8} if kind == "video" else {}
    )
    larger, smaller = (
        sizes(plan(weightless, *limit_flag(**{"image": 0, "video": 0, kind: one})))["media"]
        for one in (limit, {**limit, key: limit[key] // 2})
    )
    assert smaller < larger


def test_serve_prints_the_same_table_and_the_precision(qwen):
    def without_free_memory(lines):
        return re.sub(r"the [\d.]+ \w+ that is free", "", "\n".join(lines))

    flags = (*tight(qwen, 64 * MIB), "--max-model-len", 2048)
    table = without_free_memory(run("plan", qwen, *COMMON_FLAGS, *flags).stdout.splitlines())
    assert "float32" in table
    assert "largest video" in table
    with serve(qwen, *flags) as server:
        assert table in without_free_memory(server.log)
        planned = server.metric("stillframe:planned_memory_bytes")
    assert planned == plan(qwen, *flags)["total_bytes"]


def flat_photo(file, width, height):
    Image.new("RGB", (width, height), "teal").save(file)
    return question(file, max_tokens=1)


@pytest.mark.parametrize("limit", ["memory", "context", "KV cache"])
@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl", "qwen3_vl"])
def test_the_largest_media_is_served_and_no_larger(model_of, family, limit, draw, tmp_path):
    model = model_of(family)
    is_qwen = family != "smolvlm"
    flags = [
        *limit_flag(video={"count": 1, "width": 224, "height": 168}),
        *(processor_flag(max_pixels=16384 * TOKEN_AREA) if is_qwen else ()),
    ]
    flags += {
        "memory": tight(model, (24 if is_qwen else 5) * MIB),
        "context": ("--max-model-len", 400, "--media-memory", "16MiB"),
        "KV cache": (*kv_flag(model, 400), "--media-memory", "16MiB"),
    }[limit]
    table = plan(model, *flags)
    image, video = table["largest_image"], table["largest_video"]
    assert image["obstacle"]
    assert video["obstacle"]

    def clip_of(frames):
        source = f"color=teal:size={video['width']}x{video['height']}:rate=1:duration={frames}"
        file = draw("flat.mp4", source, "-pix_fmt", "yuv420p")
        return question(file, max_tokens=1, media_io_kwargs={"video": {"num_frames": frames}})

    width, height, file = image["width"], image["height"], tmp_path / "flat.png"
    with serve(model, *flags) as server:
        assert media(server.chat(flat_photo(file, width, height)), "tokens") == [image["tokens"]]
        assert "--" in refusal(server, flat_photo(file, width * 5 // 4, height * 5 // 4))

        reply = server.chat(clip_of(video["frames"]))
        assert media(reply, "tokens") == [video["tokens"]]
        assert len(media(reply, "times")[0]) == video["frames"]
        assert "--" in refusal(server, clip_of(math.ceil(1.5 * video["frames"])))


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (("--max-model-len", 100), ("--max-model-len", 400)),
        (("--max-model-len", 100), ("--num-frames", 4)),
        (("--kv-cache-memory-bytes", "32KiB"), ("--kv-cache-memory-bytes", "1MiB")),
        (("--media-memory", "512KiB"), ("--media-memory", "4MiB")),
        (limit_flag(video=0), limit_flag(video=1)),
    ],
    ids=lambda flags: " ".join(map(str, flags)),
)
def test_a_refusal_names_a_flag_that_helps(qwen, clip, flags, remedy):
    body = question(clip, max_tokens=1)
    with serve(qwen, *flags) as server:
        message = refusal(server, body)
    # What a request can set for itself is named as its field.
    assert remedy[0].removeprefix("--") in message.replace("_", "-")
    with serve(qwen, *(() if flags[0] == remedy[0] else flags), *remedy) as server:
        server.chat(body)


@pytest.mark.parametrize("kind", ["photo", "clip"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_pixel_limit_that_a_refusal_suggests_helps(model_of, family, kind, request):
    body = question(request.getfixturevalue(kind), max_tokens=1)
    with serve(model_of(family)) as server:
        tokens = server.chat(body)["usage"]["prompt_tokens"]
    with serve(model_of(family), "--max-model-len", tokens - 5) as server:
        suggested = re.search(r"mm_processor_kwargs\.max_pixels to (\d+)", refusal(server, body))[1]
        server.chat({**body, "mm_processor_kwargs": {"max_pixels": int(suggested)}})


def test_more_max_memory_helps_where_it_is_named(qwen, tmp_path):
    body = flat_photo(tmp_path / "flat.png", 1600, 1200)
    with serve(qwen, *tight(qwen, 16 * MIB)) as server:
        assert "--max-memory" in refusal(server, body)
    with serve(qwen, *tight(qwen, 160 * MIB)) as server:
        server.chat(body)
