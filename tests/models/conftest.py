"""Fixtures for Gemma and Nemotron. The folders of the other families override them."""

import contextlib
import functools
import shutil

import pytest

from tests.models.asking import FLOAT32
from tests.models.gemma.tiny_gemma import GemmaOracle, save_tiny_gemma
from tests.models.gemma.tiny_gemma4 import KINDS, Gemma4Oracle, save_tiny_gemma4
from tests.models.nemotron.tiny_nemotron import NemotronOracle, save_tiny_nemotron
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.server import Server

FAMILIES = {
    "gemma": (save_tiny_gemma, GemmaOracle),
    "nemotron": (save_tiny_nemotron, NemotronOracle),
    **{kind: (functools.partial(save_tiny_gemma4, kind=kind), Gemma4Oracle) for kind in KINDS},
}


@pytest.fixture(params=["gemma", "nemotron"])
def family(request):
    """A test narrows this by parametrizing `family` itself."""
    return request.param


@pytest.fixture(scope="package")
def oracle_of(tmp_path_factory):
    @functools.cache
    def oracle_of(family):
        save, oracle = FAMILIES[family]
        return oracle(save(tmp_path_factory.mktemp(family)))

    return oracle_of


@pytest.fixture(scope="package")
def server_of():
    with contextlib.ExitStack() as servers:
        yield functools.cache(lambda model: servers.enter_context(Server(model, *FLOAT32)))


@pytest.fixture(scope="package")
def items_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    files = {
        "photo": save_photo(folder / "photo.png", (150, 100)),
        "square": save_photo(folder / "square.png", (50, 50), seed=1),
        "clip": save_clip(folder / "clip.mp4", drifting(50, seed=2)),
        "short": save_clip(folder / "short.mp4", drifting(23, seed=3)),
    }
    item = functools.cache(lambda oracle, name: oracle.item(files[name]))
    return lambda oracle, names: [item(oracle, name) for name in names.split()]


@pytest.fixture
def oracle(oracle_of, family):
    return oracle_of(family)


@pytest.fixture
def server(server_of, oracle):
    return server_of(oracle.folder)


@pytest.fixture
def items(items_of, oracle):
    return functools.partial(items_of, oracle)


@pytest.fixture
def model(oracle):
    return oracle.folder


@pytest.fixture
def model_copy(model, tmp_path):
    """A model that a test may change."""
    return shutil.copytree(model, tmp_path / "model")
