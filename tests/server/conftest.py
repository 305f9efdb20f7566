from functools import partial

import pytest

from tests.server.calling import SMALL
from tests.server.mock_media import MockMedia
from tests.support.server import Server


@pytest.fixture(scope="session")
def serve(tiny_model):
    """Starts a server of the tiny model, with more flags."""
    return partial(Server, tiny_model, *SMALL)


@pytest.fixture(scope="module")
def server(serve, request):
    """One server for each test file, started with that file's FLAGS."""
    with serve(*getattr(request.module, "FLAGS", ())) as server:
        yield server


@pytest.fixture
def media(photo):
    with MockMedia(photo.read_bytes()) as mock:
        yield mock
