"""The forms that media takes in a request, and the fields that shape it."""

import base64
import io

import pytest
from PIL import Image

from tests.server.calling import about, media_of, part, refusal, text_of
from tests.support.command import run_json
from tests.support.server import media_part, question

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


@pytest.mark.parametrize(("fields", "used"), [({}, 4), ({"num_frames": 2}, 2)])
def test_a_frame_list_is_cut_with_a_warning(server, fields, used):
    reply = server.chat(frame_list(34, **fields))
    assert media_of(reply)["times"] == list(range(used))
    assert f"first {used} of its 34" in reply["stillframe"]["warnings"][0]
    assert text_of(reply) == text_of(server.chat(frame_list(used, **fields)))


def test_a_frame_list_without_a_cap_is_used_to_its_end(server):
    reply = server.chat(frame_list(34, fps=1))
    assert (media_of(reply)["times"], reply["stillframe"]["warnings"]) == (list(range(34)), [])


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


@pytest.mark.parametrize(
    "spell",
    [
        lambda url: {"type": "input_video", "input_video": {"data": url}},
        lambda url: {"type": "input_video", "input_video": {"data": url.partition(",")[2]}},
        lambda url: {"type": "video", "video": url},
    ],
    ids=["input_video", "bare base64", "video"],
)
def test_other_servers_shapes_for_a_video(server, clip, spell):
    spelled = question(spell(media_part(clip)["video_url"]["url"]), max_tokens=1)
    assert first_logprob(server, spelled) == near(
        first_logprob(server, question(clip, max_tokens=1))
    )


def test_a_track_is_chosen_by_a_part_a_request_or_a_flag(server, draw):
    small, large = "testsrc2=size=64x48:duration=1", "testsrc2=size=96x48:duration=1"
    dashcam = draw("dashcam.mp4", small, "-f", "lavfi", "-i", large, "-map", "0", "-map", "1")

    def width(part, **fields):
        return media_of(server.chat(question(part, max_tokens=1, **fields)))["width"]

    video = media_part(dashcam)
    assert (width(video), width(video | {"track": 1}), width(video | {"track": 0})) == (64, 96, 64)
    assert width(video, media_io_kwargs={"video": {"track": 1}}) == 96
    model = server.call("/v1/models")[1]["data"][0]["root"]
    assert run_json("inspect", dashcam, "--model", model, "--video-track", 1)["width"] == 96
    assert "no video track 2" in refusal(server, question(video | {"track": 2}))


def test_a_list_of_urls_is_a_list_of_frames(server):
    urls = [f"data:image/jpeg;base64,{encoded(frame, 'JPEG')}" for frame in pictures(3)]
    listed = question({"type": "video", "video": urls, "fps": 2}, "What is it?", max_tokens=4)
    assert media_of(server.chat(listed))["times"] == [0, 0.5, 1]
    assert first_logprob(server, listed) == near(first_logprob(server, frame_list(3, fps=2)))


def test_fps_may_be_a_list_with_a_rate_for_each_video(serve, clip):
    def asking(*rates):
        return question(clip, clip, max_tokens=1, mm_processor_kwargs={"fps": rates})

    def frames(*rates):
        return [len(video["times"]) for video in server.chat(asking(*rates))["stillframe"]["media"]]

    with serve() as server:
        assert (frames(2.0), frames(2.0, 0.5)) == ([12, 12], [12, 3])
        assert "3 rates, for 2 video(s)" in refusal(server, asking(1, 2, 3))


@pytest.mark.parametrize(
    ("message", "key"),
    [
        ({"content": "What?", "images": ["AAAA"]}, "messages[0].images"),
        ({"content": "", "text": "What?"}, "messages[0].text"),
        ({"content": [{"type": "text", "text": "a", "image_url": "b"}]}, "content[0].image_url"),
        ({"content": [part("data:,", text="What?")]}, "content[0].text"),
        ({"content": [part("data:,", resized_width=56)]}, "content[0].resized_width"),
        ({"content": [{"image_url": {"url": "data:,", "crop": [1]}}]}, "image_url.crop"),
        ({"content": [{"image_url": {"url": "data:,", "detail": "tiny"}}]}, "image_url.detail"),
        ({"content": [part("data:,", "video", max_pixels=4096)]}, "content[0].max_pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_key_that_would_be_dropped_is_refused(server, message, key):
    assert f"{key} " in refusal(server, {"messages": [{"role": "user", **message}]})


def test_what_clients_copy_back_from_a_response_is_let_through(server):
    text = {"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}
    echoed = {"refusal": None, "tool_calls": [], "annotations": [], "reasoning_content": "Hm."}

    def chat(first, more):
        turns = [{"role": "user", "content": first}, {"role": "assistant", "content": "Hi", **more}]
        return {"messages": [*turns, {"role": "user", "content": "Why?"}], "temperature": 0}

    noisy, plain = (chat(*each) | {"max_tokens": 1} for each in [([text], echoed), ("Hello", {})])
    assert first_logprob(server, noisy) == near(first_logprob(server, plain))
