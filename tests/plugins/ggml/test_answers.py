"""What the ggml plugins compute, beside the CPU in float32."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plugins.comparing import FAMILIES, IN_FLOAT32, ask, assert_close, gaps
from tests.support.command import run
from tests.support.server import Server, question

pytestmark = pytest.mark.ggml

# Between log-probabilities. docs/gpus.md states these.
IN_FLOAT16 = 0.1
IN_Q8_0 = 0.5
UNQUANTIZED = ("--quantization", "none")
# What the validation layer reports of ggml's own set-up, whoever calls it: a structure that is
# newer than Debian 12's layer, and a workgroup with more subgroups than lavapipe allows.
GGMLS_OWN = (
    "VUID-VkInstanceCreateInfo-pNext-pNext",
    "VUID-VkPipelineShaderStageCreateInfo-pNext-02756",
)


@pytest.fixture(params=["vulkan", "ggml-cpu"])
def device(request):
    return request.param


@pytest.fixture
def validated(env, tmp_path):
    """As `env`, and fails if Vulkan's validation layer has reported anything of ours."""
    log = tmp_path / "validation.log"
    settings = {
        "log_filename": log,
        "debug_action": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "report_flags": "error,warn",
        "message_id_filter": ",".join(GGMLS_OWN),
    }
    (tmp_path / "vk_layer_settings.txt").write_text(
        "".join(f"khronos_validation.{name} = {value}\n" for name, value in settings.items())
    )
    yield env | {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_SETTINGS_PATH": str(tmp_path),
    }
    assert log.read_text() == ""  # The layer makes the file, so this also shows that it ran.


@pytest.fixture
def checked(request, device):
    return request.getfixturevalue("validated" if device == "vulkan" else "env")


def test_conforms(device, checked):
    result = run("platforms", "--check", device, "--json", env=checked)
    results = json.loads(result.stdout)
    assert [each for each in results if not each["passed"]] == []
    # Vulkan's delta rule takes keys of up to 128, as the published models have.
    lacked = {"delta rule, long steps"} if device == "vulkan" else set()
    assert {
        each["name"].removesuffix(", unaligned") for each in results if each["skipped"]
    } == lacked


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family(device, checked, model_of, family, picture, clip):
    asked = (model_of(family), [picture, clip], "--num-frames", 4, "--video-pruning-method", "none")
    reply = ask(*asked, "--device", device, *UNQUANTIZED, env=checked)
    assert_close(reply, ask(*asked, *IN_FLOAT32), IN_FLOAT16)


def test_reuse_and_pruning(device, env, model_of, clip):
    def ask_both(*flags):
        asked = (model_of("qwen2_5_vl"), [clip], *flags)
        return ask(*asked, "--device", device, *UNQUANTIZED, env=env), ask(*asked, *IN_FLOAT32)

    reused, reused_expected = ask_both("--video-reuse", "--video-pruning-method", "none")
    pruned, pruned_expected = ask_both("--video-reuse", "--video-pruning-method", "changed")
    assert_close(reused, reused_expected, IN_FLOAT16)
    assert_close(pruned, pruned_expected, IN_FLOAT16)
    # The bound is tight enough to tell the two apart.
    assert max(gaps(reused, pruned_expected)) > IN_FLOAT16


@pytest.mark.parametrize("quantization", ["int8", "int4"])
def test_quantized_weights(device, env, model_of, picture, quantization):
    asked = (model_of("qwen3_vl_moe"), [picture], "--quantization", quantization)
    expected = ask(*asked, *(IN_FLOAT32 if quantization == "int8" else ("--device", "reference")))
    assert_close(ask(*asked, "--device", device, env=env), expected, IN_Q8_0)


def test_four_bits_stay_four_bits(env, model_of):
    def weight_bytes(quantization):
        flags = ("--device", "vulkan", "--quantization", quantization, "--json")
        plan = json.loads(run("plan", model_of("qwen3_vl_moe"), *flags, env=env).stdout)
        return plan["parts"]["weights"]["bytes"]

    assert weight_bytes("int4") < 0.85 * weight_bytes("int8") < 0.7 * weight_bytes("none")


@pytest.mark.parametrize("family", ["qwen3_5", "gemma"])
def test_a_busy_server(device, env, model_of, family, picture):
    """Answers share steps, pages and snapshots, so their keys are not in consecutive slots."""
    fields = {"max_tokens": 12, "ignore_eos": True, "logprobs": True, "top_logprobs": 20}
    bodies = [question(picture, "What? " * (1 + 5 * i), **fields) for i in range(5)]

    def replies(*flags, env=None):
        with (
            Server(model_of(family), "--max-num-batched-tokens", 45, *flags, env=env) as server,
            ThreadPoolExecutor(len(bodies)) as clients,
        ):
            return list(clients.map(server.chat, bodies))

    ours = replies("--device", device, *UNQUANTIZED, env=env)
    for reply, expected in zip(ours, replies(*IN_FLOAT32), strict=True):
        assert_close(reply, expected, IN_FLOAT16)


def test_a_schema(env, model_of, picture, tmp_path):
    schema = tmp_path / "schema.json"
    schema.write_text(json.dumps({"enum": ["cat", "dog"]}))
    asked = ("ask", picture, "Which?", "--model", model_of("smolvlm"), "--schema", schema)
    answer = run(*asked, "--device", "vulkan", *UNQUANTIZED, env=env).stdout
    assert json.loads(answer) == json.loads(run(*asked, *IN_FLOAT32).stdout)


def test_a_watch(env, model_of, scene):
    def events(*flags, env=None):
        asked = ("watch", scene, "--when", "Is it there?", "--threshold", 0.001, "--json")
        result = run(*asked, "--model", model_of("smolvlm"), *flags, env=env)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    *ours, summary = events("--device", "vulkan", *UNQUANTIZED, env=env)
    *expected, expected_summary = events(*IN_FLOAT32)
    assert summary["frames_encoded"] == expected_summary["frames_encoded"] > 1
    assert ours
    for event, same in zip(ours, expected, strict=True):
        assert event == same | {"probability": pytest.approx(same["probability"], abs=0.02)}
