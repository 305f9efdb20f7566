"""What a container says about the picture is honoured, or the video is refused by name."""

import struct
import subprocess

import av
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from tests.media.driver import RefusedError, difference
from tests.media.headers import (
    LIVE,
    SAMPLE_ENTRY,
    TRACK_ENTRY,
    VIDEO,
    add_property,
    append_to_box,
    box,
    element,
    flv_tag,
    overwrite,
    set_elements,
)
from tests.media.kinds import AV1, SIZE, X264, X265, pyav_frames, turn

SHORT = "-frames:v 3"


def clean_aperture(width, height, right=0, down=0):
    return struct.pack(">8i", 2 * width, 2, height, 1, right, 1, down, 1)


def assert_shows(reply, frames, mean=1):
    assert (reply["size"], reply["warnings"]) == ([frames.shape[2], frames.shape[1]], [])
    assert difference(reply["pictures"], frames).mean() < mean


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_clean_aperture(media, make, degrees):
    stored = make("stored.mov", f"{X264} {SHORT}")
    file = turn(stored, degrees, stored.with_name("a.mov"))
    add_property(file, b"avc1", b"clap", clean_aperture(80, 60, right=-20, down=10))
    visible = pyav_frames(stored)[:, 36:96, 24:104]
    assert_shows(media("video", file), np.rot90(visible, degrees // 90, axes=(1, 2)))


@pytest.mark.parametrize("shown", [(80, 60), (120, 60)], ids=str)
def test_without_pasp_the_size_of_the_track_is_that_of_the_aperture(media, make, shown):
    file = add_property(make("a.mov", f"{X264} {SHORT}"), b"avc1", b"clap", clean_aperture(80, 60))
    overwrite(file, b"pasp", 0, b"free")
    overwrite(file, b"tkhd", 80, struct.pack(">HxxH", *shown))
    assert media("probe", file)["size"] == list(shown)


@pytest.mark.parametrize(
    "clap", [bytes(32), clean_aperture(999, 999), clean_aperture(8, 8, 999, -999), b"\1"]
)
@pytest.mark.xfail(
    b"version 7.1" in subprocess.check_output(["ffmpeg", "-version"]),
    reason="FFmpeg 7.1 will not open the file",
    raises=RefusedError,
    strict=True,
)
def test_an_impossible_aperture_is_passed_over(media, make, clap):
    file = add_property(make("a.mov", f"{X264} {SHORT}"), b"avc1", b"clap", clap)
    assert media("video", file)["picture_sizes"] == [list(SIZE)] * 3


PIXEL_HEIGHT, DISPLAY_WIDTH, DISPLAY_HEIGHT, DISPLAY_UNIT = 0xBA, 0x54B0, 0x54BA, 0x54B2
BOTTOM, TOP, LEFT, RIGHT = 0x54AA, 0x54BB, 0x54CC, 0x54DD


def matroska(make, values):
    return set_elements(make("a.mkv", f"{X264} {SHORT} {LIVE}"), [TRACK_ENTRY, VIDEO], values)


@pytest.mark.parametrize("display", [None, (80, 60), SIZE], ids=str)
def test_a_pixel_crop(media, make, display):
    stated = {DISPLAY_WIDTH: display[0], DISPLAY_HEIGHT: display[1]} if display else {}
    file = matroska(make, {LEFT: 24, RIGHT: 64, TOP: 36, BOTTOM: 16, DISPLAY_UNIT: 0} | stated)
    assert_shows(media("video", file), pyav_frames(file)[:, 36:96, 24:104])


def test_the_display_size_is_that_of_the_cropped_picture(media, make):
    file = matroska(make, {TOP: 52, DISPLAY_WIDTH: 2, DISPLAY_HEIGHT: 1, DISPLAY_UNIT: 3})
    assert media("probe", file)["size"] == [120, 60]


def test_a_crop_that_the_codec_has_made_is_not_made_again(media, make):
    file = matroska(make, {PIXEL_HEIGHT: 128, BOTTOM: 16, DISPLAY_UNIT: 0})
    assert_shows(media("video", file), pyav_frames(file))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("quarters", range(4))
def test_the_orientation_of_an_animated_avif(media, make, quarters, axis):
    file = make("a.avif", f"{AV1} {SHORT} -vf setsar=1")
    frames = pyav_frames(file)
    # Its `moov` comes first, so the new boxes take the place of one that may be left out.
    content = file.read_bytes()
    room = content[content.rindex(b"pasp") - 4 :][:16] + content[content.rindex(b"ccst") - 4 :][:16]
    boxes = box(b"irot", bytes([quarters])) + (b"" if axis is None else box(b"imir", bytes([axis])))
    assert room in content
    file.write_bytes(content.replace(room, boxes + box(b"free", bytes(24 - len(boxes)))))

    with Image.open(file) as image:
        upright = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    turned = np.rot90(frames, quarters, axes=(1, 2))
    turned = turned if axis is None else np.flip(turned, 1 + axis)
    assert difference(turned[0], upright).mean() < 5
    assert_shows(media("video", file), turned)


@pytest.mark.parametrize("premultiplied", [False, True])
def test_the_transparency_of_an_animated_avif(media, tmp_path, premultiplied):
    frames = np.zeros((3, *SIZE[::-1], 4), np.uint8)
    for number, frame in enumerate(frames):
        frame[:] = (200, 40, 80 * number, 255)
        frame[:, 32 * number :, 3] = 100
        frame[64:, :, 3] = 0
    first, *others = images = [Image.fromarray(frame) for frame in frames]
    options = {"duration": 500, "quality": 95, "alpha_premultiplied": premultiplied}
    first.save(file := tmp_path / "a.avif", save_all=True, append_images=others, **options)
    white = Image.new("RGBA", SIZE, "white")
    shown = np.array([Image.alpha_composite(white, image).convert("RGB") for image in images])
    assert_shows(media("video", file, frames=[0, 2, 2]), shown[[0, 2, 2]], mean=2)


@pytest.mark.parametrize(
    ("name", "options", "eye"),
    [
        ("a.mkv", "-metadata:s:v stereo_mode=left_right", np.s_[:, :, :84]),
        ("a.mkv", "-metadata:s:v stereo_mode=right_left", np.s_[:, :, 84:]),
        ("a.mkv", "-metadata:s:v stereo_mode=top_bottom", np.s_[:, :56]),
    ],
    ids=["side-by-side", "swapped", "stacked"],
)
def test_stereoscopic_video_shows_the_left_eye(media, make, name, options, eye):
    file = make(name, f"{X264} {SHORT} {options}")
    assert_shows(media("video", file), pyav_frames(file)[eye])


@pytest.mark.parametrize(("stored", "shown"), [("168x112", [168, 112]), ("336x96", [168, 96])])
def test_a_view_that_the_codec_packed_gets_its_shape_back(media, make, stored, shown):
    width, height = map(int, stored.split("x"))
    source = f"-f lavfi -i color=white:s={width // 2}x{height}:d=0.1,pad={width}:{height}"
    reply = media("video", make("a.mp4", f"{X264} -x264-params frame-packing=3", source))
    assert reply["size"] == shown
    assert np.mean(reply["pictures"]) > 250


def test_interleaved_views_are_refused(media, make):
    file = make("a.mkv", f"{X264} {SHORT} -metadata:s:v stereo_mode=row_interleaved_lr")
    with pytest.raises(RefusedError, match="is stereoscopic 3D with its two views interleaved"):
        media("probe", file)


def test_a_turn_that_is_no_quarter_is_refused(media, kind, tmp_path):
    file = turn(kind("h264.mp4"), 30, tmp_path / "a.mp4")
    with pytest.raises(RefusedError, match="turned by 30 degrees"):
        media("probe", file)


def dolby_vision(make, profile, compatibility):
    flags = profile << 9 | 1 << 3 | 0b101  # Level 1, with metadata and a base layer.
    record = struct.pack(">BBHB19x", 1, 0, flags, compatibility << 4)
    file = make("a.mp4", f"{X265} {SHORT} -tag:v hvc1")
    return add_property(file, b"hvc1", b"dvcC" if profile < 8 else b"dvvC", record)


def test_dolby_vision_is_refused_unless_it_has_an_ordinary_base(media, make, tmp_path):
    file = dolby_vision(make, 5, 0).rename(tmp_path / "five.mp4")
    for each in file, make("five.mkv", "-c copy", f"-i {file}"):
        with pytest.raises(RefusedError, match="is Dolby Vision profile 5"):
            media("probe", each)
    assert len(media("video", dolby_vision(make, 8, 4))["pictures"]) == 3


def test_hevc_whose_transparency_is_not_decoded_is_refused(media, make):
    file = make("a.mov", f"{X265} {SHORT} -tag:v hvc1")
    message = bytes([39 << 1, 1, 165, 4, 0x10, 0x00, 0x7F, 0x90, 0x80])  # alpha_channel_info
    array = struct.pack(">BHH", 39, 1, len(message)) + message
    content = append_to_box(file, (*SAMPLE_ENTRY, b"hvc1", b"hvcC"), array).read_bytes()
    overwrite(file, b"hvcC", 26, bytes([content[content.rindex(b"hvcC") + 26] + 1]))
    with pytest.raises(RefusedError, match="is HEVC with a layer of transparency"):
        media("probe", file)


def test_encrypted_video_is_refused(media, make):
    keys = f"-encryption_scheme cenc-aes-ctr -encryption_key {'1' * 32} -encryption_kid {'2' * 32}"
    aes = element(0x6240, element(0x5033, 1) + element(0x5035, element(0x47E1, 5)))
    webm = set_elements(make("a.mkv", f"{X264} {SHORT} {LIVE}"), [TRACK_ENTRY], {0x6D80: aes})
    for file in make("a.mp4", f"{X264} {SHORT} {keys}"), webm:
        with pytest.raises(RefusedError, match="its video is encrypted"):
            media("probe", file)


@pytest.mark.parametrize("enhanced", [False, True])
def test_hevc_in_flv_is_read_or_named(media, make, tmp_path, enhanced):
    """FFmpeg reads the enhanced format from 6.1 on, and the other from 8.0 on."""

    def tag(milliseconds, is_key, is_frame, data):
        kind = 0x10 if is_key else 0x20
        if enhanced:
            return flv_tag(milliseconds, bytes([0x80 | kind | 3 * is_frame]) + b"hvc1" + data)
        return flv_tag(milliseconds, bytes([kind | 12, is_frame, 0, 0, 0]) + data)

    with av.open(mp4 := make("a.mp4", f"{X265}:bframes=0 {SHORT}")) as container:
        tags = [tag(0, True, False, container.streams.video[0].codec_context.extradata)]
        packets = [packet for packet in container.demux() if packet.size]
        tags += [tag(40 * i, p.is_keyframe, True, bytes(p)) for i, p in enumerate(packets)]
    (file := tmp_path / "a.flv").write_bytes(b"FLV\1\1\0\0\0\x09\0\0\0\0" + b"".join(tags))
    try:
        outcome = media("video", file)
    except RefusedError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "holds hevc video in FLV, which FFmpeg" in outcome
    else:
        assert_shows(outcome, pyav_frames(mp4))


def test_an_unknown_codec_is_called_what_the_container_calls_it(media, make):
    mp4 = overwrite(make("a.mp4", f"{X264} {SHORT}"), b"avc1", 0, b"wxyz")
    mkv = set_elements(
        make("a.mkv", f"{X264} {SHORT} {LIVE}"), [TRACK_ENTRY], {0x86: b"V_W\xff\nZ"}
    )
    for file, name in (mp4, "wxyz"), (mkv, r"V_W\?\?Z"):
        with pytest.raises(RefusedError, match=rf"no decoder for its video codec \({name}\)"):
            media("probe", file)


@pytest.mark.parametrize("suffix", ["png", "avif", "mov"])
def test_an_icc_profile(media, make, tmp_path, suffix):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = (
        srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    )
    colours = np.array([(200, 40, 90, 255), (10, 120, 250, 128)], np.uint8)
    first, second = (Image.new("RGBA", (50, 30), tuple(colour)) for colour in colours)
    options = {"save_all": True, "append_images": [second], "duration": 500, "quality": 100}
    if suffix == "mov":
        first.save(plain := tmp_path / "a.png", **options)
        file = make("a.mov", "-c:v qtrle -r 2", f"-i {plain}")
        add_property(file, b"rle ", b"colr", b"prof" + red_for_blue)
    else:
        first.save(file := tmp_path / f"a.{suffix}", icc_profile=red_for_blue, **options)
    opacity = colours[:, 3:] / 255
    shown = colours[:, 2::-1] * opacity + 255 * (1 - opacity)
    assert difference(np.array(media("video", file)["pictures"])[:, 9, 9], shown).max() <= 3
