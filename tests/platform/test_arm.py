"""The Arm build on an emulated core of each level, against transformers."""

import json
import subprocess

import pytest

from tests.models.smolvlm.asking import EXACT, QUESTION
from tests.support import ROOT

pytestmark = pytest.mark.arm

CORES = {"i8mm": "max,sve=off,pauth=off", "dotprod": "neoverse-n1", "neon": "cortex-a72"}


def emulate(level, *arguments):
    emulator = ["qemu-aarch64", "-L", ROOT / "build/arm-root", "-cpu", CORES[level]]
    command = [*emulator, ROOT / "build/arm/bin/stillframe", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("level", CORES)
def test_each_core_gets_its_best_kernels(level):
    assert f"kernels    {level}, of " in emulate(level, "--version")


@pytest.mark.parametrize("level", CORES)
def test_a_tiny_model_agrees_with_transformers(tiny_model, tiny_oracle, photo, level):
    def gap(quantization):
        flags = ("--model", tiny_model, "--max-tokens", 4, "--top-logprobs", 5, "--json")
        reply = emulate(level, "ask", photo, QUESTION, *flags, "--quantization", quantization)
        return tiny_oracle.logprob_gap(tiny_oracle.prepare([photo], QUESTION), json.loads(reply))

    assert gap("none") < EXACT < gap("int8") < 0.4
