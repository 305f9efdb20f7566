import os
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.command import with_plugins

PLUGINS = os.environ.get(
    "STILLFRAME_GGML_PLUGINS", ROOT / "build/ggml-plugins/lib/stillframe/plugins"
)


@pytest.fixture
def env(bin_folder, tmp_path):
    """Vulkan gets lavapipe alone, even on a machine with a GPU. `tmp_path` is the spy's folder."""
    [lavapipe] = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
    return with_plugins(
        STILLFRAME_PLUGIN_PATH=PLUGINS,
        VK_DRIVER_FILES=lavapipe,
        GGML_VK_VISIBLE_DEVICES=0,
        LD_PRELOAD=bin_folder / "ggml_spy.so",
        GGML_SPY=tmp_path,
    )
