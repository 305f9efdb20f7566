"""`inspect --save-frames` on each kind of video, beside an independent decode."""

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.media.driver import difference
from tests.media.handmade import save_fields
from tests.media.kinds import FRAMES, MPEG2, PATTERN, RATE, RECIPES, SIZE, X264, pyav_frames, turn

HALF_SECONDS = np.arange(8) / 2


def assert_shows(report, expected, mean=1.0):
    """Each picture is near its own expected one, at the size that the model takes."""
    assert len(report["pictures"]) == len(expected)
    for ours, theirs in zip(report["pictures"], expected, strict=True):
        resized = Image.fromarray(np.asarray(theirs)).resize(ours.shape[1::-1], Image.BICUBIC)
        assert difference(ours, resized).mean() < mean


def assert_shows_very_frames(report, frames, numbers, mean=1.0):
    """Also that no other frame would have done better."""
    assert_shows(report, frames[numbers], mean)
    if report["pictures"].shape[1:] == frames.shape[1:]:
        for ours, number in zip(report["pictures"], numbers, strict=True):
            near = range(max(number - 3, 0), min(number + 4, len(frames)))
            assert min(near, key=lambda other: difference(ours, frames[other]).mean()) == number


@pytest.mark.parametrize("name", RECIPES)
def test_each_kind(inspect, kind, name):
    report = inspect(kind(name))
    frames = pyav_frames(kind(name))
    assert (report["kind"], report["warnings"], len(frames)) == ("video", [], FRAMES)
    assert report["duration"] == pytest.approx(FRAMES / RATE, abs=0.002)
    assert report["times"] == pytest.approx(HALF_SECONDS, abs=0.002)
    # Each FFmpeg spreads chroma in its own way above 8 bits, and where it scales.
    is_spread = name in {"h263.3gp", "prores.mov", "ten-bits.mp4"}
    assert_shows_very_frames(report, frames, list(range(0, FRAMES, 15)), 5 if is_spread else 1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_a_variable_rate_is_sampled_by_time(inspect, make, name):
    file = make(name, f"{X264} -vf \"select='lt(t,1)+eq(mod(n,15),10)+eq(n,119)'\" -fps_mode vfr")
    with av.open(file) as container:
        times = np.array([frame.time for frame in container.decode(video=0)])
    report = inspect(file)
    numbers = [int(np.abs(times - times[0] - time).argmin()) for time in report["times"]]
    assert report["times"] == pytest.approx(times[numbers] - times[0], abs=0.002)
    on_screen = np.array([0, 15, 29, 40, 55, 70, 85, 100])  # At each half second.
    assert report["times"] == pytest.approx(on_screen / RATE, abs=1.1 / RATE)
    assert_shows_very_frames(report, pyav_frames(file), numbers)


def test_an_edit_list_hides_frames(inspect, make, kind):
    report = inspect(make("a.mp4", "-c copy", f"-ss 1 -i {kind('h264.mp4')}"))
    assert (report["duration"], report["warnings"]) == (pytest.approx(3), [])
    assert report["times"] == pytest.approx(HALF_SECONDS[:6])
    assert_shows_very_frames(report, pyav_frames(kind("h264.mp4")), list(range(30, 120, 15)))


@pytest.mark.parametrize(
    "name", ["h264.ts", "hevc.ts", "mpeg2.ts", "open-gop.ts", "mpeg2.vob", "raw.m2v"]
)
def test_a_recording_that_starts_between_keyframes(inspect, kind, tmp_path, name):
    content = kind(name).read_bytes()
    unit = 188 if name.endswith(".ts") else 2048
    start = content.index(b"\0\0\1\xb3", 9000) if name == "raw.m2v" else len(content) // 5
    (file := tmp_path / name).write_bytes(
        content[start if name == "raw.m2v" else start // unit * unit :]
    )
    whole = pyav_frames(kind(name))
    report = inspect(file)
    first = int(np.argmin([difference(report["pictures"][0], frame).mean() for frame in whole]))
    assert 0 < first <= 48
    # Without display times, the two frames that lack their reference still hold their places.
    slack = 2.1 if name in {"mpeg2.vob", "raw.m2v"} else 0.1
    assert report["duration"] * RATE == pytest.approx(FRAMES - first, abs=slack)
    for ours, time in zip(report["pictures"], report["times"], strict=True):
        differences = [difference(ours, frame).mean() for frame in whole]
        assert min(differences) < 1
        assert np.argmin(differences) - first == pytest.approx(time * RATE, abs=slack)


@pytest.mark.parametrize("offset", [0, 5000], ids=["back", "ahead"])
def test_joined_recordings_follow_each_other(inspect, make, kind, tmp_path, offset):
    parts = [
        kind("hevc.ts"),
        make("b.ts", f"{RECIPES['hevc.ts']} -vf negate -output_ts_offset {offset}"),
    ]
    (file := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    report = inspect(file)
    assert report["times"] == pytest.approx(np.arange(16) / 2)
    assert_shows(report, np.concatenate([pyav_frames(part) for part in parts])[::15])


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("where", ["container", "stream"])
def test_rotation(inspect, make, kind, where, degrees, tmp_path):
    if where == "container":
        file = turn(kind("h264.mp4"), degrees, tmp_path / "a.mp4")
    else:
        message = f"-bsf:v h264_metadata=display_orientation=insert:rotate={degrees}"
        file = make("a.mp4", f"-c copy {message}", f"-i {kind('h264.mp4')}")
    report = inspect(file)
    turned = np.rot90(pyav_frames(kind("h264.mp4"))[::15], degrees // 90, axes=(1, 2))
    assert (report["height"], report["width"]) == turned.shape[1:3]
    assert_shows(report, turned)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-aspect 2"),
        ("a.mkv", "-aspect 2"),
        ("a.ts", "-bsf:v h264_metadata=sample_aspect_ratio=4/3"),
    ],
)
def test_wide_pixels(inspect, make, kind, name, options):
    report = inspect(make(name, f"-c copy {options}", f"-i {kind('h264.mp4')}"))
    assert (report["width"], report["height"]) == (224, 112)
    assert_shows(report, pyav_frames(kind("h264.mp4"))[::15], mean=6)


def test_the_stream_crops_its_frames(inspect, make, kind):
    crop = "h264_metadata=crop_left=28:crop_right=8:crop_top=14:crop_bottom=14"  # Of 176x112.
    report = inspect(make("a.mp4", f"-c copy -bsf:v {crop}", f"-i {kind('h264.mp4')}"))
    assert (report["width"], report["height"]) == (140, 84)
    assert_shows(report, pyav_frames(kind("h264.mp4"))[::15, 14:98, 28:])


def test_a_frame_of_another_shape_gets_bars(inspect, make, kind, tmp_path):
    sizes = ["84x56", "56x112"]
    later = [make(f"{size}.ts", X264, PATTERN.replace("168x112", size)) for size in sizes]
    parts = [make("a.ts", X264), *later]
    (file := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, smaller, upright = np.split(inspect(file)["pictures"], 3)
    assert_shows({"pictures": smaller}, pyav_frames(later[0])[::15], mean=9)
    assert_shows({"pictures": upright[:, :, 56:112]}, pyav_frames(later[1])[::15])
    assert upright[:, :, :56].max() == upright[:, :, 112:].max() == 0


def combing(pictures):
    """How far lines are from the mean of the two beside them."""
    lines = np.asarray(pictures, float)
    return np.abs(2 * lines[:, 1:-1] - lines[:, :-2] - lines[:, 2:]).mean()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("top.mp4", f"{X264} -crf 10 -flags +ildct+ilme"),
        ("top.ts", f"{MPEG2} -q:v 2 -flags +ildct+ilme -top 1"),
        ("bottom.mov", "-c:v prores_ks -flags +ildct"),
    ],
)
def test_interlaced_video_shows_its_first_field(inspect, make, name, options):
    """A bar moves 8 pixels from field to field, over thin lines that stand still."""
    fields = np.zeros((16, *SIZE[::-1], 3), np.uint8)
    fields[:, 80::4] = 200
    for number, field in enumerate(fields):
        field[8:72, 8 * number : 8 * number + 24] = 255
    first = int(name.startswith("bottom"))
    woven = fields[1::2].copy()
    woven[:, first::2] = fields[::2, first::2]
    (raw := make("a.rgb", "-frames:v 1 -pix_fmt rgb24")).write_bytes(woven.tobytes())
    order = "bff" if first else "tff"
    source = f"-f rawvideo -pix_fmt rgb24 -s 168x112 -r 25 -i {raw}"
    subsampling = "" if first else "-pix_fmt yuv420p"
    file = make(name, f"-vf setfield={order} {subsampling} {options}", source)

    pictures = inspect(file, "--fps", 25)["pictures"]
    assert combing(pictures[:, 12:68]) < combing(pyav_frames(file)[:, 12:68]) / 10
    assert difference(pictures[1:-1], fields[2:-2:2]).mean() < 2


@pytest.mark.parametrize("suffix", ["h264", "ts", "mp4", "mkv"])
def test_fields_that_are_coded_apart_make_one_frame(inspect, tmp_path, suffix):
    file = save_fields(tmp_path / f"a.{suffix}")
    report = inspect(file, "--fps", 1)
    assert (report["duration"], report["warnings"]) == (pytest.approx(4, abs=0.03), [])
    assert report["times"] == pytest.approx([0, 1, 2, 3])
    assert_shows(report, pyav_frames(file)[::25])


def test_dv(inspect, make):
    file = make(
        "a.dv", "-s 720x576 -r 25 -aspect 16:9 -pix_fmt yuv420p", "-f lavfi -i smptebars=d=2"
    )
    report = inspect(file)
    assert (report["width"], report["height"], report["duration"]) == (1024, 576, 2)
    assert_shows(report, pyav_frames(file)[[0, 12, 25, 37]], mean=3)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_timed_by_its_delays(inspect, tmp_path, suffix):
    frames = np.zeros((4, *SIZE[::-1], 4), np.uint8)
    for number, frame in enumerate(frames):
        frame[20:60, 30 * number : 30 * number + 40] = (255, 60 * number, 0, 255)
        frame[35:45, 30 * number + 15 : 30 * number + 25] = 0
    first, *others = map(Image.fromarray, frames)
    timing = {"duration": [500, 1500, 500, 500], "disposal": 2 if suffix == "gif" else 0}
    first.save(
        file := tmp_path / f"a.{suffix}",
        save_all=True,
        append_images=others,
        lossless=True,
        **timing,
    )

    report = inspect(file, "--media-io-kwargs", '{"image": {"rgba_background_color": [0, 0, 99]}}')
    assert (report["kind"], report["duration"], report["warnings"]) == ("video", 3, [])
    assert report["times"] == pytest.approx([0, 0.5, 0.5, 0.5, 2, 2.5])
    backdrop = Image.new("RGBA", SIZE, (0, 0, 99))
    shown = [
        Image.alpha_composite(backdrop, frame.convert("RGBA")).convert("RGB")
        for frame in ImageSequence.Iterator(Image.open(file))
    ]
    assert difference(report["pictures"], np.array(shown)[[0, 1, 1, 1, 2, 3]]).max() == 0


@pytest.mark.parametrize("container", ["mjpeg", "mpjpeg"])
def test_a_camera_stream_of_jpeg_files(inspect, make, container):
    file = make("stream", f"-r 25 -c:v mjpeg -f {container}")
    report = inspect(file, "--fps", 1)
    assert report["times"] == pytest.approx([0, 1, 2, 3], abs=0.05)
    assert report["warnings"] == [f"{file}: it states no frame rate, so 25 a second is assumed"]
    frames = pyav_frames(make("a.mjpeg", "-r 25"))
    assert_shows(report, frames[[round(25 * time) for time in report["times"]]])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_cover_art_beside_a_video_is_passed_over(inspect, make, kind, name):
    cover = make("cover.png", "-frames:v 1", "-f lavfi -i color=s=640x480")
    options = {
        "a.mp4": f"-i {cover} -map 1 -map 0 -disposition:v:0 attached_pic",
        "a.mkv": f"-attach {cover} -metadata:s:t mimetype=image/png",
    }[name]
    report = inspect(make(name, f"{options} -c copy", f"-i {kind('h264.mp4')}"))
    assert_shows(report, pyav_frames(kind("h264.mp4"))[::15])


def test_a_thumbnail_track_is_passed_over(inspect, make, kind):
    still = make("still.mp4", f"-frames:v 1 {X264}", "-f lavfi -i color=s=640x480")
    report = inspect(make("a.mp4", f"-i {kind('h264.mp4')} -map 0 -map 1 -c copy", f"-i {still}"))
    assert_shows(report, pyav_frames(kind("h264.mp4"))[::15])


def test_times_stay_true_if_only_the_picture_drops_out(inspect, make):
    options = f"-f lavfi -i sine=d=24 {X264} -vf \"setpts='PTS+gte(T,2)*20/TB'\" -fps_mode vfr"
    report = inspect(make("a.ts", options))
    assert report["duration"] == pytest.approx(24, abs=0.05)
    assert report["times"][-3:] == pytest.approx([22.5, 23, 23.5], abs=0.05)


def test_a_clock_that_starts_again_in_flv(inspect, make, tmp_path):
    parts = [make("a.flv", "-c:v flv"), make("b.flv", "-c:v flv -vf negate")]
    header_bytes = 13
    content = parts[0].read_bytes() + parts[1].read_bytes()[header_bytes:]
    (file := tmp_path / "joined.flv").write_bytes(content)
    report = inspect(file)
    assert report["times"] == pytest.approx(np.arange(16) / 2, abs=0.002)
    assert_shows(report, np.concatenate([pyav_frames(part) for part in parts])[::15])


def test_a_picture_that_starts_after_the_sound(inspect, make):
    file = make("a.mkv", f"-f lavfi -i sine=d=7 {X264} -vf setpts=PTS+3/TB -c:a flac")
    [warning] = inspect(file)["warnings"]
    assert "its picture starts 3.0 s after its sound" in warning
