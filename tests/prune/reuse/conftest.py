import contextlib
import functools

import pytest

from tests.prune.reuse.oracle import QwenReuseOracle, SmolReuseOracle
from tests.prune.reuse.scenes import SLICES, STAGES
from tests.support.server import Server


@pytest.fixture(params=STAGES)
def family(request):
    """A test narrows this by parametrizing `family` itself."""
    return request.param


@pytest.fixture(scope="package")
def model_of(request, long_model_of):
    return lambda family: (
        request.getfixturevalue("tiny_model") if family == "smolvlm" else long_model_of(family)
    )


@pytest.fixture(scope="package")
def oracle_of(model_of):
    return functools.cache(
        lambda family: (SmolReuseOracle if family == "smolvlm" else QwenReuseOracle)(
            model_of(family)
        )
    )


@pytest.fixture(scope="package")
def server_of(model_of):
    from tests.prune.reuse.asking import FLOAT32

    flags = (*FLOAT32, "--scheduling-policy", "priority")
    with contextlib.ExitStack() as servers:
        yield functools.cache(
            lambda family: servers.enter_context(Server(model_of(family), *flags))
        )


@pytest.fixture(scope="package")
def clip_on(tmp_path_factory):
    @functools.cache
    def clip_on(stage, scene, slices=SLICES):
        file = tmp_path_factory.mktemp(scene) / "clip.mp4"
        return stage.save(file, stage.frames(scene, slices))

    return clip_on


@pytest.fixture
def model(model_of, family):
    return model_of(family)


@pytest.fixture
def oracle(oracle_of, family):
    return oracle_of(family)


@pytest.fixture
def server(server_of, family):
    return server_of(family)


@pytest.fixture
def stage(family):
    return STAGES[family]


@pytest.fixture
def clip_of(clip_on, stage):
    return functools.partial(clip_on, stage)
