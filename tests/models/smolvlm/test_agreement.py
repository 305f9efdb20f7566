"""Answers and prompts, against transformers."""

import subprocess

import pytest
import torch
from PIL import Image

from tests.models.smolvlm.asking import EXACT, QUESTION, ask, saved_pictures
from tests.models.smolvlm.tiny_smolvlm import save_tiny_model
from tests.support.command import run_json
from tests.support.oracle import Oracle


def same_pixels_gap(model, oracle, files, folder, *flags, **options):
    completion = ask(model, *files, QUESTION, "--quantization", "none", *flags)
    input_ids = oracle.prepare(files, QUESTION, **options)["input_ids"]
    assert completion["usage"]["prompt_tokens"] == input_ids.shape[1]
    pictures = saved_pictures(model, files, folder, *flags)
    return oracle.logprob_gap(oracle.with_pixels(input_ids, pictures), completion)


@pytest.mark.parametrize(
    "question", ["Hello", " spaces  and\nlines\n", "[a, b]", "日本語 🎬 {{ 1 + 1 }} 2026"]
)
def test_text_alone(tiny_model, tiny_oracle, question):
    completion = ask(tiny_model, question, "--quantization", "none")
    assert tiny_oracle.logprob_gap(tiny_oracle.prepare([], question), completion) < EXACT


@pytest.mark.quick
@pytest.mark.parametrize("names", [["photo"], ["clip"], ["photo", "photo"]])
def test_media_with_the_same_pixels(tiny_model, tiny_oracle, names, request, tmp_path):
    files = [request.getfixturevalue(name) for name in names]
    assert same_pixels_gap(tiny_model, tiny_oracle, files, tmp_path) < EXACT


def test_an_image_that_is_not_split(tiny_model, tiny_oracle, photo, tmp_path):
    flags = ("--mm-processor-kwargs", '{"do_image_splitting": false}')
    gap = same_pixels_gap(
        tiny_model, tiny_oracle, [photo], tmp_path, *flags, do_image_splitting=False
    )
    assert gap < EXACT


@pytest.mark.parametrize("names", [["clip", "photo"], ["photo", "clip"], ["clip", "photo", "clip"]])
def test_videos_and_images_mixed(tiny_model, tiny_oracle, names, request, tmp_path):
    # transformers takes one kind at a time, so the prompt is joined from its text for each file.
    tokenizer = tiny_oracle.processor.tokenizer
    files = [request.getfixturevalue(name) for name in names]
    texts = [tokenizer.decode(tiny_oracle.prepare([file], "§")["input_ids"][0]) for file in files]
    start = "<|im_start|>User:"
    later = [text.split("§")[0].removeprefix(start).lstrip(" ") for text in texts[1:]]
    prompt = texts[0].replace("§", "".join(later) + QUESTION)
    input_ids = tokenizer(prompt, return_tensors="pt")["input_ids"]

    completion = ask(tiny_model, *files, QUESTION, "--quantization", "none")
    inputs = tiny_oracle.with_pixels(input_ids, saved_pictures(tiny_model, files, tmp_path))
    assert tiny_oracle.logprob_gap(inputs, completion) < EXACT


@pytest.mark.parametrize(
    "flags",
    [
        ("--device", "reference"),
        ("--dtype", "bfloat16", "--threads", 1),
        ("--dtype", "float32", "--threads", 5, "--max-num-batched-tokens", 7),
    ],
)
def test_other_ways_to_run(tiny_model, tiny_oracle, photo, flags):
    completion = ask(tiny_model, photo, QUESTION, *flags)
    assert tiny_oracle.logprob_gap(tiny_oracle.prepare([photo], QUESTION), completion) < EXACT


def test_int8_is_the_default_and_stays_close(tiny_model, tiny_oracle, photo):
    completion = ask(tiny_model, photo, QUESTION)
    assert EXACT < tiny_oracle.logprob_gap(tiny_oracle.prepare([photo], QUESTION), completion) < 0.4


@pytest.mark.parametrize(
    "saving",
    [{"dtype": torch.bfloat16, "max_shard_size": "1MB"}, {"dtype": torch.float16}, {"tied": True}],
)
def test_other_ways_to_save(real_metadata, photo, saving, tmp_path):
    model = save_tiny_model(real_metadata, tmp_path / "model", **saving)
    assert same_pixels_gap(model, Oracle(model), [photo], tmp_path / "pictures") < EXACT


@pytest.mark.parametrize("size", [(1, 1), (300, 1), (64, 64), (97, 291), (601, 200), (500, 333)])
def test_tiling_of_any_shape(tiny_model, tiny_oracle, photo, size, tmp_path):
    file = tmp_path / "shape.png"
    Image.open(photo).resize(size).save(file)
    completion = ask(tiny_model, file, QUESTION, "--quantization", "none")
    inputs = tiny_oracle.prepare([file], QUESTION)
    assert completion["usage"]["prompt_tokens"] == inputs["input_ids"].shape[1]
    assert tiny_oracle.logprob_gap(inputs, completion) < 0.02


@pytest.mark.parametrize(
    ("rate", "seconds", "fps", "cap"),
    [("30000/1001", 9.5, 1, 4), ("25", 2.5, 1, 64), ("4", 70, 0.5, 21), ("10", 0.3, 30, 64)],
)
def test_frame_sampling(tiny_model, tiny_oracle, draw, rate, seconds, fps, cap, tmp_path):
    file = draw("sampled.mp4", f"testsrc2=size=96x64:rate={rate}:duration={seconds}")
    flags = ("--fps", fps, "--num-frames", cap)
    gap = same_pixels_gap(
        tiny_model, tiny_oracle, [file], tmp_path, *flags, fps=fps, num_frames=cap
    )
    assert gap < EXACT

    ours = tiny_oracle.with_pixels(None, sorted(tmp_path.glob("*/*.png")))["pixel_values"]
    theirs = tiny_oracle.prepare([file], QUESTION, fps=fps, num_frames=cap)["pixel_values"]
    nearest = torch.cdist(ours[0].flatten(1), theirs[0].flatten(1)).argmin(dim=1)
    assert nearest.tolist() == list(range(theirs.shape[1]))


@pytest.fixture(scope="module")
def oracle(real_model):
    return Oracle(real_model)


@pytest.mark.real_weights
class TestRealWeights:
    def test_a_video(self, real_model, oracle, clip, tmp_path):
        completion = ask(real_model, clip, QUESTION, "--num-frames", 2, "--dtype", "float32")
        inputs = oracle.prepare([clip], QUESTION, num_frames=2)
        assert oracle.logprob_gap(inputs, completion) < 0.3
        pictures = saved_pictures(real_model, [clip], tmp_path, "--num-frames", 2)
        assert (
            oracle.logprob_gap(oracle.with_pixels(inputs["input_ids"], pictures), completion)
            < EXACT
        )

    def test_int8_keeps_to_its_divergence_target(self, real_model, draw, bin_folder):
        file = draw("short.mp4", "testsrc2=size=320x180:duration=2", "-pix_fmt", "yuv420p")
        result = subprocess.run([bin_folder / "quantization_error", file], capture_output=True)
        assert result.returncode == 0, result

    def test_a_tiled_photo_from_its_file(self, real_model, oracle, draw):
        file = draw("wide.png", "mandelbrot=size=640x240", "-frames:v", "1", "-pix_fmt", "rgb24")
        flags = ("--mm-processor-kwargs", '{"size": {"longest_edge": 1024}}', "--dtype", "float32")
        completion = ask(real_model, file, QUESTION, *flags)
        inputs = oracle.prepare([file], QUESTION, size={"longest_edge": 1024})
        assert completion["stillframe"]["media"][0]["tokens"] == 3 * 64
        assert oracle.logprob_gap(inputs, completion) < 0.3

    @pytest.mark.parametrize("colour", ["red", "blue"])
    def test_int8_sees_the_clip_and_stops(self, real_model, draw, colour):
        file = draw(f"{colour}.mp4", f"color={colour}:size=320x180:duration=1")
        question = "What color is the screen? Answer in one word."
        choice = run_json("ask", file, question, "--model", real_model)["choices"][0]
        assert colour in choice["message"]["content"].lower()
        assert choice["finish_reason"] == "stop"
