import functools
import itertools
import json

import numpy as np
import pytest
from PIL import Image

from tests.media.driver import Driver
from tests.media.kinds import PATTERN, draw, draw_kind
from tests.support.command import run_json


@pytest.fixture
def media(bin_folder, tmp_path):
    return Driver(bin_folder / "media_driver", tmp_path)


@pytest.fixture
def make(tmp_path):
    return lambda name, options="", source=PATTERN: draw(tmp_path / name, options, source)


@pytest.fixture(scope="session")
def kind(tmp_path_factory):
    """A clip of `kinds.RECIPES`, which a test must not change."""
    return functools.cache(functools.partial(draw_kind, tmp_path_factory.mktemp("kinds")))


@pytest.fixture
def inspect(long_model_of, tmp_path):
    """Runs `inspect`, and adds the frames that it saves to its report as "pictures". The model
    samples two frames a second, and resizes a side only to make it a multiple of 28."""
    folders = (tmp_path / f"saved-{number}" for number in itertools.count())
    pixels = json.dumps({"min_pixels": 28 * 28, "max_pixels": 10**7})

    def inspect(file, *flags):
        model = ("--model", long_model_of("qwen2_vl"), "--mm-processor-kwargs", pixels)
        report = run_json("inspect", file, *model, "--save-frames", folder := next(folders), *flags)
        report["pictures"] = np.array([Image.open(png) for png in sorted(folder.iterdir())])
        return report

    return inspect
