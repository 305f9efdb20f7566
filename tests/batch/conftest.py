import pytest

from tests.batch.batch_files import Batch


@pytest.fixture
def batch(tiny_model, tmp_path):
    return Batch(tiny_model, tmp_path)
