"""The check that travels to a GPU, tried on the plugins that run here."""

import re
import subprocess

import pytest


def gpu_check(bin_folder, plugin):
    command = [bin_folder / "gpu_check", plugin, "--tiny"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["example", "cuda_on_host"])
def test_it_passes_a_sound_plugin_and_times_it(bin_folder, name):
    result = gpu_check(bin_folder, bin_folder / f"{name}.so")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "ok    a tiny Qwen2.5-VL, with reuse" in result.stdout
    assert re.search(r"^first token: \S+ s for 4 frames .* 62 tokens$", result.stdout, re.M)


def test_it_does_not_time_a_faulty_one(bin_folder, altered):
    result = gpu_check(bin_folder, altered("idle_rotate"))
    assert result.returncode == 1
    assert "FAIL  rotate" in result.stdout
    assert "first token" not in result.stdout


def test_it_needs_only_the_c_library(bin_folder):
    headers = subprocess.check_output(["readelf", "-d", bin_folder / "gpu_check"], text=True)
    needed = set(re.findall(r"NEEDED.*\[(lib\w+)", headers))
    assert {"libc"} <= needed <= {"libc", "libm", "libresolv"}  # The last, for a sanitizer.
