"""Tensors as `safetensors` writes them and PyTorch widens them."""

import json

import pytest
import torch
from huggingface_hub import save_torch_state_dict
from safetensors.torch import save_file

from tests.checkpoint.sample import MODEL, WEIGHTS

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
MATRIX_SHAPES = {(): (1, 1), (5,): (1, 5), (3, 7): (3, 7), (4, 3, 2, 2): (4, 12), (0, 3): (0, 3)}


def random_tensors(dtype):
    generator = torch.Generator().manual_seed(1)
    return {
        f"layers.{i}.weight": torch.randn(shape, generator=generator).to(dtype)
        for i, shape in enumerate(MATRIX_SHAPES)
    }


def assert_reads(driver, tensors):
    for name, tensor in tensors.items():
        (matrix,) = driver.answers("tensor", json.dumps({"name": name, "shape": tensor.shape}))
        actual = torch.tensor(matrix["bits"], dtype=torch.uint32).view(torch.float32)
        expected = tensor.float().flatten()
        numbers = ~expected.isnan()
        assert torch.equal(actual.isnan(), ~numbers)
        assert torch.equal(actual[numbers].view(torch.int32), expected[numbers].view(torch.int32))
        if tensor.shape in MATRIX_SHAPES:
            assert (matrix["rows"], matrix["columns"]) == MATRIX_SHAPES[tensor.shape]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_reads_one_file(driver, tmp_path, dtype):
    tensors = random_tensors(dtype)
    unused = {"position_ids": torch.arange(3), "mask": torch.tensor([True])}
    save_file(tensors | unused, tmp_path / WEIGHTS, metadata={"format": "pt"})
    assert_reads(driver.on(tmp_path), tensors)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_widens_every_value_exactly(driver, tmp_path, dtype):
    tensors = {"all": torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)}
    save_file(tensors, tmp_path / WEIGHTS)
    assert_reads(driver.on(tmp_path), tensors)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_reads_shards_from_a_folder_the_hub_and_the_cache(driver, hub, tmp_path, dtype):
    tensors = random_tensors(dtype)
    folder = tmp_path / "model"
    folder.mkdir()
    save_torch_state_dict(dict(tensors), folder, max_shard_size=100)
    assert len(list(folder.glob("*.safetensors"))) > 1
    hub.publish(MODEL, folder)
    assert_reads(driver.on(folder), tensors)
    assert_reads(driver, tensors)
    hub.stop()
    assert_reads(driver, tensors)


def test_refuses_pickled_weights_without_downloading_them(driver, hub):
    hub.publish(MODEL, {"pytorch_model.bin": b"PK"})
    error = driver.error("tensor", json.dumps({"name": "weight", "shape": [1]}))
    assert "only as pytorch_model.bin" in error
    assert hub.downloads() == []
