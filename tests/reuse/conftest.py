import contextlib
import functools

import pytest
import torch

from end_to_end.tiny_model import edit_json
from harness.server import Server
from qwen.tiny_qwen import save_tiny_qwen
from reuse.reuse_oracle import QwenReuseOracle, SmolReuseOracle
from reuse.reuse_scenes import SLICES, STAGES

pytest.register_assert_rewrite("reuse.reusing")

# An answer that runs to the end of this context would outlast any test.
LONG_CONTEXT = 2**18


@pytest.fixture(scope="module", autouse=True)
def one_torch_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(params=STAGES)
def family(request):
    """A test narrows this by parametrizing `family` itself."""
    return request.param


@pytest.fixture(scope="package")
def model_of(request, tmp_path_factory):
    @functools.cache
    def model_of(family):
        if family == "smolvlm":
            return request.getfixturevalue("tiny_model")
        folder = save_tiny_qwen(family, tmp_path_factory.mktemp(family))
        edit_json(
            folder / "config.json",
            lambda config: config["text_config"].update(max_position_embeddings=LONG_CONTEXT),
        )
        return folder

    return model_of


@pytest.fixture(scope="package")
def oracle_of(model_of):
    return functools.cache(
        lambda family: (SmolReuseOracle if family == "smolvlm" else QwenReuseOracle)(
            model_of(family)
        )
    )


@pytest.fixture(scope="package")
def server_of(model_of):
    from reuse.reusing import FLOAT32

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
