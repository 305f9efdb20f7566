"""The forms that media takes in a request, and the fields that shape it."""

import base64
import io

import pytest
from PIL import Image

from harness.server import media_part, question
from server.calling import about, media_of, part, refusal, text_of

FLAGS = ("--num-frames", 4, "--limit-mm-per-prompt", '{"image": 2, "video": 1}')
URL_SAFE = str.maketrans("+/", "-_")


def encoded(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return base64.b64encode(buffer.getvalue()).decode()


def pictures(count):
    return [Image.new("RGB", (48, 32), (i * 60 % 256, 255 - i * 5, 90)) for i in range(count)]


def frame_list(count, **timing):
    url = "data:video/jpeg;base64," + ",".join(encoded(frame, "JPEG") for frame in pictures(count))
    return about(url, "video", media_io_kwargs={"video": timing})


def first_logprob(server, body):
    """A fingerprint of what the model saw."""
    reply = server.chat(body | {"logprobs": True})
    return reply["choices"][0]["logprobs"]["content"][0]["logprob"]


def near(logprob):
    return pytest.approx(logprob, abs=1e-4)


@pytest.mark.parametrize(
    "spell",
    [
        lambda digits: part(f"data:image/png;base64,{digits}".replace("A", "A\r\n") + "\n"),
        lambda digits: part(f"data:image/png;base64,{digits.rstrip('=')}"),
        lambda digits: part(f"data:image/jpeg;base64,{digits}"),
        lambda digits: part(f"data:image/png;charset=utf-8;base64,{digits}"),
        lambda digits: part(f"data:video/mp4;base64,{digits}", "video"),
        lambda digits: {"image_url": f"data:;base64,{digits}"},
        lambda digits: {"image_url": {"url": f"data:image/png;base64,{digits}", "detail": "auto"}},
        lambda digits: part(f"data:image/png;base64,{digits.translate(URL_SAFE)}"),
        lambda digits: part(f"DATA:IMAGE/PNG;BASE64,{digits}"),
    ],
    ids=[
        *("line breaks", "no padding", "wrong type", "parameter", "as video", "bare", "detail"),
        *("URL-safe", "capitals"),
    ],
)
def test_spellings_of_one_image(server, photo, spell):
    spelled = spell(base64.b64encode(photo.read_bytes()).decode())
    reply = server.chat(question(spelled, "What?", max_tokens=4))
    assert text_of(reply) == text_of(server.chat(question(photo, "What?", max_tokens=4)))


@pytest.mark.parametrize(
    "stated",
    ["video/webm;codecs=vp8,opus", "application/octet-stream", "image/jpeg", "video/jpeg", "None"],
)
def test_the_stated_type_of_a_video_counts_for_nothing(server, clip, stated):
    url = f"data:{stated};base64,{base64.encodebytes(clip.read_bytes()).decode()}"
    clean = question(clip, "What is it?", max_tokens=4)
    assert first_logprob(server, about(url, "video")) == near(first_logprob(server, clean))


def test_bytes_that_python_printed_are_named(server, photo):
    url = f"data:image/png;base64,{base64.b64encode(photo.read_bytes())}"
    assert """it has "'" at byte 1""" in refusal(server, about(url))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "bad",
    [
        part("data:image/png;base64,@@@@"),
        part("data:image/png;base64,"),
        part("data:image/png;base64,bm90IGEgcGljdHVyZQ=="),
        part("data:image/png,raw"),
        part("data:video/jpeg;base64,", "video"),
        part(f"data:video/jpeg;base64,{encoded(pictures(1)[0], 'JPEG')},AAAA", "video"),
        part("data:image/png;base64," + encoded(Image.radial_gradient("L"), "PNG")[:400]),
        part("photo.png"),
        part(""),
        part(5),
        {"type": "image_url"},
        {"type": "input_audio", "input_audio": {"data": "", "format": "wav"}},
        {"type": "text"},
    ],
    ids=lambda bad: str(bad)[:70],
)
def test_a_bad_part_is_named_before_any_streamed_byte(server, photo, bad, stream):
    body = question(photo, bad, max_tokens=1, stream=stream)
    assert "messages[0].content[1]" in refusal(server, body)


def test_a_gif_is_its_first_frame_or_a_video(server):
    first, *rest = pictures(3)
    gif = encoded(first, "GIF", save_all=True, append_images=rest, duration=1000)
    as_image = about(f"data:image/gif;base64,{gif}")
    assert media_of(server.chat(as_image))["kind"] == "image"
    still = about(f"data:image/png;base64,{encoded(first, 'PNG')}")
    assert first_logprob(server, as_image) == near(first_logprob(server, still))
    video = media_of(server.chat(about(f"data:image/gif;base64,{gif}", "video")))
    assert (video["kind"], video["duration"], video["times"]) == ("video", 3, [0, 1, 2])


@pytest.mark.parametrize(
    ("timing", "times", "duration"),
    [
        ({}, [0, 1, 2], 3),
        ({"fps": 4}, [0, 0.25, 0.5], 0.75),
        ({"fps": 10, "frames_indices": [0, 5, 40], "total_num_frames": 60}, [0, 0.5, 4], 6),
        ({"frames_indices": [1, 2, 7], "duration": 9.5}, [1, 2, 7], 9.5),
    ],
    ids=str,
)
def test_a_frame_list_is_timed_and_not_resampled(server, timing, times, duration):
    video = media_of(server.chat(frame_list(3, **timing)))
    assert (video["kind"], video["times"], video["duration"]) == ("video", times, duration)


@pytest.mark.parametrize(("fields", "used"), [({}, 4), ({"num_frames": 2}, 2), ({"fps": 1}, 32)])
def test_a_frame_list_is_cut_with_a_warning(server, fields, used):
    reply = server.chat(frame_list(34, **fields))
    assert media_of(reply)["times"] == list(range(used))
    assert f"first {used} of its 34" in reply["stillframe"]["warnings"][0]
    assert text_of(reply) == text_of(server.chat(frame_list(used, **fields)))


@pytest.mark.parametrize(
    "timing",
    [
        {"frames_indices": []},
        {"frames_indices": [0, 1]},
        {"frames_indices": [2, 1, 0]},
        {"frames_indices": [-1, 0, 1]},
        {"duration": 1},
        {"fps": 0},
        {"fps": 1e-300},
        {"num_frames": 0},
    ],
    ids=str,
)
def test_impossible_timing_is_refused(server, timing):
    (key,) = timing
    assert key in refusal(server, frame_list(3, **timing))


@pytest.mark.parametrize(("video", "frames"), [({}, 4), ({"num_frames": 2}, 2), ({"fps": 2}, 12)])
def test_fps_or_num_frames_replaces_both_of_the_servers(server, clip, video, frames):
    reply = server.chat(question(clip, max_tokens=1, media_io_kwargs={"video": video}))
    assert len(media_of(reply)["times"]) == frames


def test_mm_processor_kwargs_last_for_one_request(server, photo):
    whole, tiled = (
        media_of(server.chat(question(photo, max_tokens=1, mm_processor_kwargs=options)))
        for options in ({"do_image_splitting": False}, None)
    )
    assert whole["tokens"] == 16 < tiled["tokens"]


def test_transparency_takes_the_requests_background(server):
    def seen(colour, **fields):
        url = "data:image/png;base64," + encoded(Image.new("RGBA", (64, 64), colour), "PNG")
        return first_logprob(server, about(url, **fields))

    on_black = {"image": {"rgba_background_color": [0, 0, 0]}}
    assert seen((9, 9, 9, 0)) == near(seen("white")) != seen("black")
    assert seen((9, 9, 9, 0), media_io_kwargs=on_black) == near(seen("black"))


@pytest.mark.parametrize(("kind", "file"), [("image", "photo"), ("video", "clip")])
def test_pruning_is_set_for_each_request(server, request, kind, file):
    body = question(request.getfixturevalue(file), max_tokens=1)
    pruned = server.chat(body | {f"{kind}_pruning_rate": 0.5, f"{kind}_pruning_method": "random"})
    plain = server.chat(body)
    assert media_of(pruned)["pruning"] == {"method": "random", "rate": 0.5}
    assert media_of(plain)["pruning"] is None
    dropped = media_of(plain)["tokens_kept"] - media_of(pruned)["tokens_kept"]
    assert plain["usage"]["prompt_tokens"] - pruned["usage"]["prompt_tokens"] == dropped > 0


def test_counts_are_limited_by_what_the_content_is(server, photo, clip):
    assert len(server.chat(question(photo, clip, photo, max_tokens=1))["stillframe"]["media"]) == 3
    disguised = part(media_part(clip)["video_url"]["url"], "image")
    for parts in ([photo] * 3, [clip] * 2, [clip, disguised]):
        assert "--limit-mm-per-prompt" in refusal(server, question(*parts, max_tokens=1))


@pytest.mark.parametrize(("kind", "file"), [("image", "photo"), ("video", "clip")])
def test_a_uuid_stands_for_media_that_was_sent(server, request, kind, file):
    def asking(media, **fields):
        return question(media | {"uuid": f"one {kind}"}, "What?", max_tokens=4, **fields)

    key = f"{kind}_url"
    absent = {"type": key, key: None}
    assert "messages[0].content[0]" in refusal(server, asking(absent))
    sent = server.chat(asking(media_part(request.getfixturevalue(file))))
    for omitted in (absent, {"type": key}, {"type": key, key: {}}, part(None, kind)):
        recalled = server.chat(asking(omitted))
        assert text_of(recalled) == text_of(sent)
        assert media_of(recalled) == media_of(sent) | {"patches_encoded": 0}
    assert "uuid" in refusal(server, asking(absent, cache_salt="someone else"))
    other_view = {"image": {"rgba_background_color": [1, 2, 3]}, "video": {"num_frames": 3}}
    assert "uuid" in refusal(server, asking(absent, media_io_kwargs=other_view))


def test_a_reused_uuid_does_not_displace_what_is_sent(server):
    def seen(colour, **fields):
        url = "data:image/png;base64," + encoded(Image.new("RGB", (64, 64), colour), "PNG")
        return first_logprob(server, question(part(url, **fields), max_tokens=1))

    red, blue = seen("red", uuid="same"), seen("blue", uuid="same")
    assert red != near(blue) == seen("blue")
