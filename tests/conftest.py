import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.fixture(scope="session")
def bin_folder():
    """Where the command and the test drivers were built."""
    return Path(os.environ.get("STILLFRAME_BIN", ROOT / "build" / "bin"))


@pytest.fixture(scope="session")
def real_model():
    """A folder with the default model's real files."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.safetensors"]))
