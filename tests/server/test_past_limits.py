"""Under a memory cap, an input past each limit is refused by name, and the server goes on."""

import subprocess

import pytest

from tests.support.past_limits import MODEL_FILES, REQUESTS, capped_server, hello
from tests.support.server import CHAT


@pytest.fixture(scope="module")
def capped(tiny_model, tmp_path_factory):
    with capped_server(tiny_model, tmp_path_factory.mktemp("past-limits")) as both:
        yield both


@pytest.mark.parametrize("excess", REQUESTS, ids=lambda excess: excess.name)
def test_a_request_past_a_limit_fails_alone(capped, excess):
    server, files = capped
    status, reply = server.call(CHAT, excess.body(files))
    assert status == (413 if excess.name == "body" else 400), reply
    assert excess.cause in reply["error"]["message"]
    assert server.chat(hello())["usage"]["completion_tokens"] == 1


@pytest.mark.parametrize("excess", MODEL_FILES, ids=lambda excess: excess.name)
def test_a_models_file_past_a_limit_is_named(tiny_model, tmp_path, excess):
    command = excess.command(tiny_model, tmp_path)
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert excess.file in result.stderr
    assert excess.cause in result.stderr
