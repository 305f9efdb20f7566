"""Which of a file's video tracks is shown."""

import numpy as np
import pytest

from tests.media.driver import RefusedError
from tests.media.headers import LIVE, TRACK_ENTRY, set_elements
from tests.media.kinds import PATTERN, X264

RED = "-f lavfi -i color=red:s=112x56:r=30:d=2"
BOTH_DEFAULT = "-disposition:v:0 default -disposition:v:1 default"


@pytest.fixture
def two_tracks(make):
    """The first is red. The second is larger, longer and busier, and FFmpeg deems it the best."""
    return lambda name, options: make(name, f"-map 0 -map 1 {X264} {options}", f"{RED} {PATTERN}")


def is_red(reply):
    return (np.abs(np.array(reply["pictures"], int) - (255, 0, 0)) < 5).all()


def left_out(file, used):
    return (
        f"{file}: holds 2 video tracks, of which only track {used} is used; "
        "choose another with video_track"
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_the_first_track_is_taken_with_a_warning(media, two_tracks, name):
    file = two_tracks(name, BOTH_DEFAULT)
    reply = media("video", file)
    assert (reply["size"], reply["warnings"]) == ([112, 56], [left_out(file, 0)])
    assert is_red(reply)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_track_can_be_chosen(media, two_tracks, name):
    file = two_tracks(name, "")  # In an MP4, that disables the second.
    first, second = (media("video", file, track=track, frames=[0, 59]) for track in (0, 1))
    assert is_red(first)
    assert (second["size"], len(second["times"]), len(second["pictures"])) == ([168, 112], 120, 2)
    assert first["warnings"] == second["warnings"] == second["decode_warnings"] == []
    with pytest.raises(RefusedError, match="has no video track 2; it has 2, counted from 0"):
        media("probe", file, track=2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_track_that_the_file_marks_is_taken(media, two_tracks, name):
    file = two_tracks(name, "-disposition:v:0 0 -disposition:v:1 default")
    reply = media("probe", file)
    assert (reply["size"], reply["warnings"]) == ([168, 112], [left_out(file, 1)])


def test_a_disabled_matroska_track_is_passed_over(media, two_tracks):
    file = two_tracks("a.mkv", f"{LIVE} -disposition:v:0 default")
    flag_enabled = 0xB9
    reply = media("probe", set_elements(file, [TRACK_ENTRY], {flag_enabled: 0}))
    assert (reply["size"], reply["warnings"]) == ([168, 112], [left_out(file, 1)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_first_track_of_one_picture_is_passed_over(media, make, name):
    cover = RED.replace("r=30:d=2", "r=1:d=1")
    reply = media("probe", make(name, f"-map 0 -map 1 {X264}", f"{cover} {PATTERN}"))
    assert (reply["size"], reply["warnings"]) == ([168, 112], [])


def test_a_track_means_nothing_to_an_image_but_does_to_an_animation(media, make):
    assert media("probe", make("a.png", "-frames:v 1"), track=1)["kind"] == "image"
    for file in make("a.gif", "-r 2"), make("a.webp", "-r 2 -c:v libwebp_anim"):
        with pytest.raises(RefusedError, match="has no video track 1; it has 1"):
            media("probe", file, track=1)
