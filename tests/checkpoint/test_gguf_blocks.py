"""ggml's types of tensor, against the dequantizing code of the `gguf` package."""

import json

import gguf
import numpy as np
import pytest

TYPES = "F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS"


@pytest.mark.parametrize("name", TYPES.split())
def test_any_bytes_give_what_ggufs_own_code_gives(driver, tmp_path, name):
    kind = gguf.GGMLQuantizationType[name]
    block_size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    shape = (24, 512)
    stored = np.random.default_rng(0).integers(
        256, size=(shape[0], shape[1] // block_size * block_bytes), dtype=np.uint8
    )
    (tmp_path / "blocks").write_bytes(stored.tobytes())
    wanted = {"name": "blocks", "shape": shape, "ggml_type": int(kind)}
    [tensor] = driver.on(tmp_path).answers("tensor", json.dumps(wanted))
    actual = np.array(tensor["bits"], np.uint32).view(np.float32).reshape(shape)
    with np.errstate(invalid="ignore"):
        expected = gguf.dequantize(stored, kind)
    is_finite = np.isfinite(expected)
    assert is_finite.mean() > 0.75
    assert np.array_equal(np.isfinite(actual), is_finite)
    np.testing.assert_allclose(actual[is_finite], expected[is_finite], rtol=1e-4)
