"""Which frames of a recording are decoded, and that they are the right ones."""

import math
import random

import pytest

from tests.media.driver import ffmpeg, keep_start
from tests.media.kinds import FRAMES, RATE, RECIPES, draw_kind, pyav_frames, turn
from tests.support.cameras import draw_scene

# These lack display times, so a sample is within two frames of its time.
REORDERED = {"h264.avi", "mpeg2.vob", "mpeg4.avi", "packed.avi", "raw.h264", "raw.hevc", "raw.m2v"}


def x264(gop, *more):
    return ("-c:v", "libx264", "-preset", "veryfast", "-g", gop, "-sc_threshold", 0, *more)


@pytest.mark.parametrize("name", RECIPES)
def test_each_kind_of_video_gives_the_frames_of_a_full_decode(feed, tmp_path, name):
    file = draw_kind(tmp_path, name)
    every = feed(file, fps=1000, idle=False)
    if name not in REORDERED:
        # In an open GOP, the few frames that show before their keyframe are never samples.
        assert len(every["sums"]) > FRAMES / 2
        expected = pyav_frames(file).mean(axis=(1, 2, 3))[[round(t * RATE) for t in every["times"]]]
        pixels = 3 * min(math.prod(every["samples"][0]["size"]), 320 * 180)
        assert [each / pixels for each in every["sums"]] == pytest.approx(expected, abs=3)

    for played in (feed(file, threads=2, idle=False), feed("-", file.read_bytes(), idle=False)):
        assert played["times"] == pytest.approx([0, 1, 2, 3], abs=0.25)
        assert played["time"] == pytest.approx(4, abs=0.15)
        assert played["samples"][0]["size"] == every["samples"][0]["size"]
        assert played["warnings"] == []
        if name not in REORDERED:
            assert set(played["sums"]) <= set(every["sums"])


@pytest.mark.quick
def test_a_still_scene_is_decoded_only_at_its_keyframes(feed, tmp_path):
    played = feed(draw_scene(tmp_path / "still.mp4", 60, []))
    assert played["changes"] == []
    assert played["times"][2:-1] == list(range(2, 60, 2))
    assert (played["read"], played["due"]) == (600, 60)
    assert played["decoded"] < 70


@pytest.mark.parametrize("gop", [1, 7, 10, 20, 25, 45, 250])
@pytest.mark.parametrize("b_frames", [0, 3])
def test_no_visit_of_two_seconds_is_missed(feed, tmp_path, gop, b_frames):
    rng = random.Random(gop)
    starts = [round(10 * i + rng.uniform(3, 6), 1) for i in range(8)]
    visits = [(start, round(start + 2, 1)) for start in starts]
    clip = draw_scene(tmp_path / "scene.mp4", 80, visits, *x264(gop, "-bf", b_frames))
    changes = feed(clip)["changes"]
    for start, end in visits:
        seen = [time for time in changes if start <= time < end + 1.5]
        assert start <= seen[0] <= start + 1.4
        assert seen[-1] >= end
    assert [t for t in changes if not any(start <= t < end + 1.5 for start, end in visits)] == []


def test_a_higher_rate_sees_a_shorter_visit(feed, tmp_path):
    clip = draw_scene(tmp_path / "scene.mp4", 10, [(6.3, 6.8)])
    assert feed(clip)["changes"] == []
    assert feed(clip, fps=4)["changes"][0] == pytest.approx(6.4, abs=0.2)


def test_a_frame_that_is_held_between_two_samples_is_seen(feed, tmp_path):
    scene = draw_scene(tmp_path / "scene.mp4", 10, [(3.3, 3.4)])
    keep = "select='lte(t,3.35)+gte(t,8)'"
    ffmpeg("-i", scene, "-vf", keep, "-fps_mode", "vfr", *x264(250), held := tmp_path / "held.mp4")
    assert feed(held)["changes"][0] == 3.3


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_range_keeps_the_times_of_the_whole(feed, scene, tmp_path, is_piped):
    ffmpeg("-i", scene, "-c", "copy", clip := tmp_path / "scene.ts")
    source = ("-", clip.read_bytes()) if is_piped else (clip,)
    played = feed(*source, start=11, end=17, idle=False)
    assert played["times"] == pytest.approx([11, 12, 13, 14, 15, 16], abs=0.35)
    assert played["time"] == 17
    with pytest.raises(feed.Error, match="30 s"):
        feed(*source, start=30)


def test_recordings_that_were_joined_have_one_timeline(feed, scene, tmp_path):
    ffmpeg("-i", scene, "-c", "copy", clip := tmp_path / "scene.ts")
    played = feed("-", 2 * clip.read_bytes())
    assert played["time"] == pytest.approx(40, abs=0.3)
    assert played["changes"][-1] == pytest.approx(35, abs=0.5)


def test_a_gap_is_a_jump_of_the_clock_unless_gaps_are_kept(feed, scene, tmp_path):
    later = "setpts='PTS+gte(T,10)*600/TB'"
    ffmpeg("-i", scene, "-vf", later, "-fps_mode", "vfr", clip := tmp_path / "gap.mkv")
    closed, kept = feed(clip), feed(clip, keep_gaps=True)
    assert (closed["time"], kept["time"]) == pytest.approx((20, 620), abs=0.2)
    assert "its clock jumps ahead by 600 s" in closed["warnings"][0]
    assert kept["warnings"] == []
    assert kept["changes"][-1] == pytest.approx(615.5, abs=0.6)


def test_gaps_can_be_kept_in_a_stream_too(feed, scene, tmp_path):
    later = "setpts='PTS+gte(T,10)*60/TB'"
    ffmpeg(
        "-i",
        scene,
        "-vf",
        later,
        "-fps_mode",
        "vfr",
        "-c:v",
        "libx264",
        "-bf",
        0,
        clip := tmp_path / "gap.ts",
    )
    lengths = [feed("-", clip.read_bytes(), keep_gaps=keeps)["time"] for keeps in (False, True)]
    assert lengths == pytest.approx([20, 80], abs=0.2)


def test_a_rotated_video_is_upright(feed, scene, tmp_path):
    clip = turn(scene, 90, tmp_path / "turned.mp4", "-movflags", "frag_keyframe+empty_moov")
    for played in (feed(clip), feed("-", clip.read_bytes())):
        assert played["samples"][0]["size"] == [180, 320]


def test_damage_loses_only_its_own_frames(feed, scene, tmp_path):
    ffmpeg("-i", scene, "-c", "copy", clip := tmp_path / "scene.ts")
    content = bytearray(clip.read_bytes())
    content[len(content) // 4 : len(content) // 4 + 3000] = random.Random(0).randbytes(3000)
    clip.write_bytes(content)
    keep_start(clip, 0.95)
    for played in (feed(clip), feed("-", clip.read_bytes())):
        assert any(13 <= time < 14.5 for time in played["changes"])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"Dear reader, " * 900, "is not a video")]
)
def test_a_pipe_without_video_is_refused(feed, content, cause):
    with pytest.raises(feed.Error, match=cause):
        feed("-", content)


def test_a_picture_and_a_device_that_is_no_camera_are_refused(feed, photo):
    with pytest.raises(feed.Error, match="is an image, and not a video"):
        feed(photo)
    with pytest.raises(feed.Error, match="/dev/null: is not a file, a pipe or a camera"):
        feed("/dev/null")
