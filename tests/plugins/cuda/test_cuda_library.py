"""The real CUDA plugin, where nvcc has built it."""

import os

import pytest

from tests.plugin.answers import ask

NO_CARD = os.environ | {"CUDA_VISIBLE_DEVICES": "", "STILLFRAME_PLUGINS": "cuda"}


@pytest.fixture(autouse=True)
def _built(bin_folder):
    if not (bin_folder.parent / "lib/stillframe/plugins/on-request/cuda.so").exists():
        pytest.skip("it is built only where nvcc is on the path")


def test_without_a_driver_or_card_it_says_so_once_and_runs_on_the_cpu(qwen):
    _, [warning], device = ask(qwen, [], "--device", "cuda", env=NO_CARD)
    assert warning.startswith("warning: cuda: ")
    assert warning.endswith("; running on the CPU")
    assert device.startswith("cpu")


def test_it_is_not_tried_unless_it_is_named(qwen):
    _, warnings, device = ask(qwen, [], env=NO_CARD)
    assert (warnings, device.split()[0]) == ([], "cpu")
