"""A uuid stands for media that its own client sent, and never for another's."""

import base64
import io

import pytest
from PIL import Image

from tests.server.calling import media_of, part, refusal, text_of
from tests.support.server import CHAT, media_part, question

FLAGS = ("--api-key", "first", "second", "--enable-prompt-tokens-details")
FIRST, SECOND = ({"Authorization": f"Bearer {key}"} for key in ("first", "second"))


def picture(colour, **fields):
    png = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(png, "PNG")
    return part("data:image/png;base64," + base64.b64encode(png.getvalue()).decode(), **fields)


def bare(uuid):
    return {"type": "image_url", "uuid": uuid}


def asking(*parts, **fields):
    return question(*parts, "What?", max_tokens=2, logprobs=True, **fields)


def chat(server, body, headers=FIRST):
    status, reply = server.call(CHAT, body, headers)
    assert status == 200, reply
    return reply


def seen(server, body, headers=FIRST):
    """A fingerprint of what the model saw."""
    (step, *_) = chat(server, body, headers)["choices"][0]["logprobs"]["content"]
    return pytest.approx(step["logprob"], abs=1e-4)


@pytest.mark.parametrize(("kind", "file"), [("image", "photo"), ("video", "clip")])
def test_a_uuid_stands_for_media_that_was_sent(server, request, kind, file):
    def with_uuid(media, **fields):
        return asking(media | {"uuid": f"one {kind}"}, **{"cache_salt": "mine"} | fields)

    key = f"{kind}_url"
    absent = {"type": key, key: None}
    assert "messages[0].content[0]" in refusal(server, with_uuid(absent), headers=FIRST)
    sent = chat(server, with_uuid(media_part(request.getfixturevalue(file))))
    for omitted in (absent, {"type": key}, {"type": key, key: {}}, part(None, kind)):
        recalled = chat(server, with_uuid(omitted))
        assert text_of(recalled) == text_of(sent)
        assert media_of(recalled) == media_of(sent) | {"patches_encoded": 0}
    other_view = {"image": {"rgba_background_color": [1, 2, 3]}, "video": {"num_frames": 3}}
    assert "uuid" in refusal(server, with_uuid(absent, media_io_kwargs=other_view), headers=FIRST)


def test_without_a_salt_a_uuid_reaches_nothing(serve, server):
    with serve() as open_server:
        for each in (server, open_server):
            chat(each, asking(picture("red", uuid="door")))
            stranger = asking(bare("door"), return_overlay=True)
            assert "cache_salt" in refusal(each, stranger, headers=FIRST)


@pytest.mark.parametrize(
    ("key", "salt"), [(SECOND, "mine"), (FIRST, "theirs")], ids=["key", "salt"]
)
def test_another_client_can_neither_reach_nor_change_it(server, key, salt):
    uuid = f"yard of {salt}"
    red = chat(server, asking(picture("red", uuid=uuid), cache_salt="mine"))
    assert "uuid" in refusal(server, asking(bare(uuid), cache_salt=salt), headers=key)
    chat(server, asking(picture("blue", uuid=uuid), cache_salt=salt), key)
    (step, *_) = red["choices"][0]["logprobs"]["content"]
    assert step["logprob"] == seen(server, asking(bare(uuid), cache_salt="mine"))


def test_another_key_cannot_tell_what_was_sent(server):
    body = asking(picture("olive"))
    chat(server, body)
    own, other = chat(server, body), chat(server, body, SECOND)
    assert media_of(own)["patches_encoded"] == 0 < media_of(other)["patches_encoded"]
    assert other["usage"]["prompt_tokens_details"]["cached_tokens"] == 0


@pytest.mark.parametrize(
    ("resent", "fields"),
    [
        (part("data:image/png;base64,AAAA"), {}),
        (picture("blue"), {"top_p": 2}),
        (picture("blue"), {"bad_words": ["a"]}),
        (picture("blue", crop=[1]), {}),
    ],
    ids=["bad media", "bad sampling", "unsupported field", "bad part"],
)
def test_a_refused_request_does_not_leave_the_old_meaning(server, resent, fields):
    chat(server, asking(picture("red", uuid="gate"), cache_salt="mine"))
    refusal(server, asking(resent | {"uuid": "gate"}, cache_salt="mine", **fields), headers=FIRST)
    assert "uuid" in refusal(server, asking(bare("gate"), cache_salt="mine"), headers=FIRST)


@pytest.mark.parametrize("salt", [{}, {"cache_salt": "mine"}], ids=str)
def test_within_a_request_it_means_the_part_before(server, salt):
    chat(server, asking(picture("red", uuid="hall"), **salt))
    repeated = seen(server, asking(picture("blue", uuid="hall"), bare("hall"), **salt))
    assert repeated.expected == seen(server, asking(picture("blue"), picture("blue")))
    assert repeated.expected != seen(server, asking(picture("blue"), picture("red")))


def test_a_reused_uuid_does_not_displace_what_is_sent(server):
    red, blue = (
        seen(server, asking(picture(colour, uuid="same"), cache_salt="mine"))
        for colour in ("red", "blue")
    )
    assert red != blue.expected == seen(server, asking(picture("blue")))
