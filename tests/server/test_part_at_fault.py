"""An error's `param` names the media part at fault, at whichever stage that part fails."""

import base64

import pytest

from tests.server.calling import part
from tests.support.server import CHAT, media_part, question


def data_url(content):
    return "data:image/png;base64," + base64.b64encode(content).decode()


FAULTY = {
    "loading": lambda _: part("data:image/png,abc"),
    "recalling": lambda _: {"type": "image_url", "uuid": "never sent"},
    "probing": lambda _: part(data_url(b"not a picture")),
    "decoding": lambda png: part(data_url(png[: len(png) // 2])),
}


@pytest.mark.parametrize("stage", FAULTY)
def test_param_is_the_place_of_the_part(server, photo, stage):
    body = question(media_part(photo), FAULTY[stage](photo.read_bytes()), "What?")
    status, reply = server.call(CHAT, body)
    assert (status, reply["error"]["param"]) == (400, "messages[0].content[1]")
