from pathlib import Path

import pytest

from harness import DEFAULT_MODEL
from harness.command import BIN_FOLDER


@pytest.fixture(scope="session")
def bin_folder():
    """Where the command and the test drivers were built."""
    return BIN_FOLDER.resolve()


@pytest.fixture(scope="session")
def real_model():
    """A folder with the default model's real files."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.safetensors"]))
