import json
import shutil

import pytest

from tests.plugin.answers import ask
from tests.support.command import refusal, run, with_plugins


@pytest.fixture
def env(example, altered, tmp_path):
    """A folder with a broken plugin, a good one, and one that is used only on request."""
    (tmp_path / "on-request").mkdir()
    shutil.copy(altered("failing_start"), tmp_path)
    shutil.copy(example, tmp_path / "good.so")
    shutil.copy(example, tmp_path / "on-request" / "another.so")
    return with_plugins(STILLFRAME_PLUGIN_PATH=f"{tmp_path / 'none'}:{tmp_path}")


def listed(env):
    return {
        entry["name"]: entry for entry in json.loads(run("platforms", "--json", env=env).stdout)
    }


def test_the_list_says_why_one_is_not_usable(env, tmp_path):
    entries = listed(env)
    assert entries["good"] == {
        "name": "good",
        "file": str(tmp_path / "good.so"),
        "automatic": True,
        "usable": True,
        "details": "good (float32, 1 thread)",
    }
    assert (entries["cpu"]["usable"], entries["another"]["automatic"]) == (True, False)
    text = run("platforms", env=env).stdout
    assert f"not usable: {tmp_path}/failing_start.so: the device failed to start" in text
    assert "used only with --device another" in text


def test_the_first_that_starts_is_used(qwen, env):
    _, [warning], device = ask(qwen, [], env=env)
    assert "failing_start was passed over" in warning
    assert "the firmware is too old" in warning
    assert device.startswith("good")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("idle_rotate", 'failed its self-test in "rotate heads of 64": the result was wrong'),
        ("failing_once", "attend failed: a bit flipped"),
        ("software", "is a GPU only in software"),
    ],
)
def test_one_that_starts_is_still_passed_over_if_it_is_unfit(qwen, altered, tmp_path, name, cause):
    shutil.copy(altered(name), tmp_path)
    env = with_plugins(STILLFRAME_PLUGIN_PATH=tmp_path, STILLFRAME_PLUGINS=name)
    _, [warning], device = ask(qwen, [], env=env)
    assert f"{name} was passed over" in warning
    assert cause in warning
    assert device.startswith("cpu")


@pytest.mark.parametrize("name", ["another", "cpu"])
def test_a_device_that_is_named_is_the_only_one_tried(qwen, env, name):
    _, warnings, device = ask(qwen, [], "--device", name, env=env)
    assert (warnings, device.split()[0]) == ([], name)


@pytest.mark.parametrize(
    ("allowed", "used"), [("", "cpu"), ("another", "cpu"), ("x, good ", "good")]
)
def test_the_filter_keeps_the_others_from_loading(qwen, env, allowed, used):
    env["STILLFRAME_PLUGINS"] = allowed
    _, warnings, device = ask(qwen, [], env=env)
    assert (warnings, device.split()[0]) == ([], used)
    cause = "STILLFRAME_PLUGINS does not list failing_start"
    assert cause in listed(env)["failing_start"]["details"]
    assert cause in refusal("plan", qwen, "--device", "failing_start", env=env)


def test_an_unknown_device_is_refused_with_the_known_ones(qwen, env):
    line = refusal("plan", qwen, "--device", "npu", env=env)
    assert "--device 'npu' is not known; choose from another, cpu, " in line
