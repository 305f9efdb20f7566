"""Command lines that were written for `vllm serve`."""

import shlex

import pytest

from tests.server.calling import HELLO, SMALL, media_of, refusal
from tests.support.command import run
from tests.support.server import Server, question

LAUNCH_LINES = [
    "--host 127.0.0.1 --dtype bfloat16 --limit-mm-per-prompt image=5,video=5",
    """--tensor-parallel-size 1 --mm-encoder-tp-mode data --async-scheduling
       --limit-mm-per-prompt.video 0 --mm-processor-cache-gb 0""",
    """--trust-remote-code --gpu-memory-utilization 0.85 --max-model-len 2048 --max-num-seqs 5
       --limit-mm-per-prompt '{"image": 3, "video": {"count": 1, "num_frames": 8}, "audio": 0}'
       --media-io-kwargs '{"video": {"num_frames": -1}}' --enable-prefix-caching""",
    """--dtype=auto --max_model_len=1k --enforce_eager -tp 1 --swap-space 4 --block-size 16 -O3
       --kv-cache-dtype auto --seed 0 --disable-log-requests --uvicorn-log-level warning""",
    """--video-pruning-rate 0.75 --no-enable-prefix-caching --enable-chunked-prefill
       --max-num-batched-tokens 8K --long-prefill-token-threshold 64 --skip-mm-profiling
       --mm-processor-kwargs '{"max_pixels": 1003520}' --compilation-config '{"level": 3}'
       --chat-template-content-format openai --max-model-len auto""",
]


@pytest.mark.parametrize("line", LAUNCH_LINES, ids=range(len(LAUNCH_LINES)))
def test_launch_lines_serve(tiny_model, photo, line):
    with Server(tiny_model, "--threads", 1, *shlex.split(line)) as server:
        assert server.chat(question(photo, "What?", max_tokens=1))["choices"]


def test_harmless_flags_get_one_line(serve):
    flags = ["--enforce-eager", "--trust-remote-code", "--skip-mm-profiling"]
    with serve(*flags, "--tensor-parallel-size=1") as server:
        (notice,) = (line for line in server.log if "--enforce-eager" in line)
    assert all(flag in notice for flag in [*flags, "--tensor-parallel-size"])


def test_dotted_keys_underscores_and_amounts_take_effect(tiny_model, photo, clip):
    line = """--limit-mm-per-prompt '{"video": 1}' --limit_mm_per_prompt.image=1 --max_model_len 1K
        --media-io-kwargs.video.num_frames 3 --mm-processor-kwargs.do_image_splitting False
        --max-logprobs 30 --scheduling-policy priority"""
    with Server("--model", tiny_model, *SMALL, *shlex.split(line)) as server:
        assert server.call("/v1/models")[1]["data"][0]["max_model_len"] == 1024
        assert len(media_of(server.chat(question(clip, max_tokens=1)))["times"]) == 3
        assert media_of(server.chat(question(photo, max_tokens=1)))["tokens"] == 16
        assert "at most 1 image" in refusal(server, question(photo, photo))
        assert "at most 1 video" in refusal(server, question(clip, clip))
        reply = server.chat(HELLO | {"logprobs": True, "top_logprobs": 30, "priority": -1})
        assert len(reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]) == 30
        assert "prompt_tokens_details" not in reply["usage"]


def test_language_model_only(serve, photo, clip):
    with serve("--language-model-only") as server:
        assert server.chat(HELLO)["choices"]
        for file in (photo, clip):
            assert "at most 0" in refusal(server, question(file))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--enable-lora", "LoRA"),
        ("--lora-modules a=b", "LoRA"),
        ("--tensor-parallel-size 2", "--tensor-parallel-size"),
        ("--pipeline_parallel_size=2", "--pipeline-parallel-size"),
        ("-dp 4", "-dp"),
        ("--tensor-parallel-size", "--tensor-parallel-size"),
        ("--kv-cache-dtype fp8", "--kv-cache-dtype"),
        ("--quantization awq", "--quantization"),
        ("--enforce-eagre", "--enforce-eagre"),
        ("--max-model-len lots", "--max-model-len"),
        ("--limit-mm-per-prompt {", "--limit-mm-per-prompt"),
        ("--limit-mm-per-prompt.images 1", "images"),
        ("--limit-mm-per-prompt.image -1", "--limit-mm-per-prompt"),
        ("--allowed-origins everyone", "--allowed-origins"),
        ("--allowed-media-domains 127.0.0.0/33", "--allowed-media-domains"),
        ("--allowed-local-media-path no-such-folder", "no-such-folder"),
        ("--api-key ''", "--api-key"),
        ("second-model", "second-model"),
    ],
)
def test_wrong_usage_is_refused_before_the_model_is_sought(tmp_path, line, cause):
    result = run("serve", tmp_path / "absent", "--port", 0, *shlex.split(line))
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr


def test_impossible_sampling_defaults_end_the_server(serve):
    with pytest.raises(RuntimeError, match="top_p must be"):
        serve("--override-generation-config.top_p", 2).process.kill()


def test_a_port_in_use_is_named(server, tiny_model):
    result = run("serve", tiny_model, "--port", server.port)
    assert result.returncode == 1
    assert f"port {server.port}" in result.stderr
    assert "--port" in result.stderr


def test_a_missing_model_ends_the_server(tmp_path):
    result = run("serve", tmp_path / "absent", "--port", 0)
    assert result.returncode == 1
    assert "absent" in result.stderr
