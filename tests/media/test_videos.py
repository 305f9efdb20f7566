"""Videos beside torchcodec, through which models are shown theirs; and damaged ones."""

import av
import numpy as np
import pytest
from PIL import Image
from torchcodec.decoders import VideoDecoder

from tests.media.driver import RefusedError, difference, keep_start
from tests.media.kinds import PATTERN, X264


def torchcodec_frames(file):
    return VideoDecoder(file, dimension_order="NHWC")[:].numpy()


def assert_same_as_torchcodec(reply, file, duration=None):
    decoder = VideoDecoder(file, dimension_order="NHWC", seek_mode="exact")
    frames = decoder.get_frames_in_range(0, len(decoder))
    assert reply["times"] == pytest.approx((frames.pts_seconds - frames.pts_seconds[0]).tolist())
    rate = len(decoder) / duration if duration else decoder.metadata.average_fps
    duration = duration or decoder.metadata.duration_seconds
    assert (reply["duration"], reply["rate"]) == pytest.approx((duration, rate), rel=1e-12)
    assert difference(reply["pictures"], frames.data.numpy()).max() <= 1


@pytest.mark.quick
@pytest.mark.parametrize(
    "name",
    [
        *("h264.mp4", "hevc.mov", "layers.mp4", "fragments.mp4", "h264.mkv", "h264.flv"),
        *("no-length.webm", "vp9.webm", "av1.mp4", "mjpeg.avi", "wmv.asf"),
    ],
)
def test_times_and_pixels_equal_torchcodec(media, kind, name):
    reply = media("video", kind(name))
    assert reply["warnings"] == reply["decode_warnings"] == []
    assert_same_as_torchcodec(reply, kind(name))


def test_a_variable_rate_equals_torchcodec(media, make):
    file = make("a.mp4", "-g 8 -vf \"select='lt(t,1)+not(mod(n,15))'\" -fps_mode vfr")
    # torchcodec's duration is this with FFmpeg 5, and 4 s with FFmpeg 8. Ours must not change.
    assert_same_as_torchcodec(media("video", file), file, duration=3.5 + 1 / 30)


@pytest.mark.parametrize("count", [1, 3])
def test_very_short_clip(media, make, count):
    file = make("a.mp4", f"-frames:v {count}")
    assert_same_as_torchcodec(media("video", file), file)


def test_timestamps_in_decoding_order_lose_no_frame(media, make):
    raw = make("raw.h264", "-g 20")
    in_order = media("video", raw)["pictures"]
    reply = media("video", make("a.mkv", "-c copy -bsf:v setts=ts=N/30/TB", f"-i {raw}"))
    assert reply["decode_warnings"] == []
    assert reply["corrected"]["times"] == reply["times"]
    assert difference(reply["pictures"][-120:], in_order).max() == 0


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_display_matrix(media, make, degrees, mirrored):
    file = make("a.mp4", "-frames:v 1")
    [stored] = torchcodec_frames(file)
    cos, sin = round(np.cos(np.radians(degrees))), round(np.sin(np.radians(degrees)))
    flip = -1 if mirrored else 1
    matrix = np.array([cos * flip, sin, 0, -sin * flip, cos, 0, 0, 0, 1 << 14]) << 16
    content = bytearray(file.read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 36] = matrix.astype(">i4").tobytes()
    file.write_bytes(content)

    turned = np.rot90(stored, -degrees // 90)
    reply = media("video", file)
    assert reply["size"] == [turned.shape[1], turned.shape[0]]
    assert difference(reply["pictures"][0], turned[:, ::flip]).max() <= 1
    assert difference(reply["pictures"][0], Image.open(make("a.png", "", f"-i {file}"))).mean() < 2


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 5), (18, 2), (161, 97)])
def test_sizes_that_fill_no_whole_vector(media, tmp_path, width, height):
    header = f"YUV4MPEG2 W{width} H{height} F1:1 C420\nFRAME\n".encode()
    chroma_samples = (width + 1) // 2 * ((height + 1) // 2)
    planes = [138] * width * height + [105] * chroma_samples + [68] * chroma_samples
    (tmp_path / "a.y4m").write_bytes(header + bytes(planes))
    [picture] = media("video", tmp_path / "a.y4m")["pictures"]
    assert difference(picture, np.full((height, width, 3), (46, 200, 96))).max() <= 2


@pytest.mark.parametrize("layout", ["+faststart", "frag_keyframe+empty_moov"])
def test_cut_off_mp4_is_used_as_far_as_it_goes(media, make, layout):
    file = make("a.mp4", f"{X264} -movflags {layout}")
    whole = torchcodec_frames(file)
    keep_start(file, 0.7)
    reply = media("video", file)
    assert 70 < len(reply["times"]) < 95
    assert "cut off" in reply["warnings"][0]
    assert reply["decode_warnings"] == []
    numbers = [round(time * 30) for time in reply["times"]]
    assert difference(reply["pictures"], whole[numbers]).max() <= 1


@pytest.mark.parametrize("threads", [1, 3])
def test_download_that_stopped_in_a_file_of_full_size_is_corrected(media, make, threads):
    file = make("a.mp4", f"{X264} -movflags +faststart")
    whole = torchcodec_frames(file)
    with av.open(file) as container:
        end = [packet.pos for packet in container.demux(video=0)][85]
    file.write_bytes(file.read_bytes()[:end].ljust(file.stat().st_size, b"\0"))
    reply = media("video", file, threads=threads)
    assert reply["decode_warnings"] == [f"{file}: only 85 of its 120 frames can be decoded"]
    numbers = [round(time * 30) for time in reply["corrected"]["times"]]
    assert difference(reply["pictures"][-85:], whole[numbers]).max() <= 1


def test_cut_off_matroska_is_caught_by_its_stated_length(media, make):
    file = make("a.mkv")
    keep_start(file, 0.7)
    reply = media("video", file)
    assert "cut off" in reply["warnings"][0]
    assert 70 < len(reply["pictures"]) == len(reply["times"]) < 95


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_cut(media, make, name):
    reply = media("probe", make(name, "", f"{PATTERN} -f lavfi -i sine=d=9"))
    assert reply["warnings"] == []
    assert reply["duration"] == pytest.approx(4, abs=0.01)


def test_a_long_wait_for_the_first_keyframe_gives_a_warning(media, make):
    file = make("a.ts", f"{X264} -g 90")
    file.write_bytes(file.read_bytes()[188 * 50 :])
    reply = media("probe", file)
    assert len(reply["times"]) == 30
    assert "s cannot be decoded, so times count from after that" in reply["warnings"][0]


def test_damage_in_the_middle_gives_a_warning(media, make):
    file = make("a.mp4", "-g 20")
    with av.open(file) as container:
        keyframe = [packet for packet in container.demux(video=0) if packet.is_keyframe][2]
    with file.open("r+b") as out:
        out.seek(keyframe.pos + keyframe.size // 2)
        out.write(bytes(keyframe.size // 4))
    reply = media("video", file, frames=[10, 45, 100])
    assert len(reply["pictures"]) == 3
    assert "damaged" in reply["decode_warnings"][0]


def test_video_in_which_nothing_decodes_is_refused(media, make):
    file = make("a.mp4", "-movflags +faststart")
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"mdat") + 4].ljust(len(content), b"\xff"))
    with pytest.raises(RefusedError, match="no frame of the video can be decoded"):
        media("video", file)


def test_mp4_without_its_index_is_refused(media, make):
    file = make("a.mp4")
    keep_start(file, 0.7)
    with pytest.raises(RefusedError, match="cut off"):
        media("probe", file)


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.flac"])
def test_cover_art_is_no_video(media, make, name):
    cover = make("cover.png", "-frames:v 1")
    options = "-map 0 -map 1 -c:v copy -disposition:v attached_pic"
    with pytest.raises(RefusedError, match="holds sound but no video"):
        media("probe", make(name, options, f"-f lavfi -i sine=d=1 -i {cover}"))
