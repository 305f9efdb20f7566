"""A faulty clock is mended, and a picture that really stands still keeps its times."""

import numpy as np
import pytest

from tests.media.driver import RefusedError, difference
from tests.media.headers import set_edits
from tests.media.kinds import FRAMES, PATTERN, RATE, X264, pyav_frames

CONTAINERS = ["a.mp4", "a.mkv", "a.flv", "a.ts"]
STEADY = np.arange(FRAMES) / RATE
FRAGMENTS = "-movflags frag_keyframe+empty_moov+default_base_moof"


def retimed(seconds):
    """Options that show frame N at that expression."""
    return f"{X264} -vf \"setpts='({seconds})/TB'\" -fps_mode passthrough"


def gap_before(frame, seconds):
    return retimed(f"T+gte(N,{frame})*{seconds}")


def assert_times(reply, times):
    assert reply["times"] == pytest.approx(times, abs=0.04)
    assert reply["decode_warnings"] == []


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, "") for name in CONTAINERS), ("a.nut", ""), ("a.mp4", FRAGMENTS), ("a.mp4", "-bf 0")],
)
@pytest.mark.parametrize(("frame", "seconds"), [(60, 90), (47, 3600)], ids=["key", "inter"])
def test_a_jump_ahead_is_closed(media, make, name, options, frame, seconds):
    file = make(name, f"{gap_before(frame, seconds)} {options}")
    reply = media("video", file, frames=[40, 70, 119])
    assert_times(reply, STEADY)
    assert reply["duration"] == pytest.approx(4, abs=0.04)
    jump = f"{file}: its clock jumps ahead by {seconds} s, which the times leave out"
    assert reply["warnings"] == [jump]
    assert difference(reply["pictures"], pyav_frames(file)[[40, 70, 119]]).mean() < 1


@pytest.mark.parametrize("hours", [30, 500])
def test_a_jump_does_not_count_towards_the_limits(media, make, hours):
    file = make("a.mkv", gap_before(60, hours * 3600))
    assert_times(media("video", file, frames=[119]), STEADY)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_short_jump_is_closed_if_the_sound_jumps_too(media, make, name):
    sound = "-f lavfi -i sine=d=4 -c:a aac -af \"asetpts='PTS+gte(T,1.5)*20/TB'\""
    assert_times(media("video", make(name, f"{sound} {gap_before(45, 20)}"), frames=[0]), STEADY)


NUMBERS = np.arange(FRAMES)
STILLS = {
    "time-lapse": ("N*400", NUMBERS * 400),
    "slideshow": ("T+floor(N/4)*400", STEADY + NUMBERS // 4 * 400),
    "screen recording": (
        "T+floor(N/25)*2+gte(N,60)*400",
        STEADY + NUMBERS // 25 * 2 + (NUMBERS >= 60) * 400,
    ),
}


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("still", STILLS)
def test_a_picture_that_is_held_keeps_its_times(media, make, name, still):
    expression, times = STILLS[still]
    # The edit list that FFmpeg 7.1 writes would end before the last frame of the time-lapse.
    whole = "-use_editlist 0" if (name, still) == ("a.mp4", "time-lapse") else ""
    reply = media("video", make(name, f"{retimed(expression)} -bf 0 {whole}"), frames=[119])
    assert_times(reply, times)
    assert reply["warnings"] == []


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    ("sound", "seconds"), [("", 45), ("-f lavfi -i anullsrc=r=8000:d=94 -c:a aac", 90)]
)
def test_a_lone_pause_is_kept_if_it_is_short_or_has_sound(media, make, name, sound, seconds):
    reply = media("video", make(name, f"{sound} {gap_before(60, seconds)}"), frames=[0])
    assert_times(reply, STEADY + (NUMBERS >= 60) * seconds)
    assert reply["warnings"] == []


def join(folder, parts):
    file = folder / f"joined{parts[0].suffix}"
    file.write_bytes(b"".join(part.read_bytes() for part in parts))
    return file


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [
        ("mp4", FRAGMENTS, FRAGMENTS),
        ("mkv", "-live 1", "-live 1"),
        ("mkv", "", ""),
    ],
    ids=["fragments", "live", "matroska"],
)
def test_files_that_were_joined_follow_each_other(media, make, tmp_path, suffix, first, second):
    parts = (
        make(f"a.{suffix}", f"{X264} {first}"),
        make(f"b.{suffix}", f"{X264} {second} -vf negate"),
    )
    frames = [5, 119, 120, 130, 239]
    reply = media("video", join(tmp_path, parts), frames=frames)
    assert_times(reply, np.arange(2 * FRAMES) / RATE)
    assert reply["warnings"] == []
    whole = np.concatenate([pyav_frames(part) for part in parts])
    assert difference(reply["pictures"], whole[frames]).mean() < 1


def test_a_recording_that_goes_on_under_another_packet_id(media, make, tmp_path):
    parts = make("a.ts", X264), make("b.ts", f"{X264} -mpegts_start_pid 700 -vf negate")
    reply = media("video", join(tmp_path, parts), frames=[5, 129, 238])
    assert reply["warnings"] == reply["decode_warnings"] == []
    assert reply["duration"] == pytest.approx(8, abs=0.04)
    assert len(reply["times"]) == 2 * FRAMES - 1  # The last packet under the first id is lost.
    whole = np.concatenate([pyav_frames(part) for part in parts])
    assert difference(reply["pictures"], whole[[5, 130, 239]]).mean() < 1


def test_a_plain_mp4_behind_another_gets_a_warning(media, kind, tmp_path):
    file = join(tmp_path, [kind("h264.mp4")] * 2)
    [warning] = media("probe", file)["warnings"]
    assert warning == f"{file}: another MP4 file follows its end, and is left out"


def test_a_clock_that_is_set_back_between_keyframes(media, make):
    content = bytearray(make("a.flv", "-c:v flv -g 300 -output_ts_offset 100").read_bytes())
    at = 13
    while at < len(content):
        if (milliseconds := int.from_bytes(content[at + 4 : at + 7])) >= 102_000:
            content[at + 4 : at + 7] = (milliseconds - 60_000).to_bytes(3)
        at += int.from_bytes(content[at + 1 : at + 4]) + 15
    (file := make("b.flv", "-frames:v 1")).write_bytes(content)
    reply = media("video", file)
    assert_times(reply, STEADY)
    assert "corrected" not in reply


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_frames_that_a_muxer_crowded_together_are_spread_out(media, make, suffix):
    """That is what it makes of a clock which runs back."""
    steady = make(f"a.{suffix}", f"{X264} -bf 0")
    file = make(f"b.{suffix}", "-c copy -bsf:v 'setts=ts=TS-gte(N\\,80)*2/TB'", f"-i {steady}")
    reply = media("video", file, frames=[100])
    assert_times(reply, STEADY)
    assert "its clock stands still for 1 s of frames" in reply["warnings"][0]
    assert difference(reply["pictures"][0], pyav_frames(steady)[100]).mean() < 1


@pytest.mark.parametrize("options", ["", FRAGMENTS])
def test_the_last_of_reordered_frames_lasts_one_frame(media, make, options):
    select = "-vf \"select='lt(t,1)+not(mod(n,15))'\" -fps_mode vfr"
    reply = media("probe", make("a.mp4", f"-g 8 {select} {options}"))
    assert reply["duration"] == pytest.approx(3.5 + 1 / RATE)


@pytest.mark.parametrize(
    ("edits", "frames", "times", "duration"),
    [
        ([(2, 0, 2)], NUMBERS, STEADY / 2, 2),
        ([(1, 0, 1), (4, 2, 0.25)], np.r_[:30, 60:90], np.r_[STEADY[:30], 1 + 4 * STEADY[:30]], 5),
        (
            [(1, 0, 1), (3, 1, 0), (1, 3, 1)],
            np.r_[:31, 90:120],
            np.r_[STEADY[:31], 4 + STEADY[:30]],
            5,
        ),
        ([(1, 0, 1), (2, None, 1), (3, 1, 1)], NUMBERS, STEADY + 2 * (NUMBERS >= 30), 6),
        ([(4, 0, 0)], NUMBERS, STEADY, 4),
    ],
    ids=["fast", "slow", "frozen", "paused", "speed left out"],
)
def test_an_edit_list_sets_the_speed(media, make, edits, frames, times, duration):
    file = make("a.mp4", X264, PATTERN)
    recorded = pyav_frames(file)
    reply = media("video", set_edits(file, *edits))
    assert (reply["times"], reply["duration"]) == (pytest.approx(times), pytest.approx(duration))
    assert reply["warnings"] == reply["decode_warnings"] == []
    assert difference(reply["pictures"], recorded[frames]).mean() < 1


@pytest.mark.parametrize("edits", [[(4, 4, -1)], [(4, 0, 1), (4, 1, 0.5)]], ids=["back", "replay"])
def test_an_edit_list_that_goes_back_at_another_speed_is_refused(media, make, edits):
    with pytest.raises(RefusedError, match="replays or reverses a part"):
        media("probe", set_edits(make("a.mp4", X264), *edits))
