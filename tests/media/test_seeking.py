"""Jumps and skipped frames save work, and change no picture."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.media.driver import ffmpeg
from tests.media.handmade import save_fields
from tests.media.kinds import MPEG2, PATTERN, RECIPES, SEEKABLE, SOUND, X264, X265

FOLDER = os.environ.get("STILLFRAME_CLIPS")
CLIPS = sorted(Path(FOLDER).iterdir()) if FOLDER else []
NOT_CLIPS = {".jpg", ".md", ".png", ".txt"}


def seek(media, file, *choices):
    choices = [{"frames": frames, "threads": 1 + i % 2 * 2} for i, frames in enumerate(choices)]
    return media("hash", file, choices=choices)["choices"]


def assert_seeking_changes_nothing(media, file):
    """Returns each choice of frames with its reply."""
    count = len(media("probe", file)["times"])
    random = np.random.default_rng(1)
    choices = [[count - 1], [19, 20, 20], list(range(0, count, count // 9))]
    choices += [sorted(random.choice(count, 4).tolist()) for _ in range(5)]
    whole, *replies = seek(media, file, list(range(count)), *choices)
    assert len(whole["hashes"]) == count
    for frames, reply in zip(choices, replies, strict=True):
        assert reply["hashes"] == [whole["hashes"][frame] for frame in frames]
        assert reply["warnings"] == whole["warnings"] == []
    return zip(choices, replies, strict=True)


@pytest.mark.parametrize("name", RECIPES)
def test_each_kind(media, kind, name):
    for frames, reply in assert_seeking_changes_nothing(media, kind(name)):
        if name in SEEKABLE:  # Two groups of pictures, and what may be stored out of order.
            assert reply["frames_decoded"] <= min(60 * len(frames), 120)


@pytest.mark.skipif(not FOLDER, reason="STILLFRAME_CLIPS is not set")
@pytest.mark.parametrize("file", [c for c in CLIPS if c.suffix not in NOT_CLIPS], ids=str)
def test_each_clip_in_the_folder_that_stillframe_clips_names(media, file):
    assert_seeking_changes_nothing(media, file)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{X264} -flags +ildct+ilme"),
        ("a.ts", f"{MPEG2} -flags +ildct+ilme -top 1"),
        ("a.mp4", f"{X264} -g 8 -vf \"select='lt(t,1)+not(mod(n,15))'\" -fps_mode vfr"),
        ("a.mp4", f"{X265} -pix_fmt yuv420p10le -color_trc arib-std-b67 -frames:v 45"),
        ("a.webm", "-c:v libvpx -g 20 -cpu-used 8 -pix_fmt yuva420p -auto-alt-ref 0"),
        ("a.gif", "-r 10"),
        ("a.apng", "-r 10"),
        ("a.webp", "-r 10 -c:v libwebp_anim"),
        ("a.mjpeg", ""),
    ],
    ids=["mbaff", "fields", "variable-rate", "hdr", "alpha", "gif", "apng", "webp", "mjpeg"],
)
def test_other_kinds(media, make, name, options):
    assert_seeking_changes_nothing(media, make(name, options))


@pytest.mark.parametrize("name", ["a.h264", "a.ts", "a.mp4", "a.mkv"])
def test_fields_that_are_coded_apart(media, tmp_path, name):
    file = save_fields(tmp_path / name)
    assert_seeking_changes_nothing(media, file)
    [reply] = seek(media, file, [95])
    assert reply["frames_decoded"] < 50


def test_an_edit_list(media, make, kind):
    assert_seeking_changes_nothing(media, make("a.mp4", "-c copy", f"-ss 1 -i {kind('h264.mp4')}"))


@pytest.mark.parametrize(
    "options",
    ["-x264-params keyint=300:b-adapt=0", f"{X265}:keyint=300", f"{MPEG2} -g 300"],
    ids=["h264", "hevc", "mpeg2"],
)
def test_unwanted_non_reference_frames_are_skipped(media, make, options):
    assert media("video", make("a.mp4", options), frames=[119])["frames_decoded"] < 80


@pytest.fixture(scope="module")
def noise(draw):
    """100 s at half a megabyte a second, in groups of a second."""
    source = "testsrc2=s=160x96:r=30:d=1,noise=alls=60:allf=t"
    second = draw("noise.mp4", source, "-qp", "12", "-preset", "veryfast", "-pix_fmt", "yuv420p")
    ffmpeg("-stream_loop", 99, "-i", second, "-c", "copy", file := second.with_name("noises.mp4"))
    return file


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "ts", "flv", "avi", "h264"])
def test_a_long_recording_is_not_read_through_to_reach_a_frame(media, make, noise, suffix):
    framing = "-bsf:v h264_mp4toannexb" if suffix == "avi" else ""
    file = make(f"a.{suffix}", f"-c copy {framing}", f"-i {noise}")
    reply = media("hash", file, choices=[{"frames": [10, 1480, 2980], "threads": 1}])
    [choice] = reply["choices"]
    assert len(reply["times"]) == 3000
    assert len(choice["hashes"]) == 3
    assert len(set(choice["hashes"])) == 1
    assert choice["bytes_read"] < 0.15 * file.stat().st_size
    if suffix in {"mp4", "mov"}:
        assert reply["bytes_probed"] < 0.03 * file.stat().st_size


@pytest.mark.parametrize("flaw", ["cut off", "late start", "lost packets"])
def test_a_flaw_does_not_make_all_of_it_decode(media, make, flaw):
    name, options = ("a.mp4", "-movflags +faststart") if flaw == "cut off" else ("a.ts", "")
    file = make(name, f"{X264} {options}", f"{PATTERN} {SOUND}")
    content = file.read_bytes()
    middle = len(content) * 3 // 4 // 188 * 188
    file.write_bytes(
        {
            "cut off": content[: len(content) * 9 // 10],
            "late start": content[188 * 50 :],
            "lost packets": content[:middle] + content[middle + 188 * 20 :],
        }[flaw]
    )
    count = len(media("probe", file)["times"])
    [reply] = seek(media, file, [0, count - 25, count - 1])
    assert len(reply["hashes"]) == 3
    assert reply["frames_decoded"] < 45
