"""One image or video gives one answer, in whichever form Python holds it."""

import base64
import io
import re

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from stillframe import Error
from tests.python.asking import (
    GREEDY,
    about,
    assert_as_the_command,
    assert_same,
    chat,
    logprobs,
    turn,
)
from tests.support.drawing import drifting, save_clip, save_photo, texture

IMAGE_FORMS = {
    "text": str,
    "bytes": lambda file: file.read_bytes(),
    "url": lambda file: f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}",
    "pillow": Image.open,
    "opaque": lambda file: Image.open(file).convert("RGBA"),
    "array": lambda file: np.array(Image.open(file)),
    "strided": lambda file: np.array(Image.open(file))[..., ::-1].copy()[..., ::-1],
    "tensor": lambda file: torch.from_numpy(np.array(Image.open(file))).permute(2, 0, 1).float(),
}


@pytest.mark.parametrize("form", IMAGE_FORMS)
def test_an_image(llm, photo, form):
    assert_same(about(llm, "image", IMAGE_FORMS[form](photo)), about(llm, "image", photo))


def test_the_parts_of_a_chat(llm, photo):
    expected = about(llm, "image", photo)
    url = {"url": IMAGE_FORMS["url"](photo)}
    assert_same(chat(llm, {"type": "image_url", "image_url": url}), expected)
    assert_same(chat(llm, {"type": "image_pil", "image_pil": Image.open(photo)}), expected)


@pytest.mark.parametrize("kind", ["image", "video"])
@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_url_part_reads_no_local_file(llm, photo, kind, scheme):
    with pytest.raises(Error, match=r"allowed_local_media_path|its URL must start with"):
        chat(llm, {"type": f"{kind}_url", f"{kind}_url": {"url": f"{scheme}{photo}"}})


def test_a_pillow_image_is_shown_as_its_file_would_be(llm, tmp_path):
    picture = Image.fromarray(texture((120, 90)))
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.save(file := tmp_path / "turned.png", exif=exif)
    assert_same(about(llm, "image", Image.open(file)), about(llm, "image", file))


def test_prompts_may_share_an_image_that_is_not_yet_loaded(llm, tmp_path):
    file = save_photo(tmp_path / "large.png", (900, 900))
    for output in llm.chat([turn({"image": Image.open(file)})] * 6, GREEDY):
        assert_same(output, about(llm, "image", file), within=1e-4)


def test_a_video_as_frames(llm, model, tmp_path):
    """Grey, so that the file holds the very same levels."""
    frames = np.stack(drifting(50, size=(140, 84)))[..., :1].repeat(3, axis=3) // 255 * 255
    frames[:, :40] = (np.arange(50)[:, None] > np.arange(0, 50, 5).repeat(14))[
        :, None, :, None
    ] * 255
    file = save_clip(tmp_path / "a.mp4", list(frames))
    expected = about(llm, "video", file.read_bytes())
    assert_as_the_command(expected, model, file)

    indices = [round(10 * time) for time in expected.stillframe["media"][0]["times"]]
    sampled = {"fps": 10, "frames_indices": indices, "total_num_frames": 50}
    for video in [
        (frames, {"fps": 10, "do_sample_frames": True}),
        (frames[indices], sampled),
        ([Image.fromarray(frame) for frame in frames[indices]], sampled),
        (torch.from_numpy(frames[indices]).permute(0, 3, 1, 2), sampled),
    ]:
        assert_same(about(llm, "video", video), expected)


def test_frames_without_a_rate_get_a_warning(llm):
    with pytest.warns(UserWarning, match="video 0: no fps was given, so 2 is assumed"):
        output = about(llm, "video", np.stack(drifting(4)))
    assert output.stillframe["media"][0]["times"] == [0, 0.5, 1, 1.5]


EIGHT = np.stack(drifting(8))


@pytest.mark.parametrize(
    ("part", "options", "last"),
    [
        ({"video": EIGHT, "fps": 10}, {}, 0.7),
        ({"video": EIGHT}, {"media_io_kwargs": {"video": {"fps": 10}}}, 0.7),
        ({"video": (EIGHT, {"duration": 16})}, {}, 14),
        ({"video": (EIGHT, {"fps": 30, "duration": 60})}, {}, 1799 / 30),
        (
            {
                "video": (
                    EIGHT,
                    {
                        "total_num_frames": 1800,
                        "duration": 60,
                        "frames_indices": range(0, 1800, 225),
                    },
                )
            },
            {},
            52.5,
        ),
        (
            {"video": (EIGHT, {"fps": 10, "do_sample_frames": True})},
            {"mm_processor_kwargs": {"do_sample_frames": False}},
            0.7,
        ),
    ],
)
def test_frames_are_timed_by_whatever_is_given(llm, part, options, last):
    report = chat(llm, part, **options).stillframe
    times = report["media"][0]["times"]
    assert (len(times), times[-1], report["warnings"]) == (8, pytest.approx(last), [])


def test_frames_as_a_list_of_files(llm, tmp_path):
    files = [save_photo(tmp_path / f"{seed}.png", (84, 56), seed) for seed in range(4)]
    pictures = [Image.open(file) for file in files]
    assert_same(chat(llm, {"video": files, "fps": 1}), chat(llm, {"video": pictures, "fps": 1}))


def test_only_a_part_of_its_own_type_names_a_file(llm, tmp_path):
    file = str(save_photo(tmp_path / "private.png", (84, 56)))
    with pytest.raises(Error, match="image is not supported"):
        chat(llm, {"type": "text", "text": "Hello", "image": file})


def test_a_parts_options_are_used_or_refused(llm):
    picture = Image.fromarray(texture((168, 168)))
    output = chat(llm, {"image": picture, "max_pixels": 4 * 28 * 28})
    assert output.stillframe["media"][0]["tokens"] == 4
    with pytest.raises(Error, match="resized_width"):
        chat(llm, {"image": picture, "resized_width": 56})


def test_a_uuid_stands_for_the_scripts_own_media(llm):
    sent = chat(llm, {"image_pil": Image.fromarray(texture((84, 84), seed=3)), "uuid": "mine"})
    assert_same(chat(llm, {"type": "image_url", "uuid": "mine"}), sent, within=1e-4)


def test_an_array_that_is_filled_again_is_another_image(llm):
    pixels = texture((84, 84)).copy()
    before = about(llm, "image", pixels)
    assert about(llm, "image", pixels.copy()).stillframe["media"][0]["patches_encoded"] == 0
    pixels[:] = texture((84, 84), seed=1)
    assert logprobs(about(llm, "image", pixels)) != pytest.approx(logprobs(before), abs=0.01)


GREY = np.full((2, 56, 56, 3), 128, np.uint8)


@pytest.mark.parametrize(
    ("kind", "item", "cause"),
    [
        ("image", GREY[0] / 255, "image 0: its levels run from 0.501961 to 0.501961"),
        ("image", np.ones((56, 56, 3)), "its levels run from 1 to 1"),
        ("image", np.linspace(-4, 5, 64 * 64).reshape(64, 64), "its levels run from -4 to 5"),
        ("image", io.BytesIO(), "image 0: is a BytesIO"),
        ("image", "s3://bucket/a.png", "its URL must start with"),
        ("image", GREY[0] * np.nan, "its levels run from nan"),
        ("image", GREY[0, ..., :2], "1, 3 or 4 channels"),
        ("image", GREY[0, :0], "has no pixels"),
        ("image", b"not a picture", "image 0: "),
        ("image", [None], "image 0: is None"),
        ("video", GREY[0], "a video has four axes"),
        ("video", [GREY[0], GREY[0, :28]], "its frames differ in size"),
        ("video", (GREY, {"fps": 0}), "fps must be above 0"),
        ("video", (GREY, {"fps": 2, "frames_indices": [0]}), "has 2 frames, and frames_indices 1"),
        ("video", (GREY, {"fps": 2, "frames_indices": [5, 1]}), "video 0: "),
        ("audio", GREY, "multi_modal_data has 'audio'"),
    ],
)
def test_bad_media(llm, kind, item, cause):
    with pytest.raises(Error, match=re.escape(cause)):
        about(llm, kind, item)
