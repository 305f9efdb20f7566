"""A platform from outside gives the built-in one's answers."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plugin.answers import ask, assert_same
from tests.support import ROOT
from tests.support.command import run
from tests.support.server import Server, question


def test_it_builds_outside_the_tree_against_the_installed_header(bin_folder, tmp_path):
    source = ROOT / "plugins" / "example"
    for command in [
        ["cmake", "--install", bin_folder.parent, "--prefix", ".", "--component", "plugin-header"],
        ["cp", "-r", source, "source"],
        ["cmake", "source", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={tmp_path}"],
        ["cmake", "--build", "build"],
    ]:
        subprocess.run(command, cwd=tmp_path, check=True)
    library = tmp_path / "build" / "example.so"
    result = run("platforms", "--platform-plugin", library, "--check", "example")
    assert result.returncode == 0, result.stdout
    assert "warning" not in result.stderr


@pytest.mark.slow
@pytest.mark.real_weights
def test_the_real_model_gives_the_same_answer(real_model, example, photo):
    flags = ("--mm-processor-kwargs", json.dumps({"do_image_splitting": False}))
    completion, warnings, device = ask(real_model, [photo], *flags, "--platform-plugin", example)
    assert (warnings, device) == ([], "example (float32, 1 thread)")
    assert_same(completion, ask(real_model, [photo], *flags, "--device", "cpu")[0])


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_vl", "qwen2_5_vl", "qwen3_vl"])
def test_every_family_with_reuse(long_model_of, family, example, still_clip, photo):
    asked = (long_model_of(family), [still_clip, photo], "--video-reuse")
    completion, warnings, _ = ask(*asked, "--platform-plugin", example)
    video = completion["stillframe"]["media"][0]
    assert video["patches_encoded"] < video["patches"]
    assert warnings == []
    assert_same(completion, ask(*asked)[0])


@pytest.mark.quick
def test_a_server_names_it_and_batches_on_it(qwen, example, still_clip, photo):
    fields = {"max_tokens": 6, "logprobs": True, "top_logprobs": 5}
    bodies = [question(part, "What?", **fields) for part in (still_clip, photo, "Nothing")]
    with Server(qwen, "--platform-plugin", example) as server, ThreadPoolExecutor(3) as pool:
        server.wait_for_line(r"^Ready: .* on example \(float32, 1 thread\)")
        replies = list(pool.map(server.chat, bodies))
    with Server(qwen, "--quantization", "none") as server:
        for reply, body in zip(replies, bodies, strict=True):
            assert_same(reply, server.chat(body))


def test_the_command_links_no_gpu_library(bin_folder):
    libraries = subprocess.check_output(["ldd", bin_folder / "stillframe"], text=True)
    assert "libavcodec" in libraries
    assert not [name for name in ("libcuda", "libcublas", "libcudnn") if name in libraries]
