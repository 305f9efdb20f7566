"""Plugins that are older, newer, broken, or no plugins at all."""

import re
import shutil
import subprocess

import pytest

from tests.plugin.answers import ask, assert_same
from tests.support.command import refusal, run
from tests.support.server import CHAT, Server, question


def refusal_of(library, model):
    return refusal("ask", "Hello", "--model", model, "--platform-plugin", library)


def test_the_host_stands_in_for_what_a_shorter_table_lacks(
    long_model_of, altered, still_clip, photo
):
    asked = (long_model_of("qwen3_vl"), [still_clip, photo], "--video-reuse")
    completion, warnings, device = ask(*asked, "--platform-plugin", altered("short_table"))
    assert device.startswith("short_table")
    lacking = [re.search(r"lacks (\w+), so that runs on the host", line)[1] for line in warnings]
    assert sorted(lacking) == ["add", "copy_rows", "normalize", "rotate"]
    assert_same(completion, ask(*asked)[0])


def test_one_from_before_data_stayed_on_the_device_gets_no_warning(
    long_model_of, altered, still_clip, photo
):
    plugin = ("--platform-plugin", altered("second_minor"))
    asked = (long_model_of("qwen3_vl"), [still_clip, photo], "--video-reuse")
    completion, warnings, _ = ask(*asked, *plugin)
    assert warnings == []
    assert_same(completion, ask(*asked)[0])
    result = run("platforms", *plugin, "--check", "second_minor")
    assert (result.returncode, "warning" in result.stderr) == (0, False)


def test_an_argument_that_it_does_not_know_is_never_ignored(long_model_of, altered, photo):
    plugin = ("--platform-plugin", altered("before_norm_biases"))
    with_biases = long_model_of("qwen2_vl")
    completion, [warning], _ = ask(with_biases, [photo], *plugin)
    assert "does not support normalize for LayerNorm of 40" in warning
    assert_same(completion, ask(with_biases, [photo])[0])
    assert ask(long_model_of("qwen2_5_vl"), [photo], *plugin)[1] == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_attention", "lacks attend, which the model needs"),
        ("before_residuals", "does not support linear of 40 .* a residual, which the model needs"),
        ("stump", "lacks supports, which every platform needs"),
        ("newer_major", r"for version 2\.3 .* has 1\.3; upgrade Stillframe, or rebuild"),
        ("newer_minor", r"for version 1\.4 .* has 1\.3; upgrade Stillframe, or rebuild"),
        ("older_major", r"for version 0\.3 .* has 1\.3; get a newer one, or rebuild"),
        ("failing_start", "failed to start: the firmware is too old"),
        ("empty", "is no plugin: stillframe_plugin returned null"),
    ],
)
def test_it_is_refused_before_any_weights(weightless, altered, name, cause):
    assert re.search(f"{name}.*{cause}", refusal_of(altered(name), weightless))


def test_a_file_that_is_no_platform(weightless, example, bin_folder, tmp_path):
    text = tmp_path / "notes.so"
    text.write_text("These are my notes on plugins.\n" * 10)
    half = tmp_path / "half.so"
    half.write_bytes(example.read_bytes()[:5000])
    libraries = subprocess.check_output(["ldd", example], text=True)
    other = shutil.copy(re.search(r"/\S+/libm\.so\S*", libraries)[0], tmp_path / "other.so")
    for file, cause in [
        (text, "cannot be loaded as a plugin: invalid ELF header"),
        (half, "the library is cut off"),
        (other, "does not export stillframe_plugin"),
        (tmp_path / "missing.so", "No such file"),
        (tmp_path, "cannot be loaded as a plugin"),
        (bin_folder / "strongest.so", "has no platform; it has a pruner, for --pruner-plugin"),
    ]:
        line = refusal_of(file, weightless)
        assert line.startswith(f"stillframe: {file}: ")
        assert cause in line


def test_with_no_driver_it_says_so_once_and_runs_on_the_cpu(qwen, altered):
    _, warnings, device = ask(qwen, [], "--platform-plugin", altered("no_driver"))
    assert warnings == ["warning: no_driver: no driver was found; running on the CPU"]
    assert device.startswith("cpu")
    line = refusal("platforms", "--platform-plugin", altered("no_driver"), "--check", "no_driver")
    assert "cannot be checked here: no driver was found" in line


def test_a_failed_operation_fails_only_its_request(qwen, altered):
    body = question("Hello", max_tokens=2)
    with Server(qwen, "--platform-plugin", altered("failing_once")) as server:
        assert server.call(CHAT, body)[0] == 500
        server.wait_for_line("failing_once: attend failed: a bit flipped")
        assert server.chat(body)["usage"]["completion_tokens"] == 2


# The careless one also claims the sigmoid and the zero-centred norm, which the example lacks.
CLAIMED = ("refuses an unknown", "linear 6x64x40", "zero-centred norm")


@pytest.mark.parametrize(
    ("name", "faults"),
    [("idle_rotate", "rotate"), ("careless", CLAIMED), ("no_attention", "attention")],
)
def test_the_check_names_what_is_wrong(altered, name, faults):
    result = run("platforms", "--platform-plugin", altered(name), "--check", name)
    failures = [line[6:] for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert result.returncode == 1
    assert f"{name}: failed {len(failures)} of" in result.stderr
    assert all(failure.startswith(faults) for failure in failures)
