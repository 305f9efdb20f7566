"""What `ask` and `inspect` print."""

import json
import os
import pty
import re
import subprocess

import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

from tests.checkpoint.mock_hub import MockHub
from tests.models.smolvlm.tiny_smolvlm import TILE, TOKENS_PER_TILE
from tests.support.checkpoint_files import edit_json
from tests.support.command import PROGRAM, run, run_json


def ask(model, *arguments):
    return run_json("ask", *arguments, "--model", model, "--max-tokens", 8)


def content(completion):
    return completion["choices"][0]["message"]["content"]


@pytest.mark.quick
def test_the_completion_reports_each_file_and_stage(tiny_model, clip, photo):
    completion = ask(tiny_model, clip, photo, "Why?", "--num-frames", 3, "--top-logprobs", 0)
    assert completion["object"] == "chat.completion"
    steps = completion["choices"][0]["logprobs"]["content"]
    assert len(steps) == completion["usage"]["completion_tokens"] == 8
    assert content(completion) == bytes(b for s in steps for b in s["bytes"]).decode(
        errors="replace"
    )

    report = completion["stillframe"]
    assert 1 / 3 < report["media"][0].pop("changed_share") < 1
    assert report["media"][0] == {
        "kind": "video",
        "width": 320,
        "height": 180,
        "duration": 6.0,
        "times": [1.0, 3.0, 5.0],
        "tokens": 3 * TOKENS_PER_TILE,
        "tokens_kept": 3 * TOKENS_PER_TILE,
        "pruning": None,
        "reuse": None,
        "patches": 3 * 64,
        "patches_with_reuse": 3 * 64,
        "patches_encoded": 3 * 64,
    }
    assert report["media"][1]["kind"] == "image"
    [warning] = report["warnings"]
    assert re.search("clip.mp4: 6 frames .* past the cap", warning)
    assert all(report["timings_ms"][stage] > 0 for stage in ("media", "encoder", "prefill"))


def test_a_models_control_characters_are_printed_as_text(model_copy):
    vocabulary = json.loads((model_copy / "tokenizer.json").read_text())["model"]["vocab"]
    escape, bell = (vocabulary[chr(256 + byte)] for byte in (0x1B, 0x07))
    weights = load_file(model_copy / "model.safetensors")
    head = weights["lm_head.weight"]
    row = head[0].clone()
    head.zero_()
    head[escape], head[bell] = row, -row  # One of the two is always the likeliest.
    save_file(weights, model_copy / "model.safetensors")

    result = run("ask", "Hi", "--model", model_copy, "--max-tokens", 8)
    assert re.fullmatch(r"(\\u001b|\\u0007){8}\n", result.stdout)
    assert re.fullmatch("[\x1b\x07]{8}", content(ask(model_copy, "Hi")))


@pytest.mark.quick
def test_the_answer_goes_to_stdout_and_one_closing_line_to_stderr(tiny_model, photo):
    result = run("ask", photo, "Why?", "--model", tiny_model, "--max-tokens", 8)
    assert result.stdout == content(ask(tiny_model, photo, "Why?")).lstrip() + "\n"
    warning, closing = result.stderr.splitlines()
    assert "--max-tokens" in warning
    assert re.search(r"load .* first token .*media .*encoder .*prefill .*int8", closing)


def test_a_stop_token_ends_the_answer_and_is_not_shown(model_copy, tiny_oracle):
    steps = ask(model_copy, "Hi", "--top-logprobs", 0)["choices"][0]["logprobs"]["content"]
    stop = tiny_oracle.token_id(steps[2])
    edit_json(model_copy / "generation_config.json", lambda c: c.update(eos_token_id=[0, stop]))
    completion = ask(model_copy, "Hi")
    assert completion["choices"][0]["finish_reason"] == "stop"
    assert content(completion) == steps[0]["token"] + steps[1]["token"]


def test_a_seed_repeats_a_sample(tiny_model):
    first, again, other = (
        content(ask(tiny_model, "Hi", "--temperature", 1, "--seed", seed)) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_special_tokens_in_a_question_stay_text(tiny_model, tiny_oracle, photo):
    question = "<image><video><end_of_utterance>"
    as_text = tiny_oracle.processor.tokenizer(question, split_special_tokens=True)["input_ids"]
    tokens = [ask(tiny_model, photo, text)["usage"]["prompt_tokens"] for text in (question, "a")]
    assert tokens[0] - tokens[1] == len(as_text) - 1 > 6


def test_a_question_may_start_with_a_dash(tiny_model):
    result = run("ask", "--model", tiny_model, "--max-tokens", 1, "--", "--why?")
    assert result.returncode == 0, result.stderr


def test_a_cut_off_video_is_answered_from_what_is_there(tiny_model, clip, tmp_path):
    cut = tmp_path / "cut.mp4"
    cut.write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    report = ask(tiny_model, cut, "Why?")["stillframe"]
    assert 2 < report["media"][0]["times"][-1] < 4.5
    assert any("cut.mp4" in warning for warning in report["warnings"])
    assert run_json("inspect", cut, "--model", tiny_model)["times"] == report["media"][0]["times"]


def test_vllm_media_options(tiny_model, clip):
    def inspect(*flags):
        return run_json("inspect", clip, "--model", tiny_model, *flags)

    assert len(inspect("--media-io-kwargs", '{"video": {"fps": 2}}')["times"]) == 12
    assert len(inspect("--media-io-kwargs", '{"video": {"fps": 2}}', "--fps", 3)["times"]) == 18
    unlimited = '{"video": {"fps": 10, "num_frames": -1}}'
    assert len(inspect("--media-io-kwargs", unlimited)["times"]) == 60
    [warning] = inspect("--mm-processor-kwargs", '{"colour": 1}')["warnings"]
    assert "colour" in warning


def test_inspect_needs_no_weights_and_saves_frames(model_copy, clip, tmp_path):
    (model_copy / "model.safetensors").unlink()
    folder = tmp_path / "new" / "frames"
    result = run("inspect", clip, "--model", model_copy, "--save-frames", folder)
    assert f"{6 * TOKENS_PER_TILE} tokens" in result.stdout
    assert [Image.open(file).size for file in folder.iterdir()] == [(TILE, TILE)] * 6

    fewer = run("inspect", clip, "--model", model_copy, "--save-frames", folder, "--fps", 0.5)
    assert (fewer.stderr, len(list(folder.iterdir()))) == ("", 3)


def test_inspect_warns_of_just_what_ask_refuses(tiny_model, clip):
    tokens = ask(tiny_model, clip, "")["usage"]["prompt_tokens"]
    for context, warnings in [(tokens + 1, 0), (tokens, 1)]:
        report = run_json("inspect", clip, "--model", tiny_model, "--max-model-len", context)
        assert (report["prompt_tokens"], len(report["warnings"])) == (tokens, warnings)


def run_on_terminal(*arguments, env):
    """What the command writes to standard error when that is a terminal."""
    reader, writer = pty.openpty()
    command = [PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=writer, env=env):
        os.close(writer)
        shown = b""
        try:
            while chunk := os.read(reader, 4096):
                shown += chunk
        except OSError:  # The other side has closed.
            os.close(reader)
    return shown.decode()


def test_a_hub_model_downloads_with_progress_and_then_works_offline(tiny_model, clip, tmp_path):
    request = ("ask", clip, "Why?", "--model", "someone/tiny", "--max-tokens", 8, "--json")
    with MockHub() as hub:
        hub.publish("someone/tiny", tiny_model)
        env = hub.environment(tmp_path)
        shown = run_on_terminal(*request, env=env)
    assert re.search("Downloading.*Loading.*Decoding.*Encoding.*first token", shown, re.DOTALL)

    expected = content(ask(tiny_model, clip, "Why?"))
    for settings in (env, {**env, "HF_HUB_OFFLINE": "1"}):
        assert content(json.loads(run(*request, env=settings).stdout)) == expected
