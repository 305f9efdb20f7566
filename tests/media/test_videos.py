import shlex

import av
import numpy as np
import pytest
from PIL import Image
from torchcodec.decoders import VideoDecoder

from media.driver import RefusedError, difference, ffmpeg, keep_start

PATTERN = "-f lavfi -i testsrc2=s=160x96:r=30:d=4"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20"

# Clips in which decoding can start from any keyframe.
SEEKABLE = {
    "h264.mp4": "-g 20",
    "interlaced.mp4": "-g 20 -flags +ildct+ilme",
    "fragments.mp4": "-g 20 -movflags frag_keyframe+empty_moov",
    "variable-rate.mp4": "-g 8 -vf \"select='lt(t,1)+not(mod(n,15))'\" -fps_mode vfr",
    "h264.mkv": "-g 20",
    "h264.ts": "-g 20",
    "h264.flv": "-c:v libx264 -g 20",
    "hevc.mp4": X265,
    "layers.mp4": f"{X265}:temporal-layers=1",
    "no-length.webm": "-c:v libvpx -g 20 -live 1",
    "vp9.webm": "-c:v libvpx-vp9 -g 20 -cpu-used 8",
    "av1.mp4": "-c:v libaom-av1 -g 20 -cpu-used 8 -usage realtime",
    "mpeg2.ts": "-c:v mpeg2video -bf 2",
    "mjpeg.avi": "-c:v mjpeg",
    "wmv.asf": "-c:v wmv2",
}
# Clips in which some frames, or all, are reached only from the start.
UNSEEKABLE = {
    "open-gop.mp4": "-x264-params keyint=20:open-gop=1:b-adapt=0",
    "one-keyframe.mp4": "-g 300",
    "gradual-refresh.mp4": "-x264-params keyint=20:intra-refresh=1",
    "h264.avi": "-c:v libx264 -g 20",
    "mpeg4.avi": "-c:v mpeg4 -bf 2",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2",
    "raw.h264": "-g 20",
}
RECIPES = SEEKABLE | UNSEEKABLE


@pytest.fixture
def make(tmp_path):
    def make_clip(name, options="", source=PATTERN):
        ffmpeg(*shlex.split(source), *shlex.split(options), tmp_path / name)
        return tmp_path / name

    return make_clip


def torchcodec_frames(file):
    return VideoDecoder(file, dimension_order="NHWC")[:].numpy()


def pyav_frames(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def assert_same_as_torchcodec(reply, file):
    decoder = VideoDecoder(file, dimension_order="NHWC", seek_mode="exact")
    frames = decoder.get_frames_in_range(0, len(decoder))
    assert reply["times"] == pytest.approx((frames.pts_seconds - frames.pts_seconds[0]).tolist())
    assert reply["duration"] == decoder.metadata.duration_seconds
    assert reply["rate"] == decoder.metadata.average_fps
    assert difference(reply["pictures"], frames.data.numpy()).max() <= 1


# torchcodec cannot read every frame of a transport stream.
TRANSPORT_STREAMS = [name for name in RECIPES if name.endswith(".ts")]


@pytest.mark.parametrize("name", [name for name in SEEKABLE if name not in TRANSPORT_STREAMS])
def test_times_and_pixels_equal_torchcodec(media, make, name):
    file = make(name, RECIPES[name])
    reply = media("video", file)
    assert reply["kind"] == "video"
    assert reply["warnings"] == reply["decode_warnings"] == []
    assert_same_as_torchcodec(reply, file)


@pytest.mark.parametrize("name", [*UNSEEKABLE, *TRANSPORT_STREAMS])
def test_pixels_are_close_to_pyav(media, make, name):
    file = make(name, RECIPES[name])
    reply = media("video", file)
    assert reply["warnings"] == reply["decode_warnings"] == []
    assert reply["times"] == pytest.approx(np.arange(120) / 30, abs=0.04)
    assert difference(reply["pictures"], pyav_frames(file)).mean() < 1


@pytest.mark.parametrize("name", RECIPES)
def test_shortcuts_change_no_frame(media, make, name):
    file = make(name, RECIPES[name])
    every_frame = np.array(media("video", file)["pictures"])
    count = len(every_frame)
    random = np.random.default_rng(1)
    choices = [[count - 1], [19, 20, 20], list(range(0, count, 13))]
    choices += [sorted(random.choice(count, 4).tolist()) for _ in range(3)]
    for frames, threads in zip(choices, [1, 3] * 3, strict=True):
        reply = media("video", file, frames=frames, threads=threads)
        assert "corrected" not in reply
        assert reply["decode_warnings"] == []
        assert difference(reply["pictures"], every_frame[frames]).max() == 0
        if name in SEEKABLE:
            assert reply["frames_decoded"] <= min(25 * len(frames), count)


@pytest.mark.parametrize(
    "options",
    ["-x264-params keyint=300:b-adapt=0", f"{X265}:keyint=300", "-c:v mpeg2video -bf 2 -g 300"],
    ids=["h264", "hevc", "mpeg2"],
)
def test_unwanted_non_reference_frames_are_skipped(media, make, options):
    assert media("video", make("a.mp4", options), frames=[119])["frames_decoded"] < 80


@pytest.mark.parametrize("count", [1, 3])
def test_very_short_clip(media, make, count):
    file = make("a.mp4", f"-frames:v {count}")
    assert_same_as_torchcodec(media("video", file), file)


def test_edit_list_hides_frames(media, make):
    whole = make("whole.mp4", "-g 60")
    reply = media("video", make("trimmed.mp4", "-c copy", f"-ss 1 -i {whole}"))
    assert reply["warnings"] == []
    assert reply["times"] == pytest.approx(np.arange(90) / 30)
    assert difference(reply["pictures"], torchcodec_frames(whole)[30:]).max() <= 1


def test_timestamps_in_decoding_order_lose_no_frame(media, make):
    raw = make("raw.h264", "-g 20")
    in_order = media("video", raw)["pictures"]
    reply = media("video", make("a.mkv", "-c copy -bsf:v setts=ts=N/30/TB", f"-i {raw}"))
    assert reply["decode_warnings"] == []
    assert reply["corrected"]["times"] == reply["times"]
    assert difference(reply["pictures"][-120:], in_order).max() == 0


def test_joined_recordings_follow_each_other(media, make, tmp_path):
    parts = [make("a.ts", "-g 20"), make("b.ts", "-g 20 -vf negate,scale=80:48")]
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    reply = media("video", joined, frames=[50, 170])
    assert reply["times"] == pytest.approx(np.arange(240) / 30)
    earlier, later = reply["pictures"]
    assert difference(earlier, 255 - later).mean() < 20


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


def test_wide_pixels_are_made_square(media, make):
    file = make("a.mp4", "-frames:v 1 -vf setsar=3/2")
    reply = media("video", file)
    assert reply["size"] == [240, 96]
    stretched = Image.fromarray(torchcodec_frames(file)[0]).resize((240, 96), Image.BILINEAR)
    assert difference(reply["pictures"][0], stretched).mean() < 6


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("colour_range", ["tv", "pc"])
@pytest.mark.parametrize("matrix", ["bt709", "smpte170m", "bt2020nc"])
def test_colour_matrix_and_range(media, make, matrix, colour_range, pixel_format):
    file = make(
        "a.mkv",
        f"-vf scale=out_color_matrix={matrix.removesuffix('nc')}:out_range={colour_range} "
        f"-pix_fmt {pixel_format} -colorspace {matrix} -color_range {colour_range} -c:v ffv1",
        "-f lavfi -i color=0x30C860:s=50x34:d=0.04,format=rgb24",
    )
    [picture] = media("video", file)["pictures"]
    assert difference(picture, np.full((34, 50, 3), (0x30, 0xC8, 0x60))).max() <= 3


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 5), (18, 2), (161, 97)])
def test_sizes_that_fill_no_whole_vector(media, tmp_path, width, height):
    header = f"YUV4MPEG2 W{width} H{height} F1:1 C420\nFRAME\n".encode()
    chroma_samples = (width + 1) // 2 * ((height + 1) // 2)
    planes = [138] * width * height + [105] * chroma_samples + [68] * chroma_samples
    (tmp_path / "a.y4m").write_bytes(header + bytes(planes))
    [picture] = media("video", tmp_path / "a.y4m")["pictures"]
    assert difference(picture, np.full((height, width, 3), (46, 200, 96))).max() <= 2


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_carries_a_warning(media, make, transfer):
    file = make("a.mp4", f"-frames:v 2 {X265} -pix_fmt yuv420p10le -color_trc {transfer}")
    [warning] = media("probe", file)["warnings"]
    assert "HDR" in warning


@pytest.mark.parametrize("threads", [1, 3])
def test_cut_off_mp4_is_corrected(media, make, threads):
    file = make("a.mp4", "-g 20 -movflags +faststart")
    whole = torchcodec_frames(file)
    keep_start(file, 0.7)
    reply = media("video", file, threads=threads)
    corrected = reply["corrected"]
    count = len(corrected["times"])
    assert 70 < count < len(reply["times"]) < 95
    assert "cut off" in reply["warnings"][0]
    assert f"only {count} of its" in reply["decode_warnings"][0]
    numbers = [round(time * 30) for time in corrected["times"]]
    assert difference(reply["pictures"][-count:], whole[numbers]).max() <= 1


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


def test_recording_that_starts_between_keyframes(media, make):
    file = make("a.ts", "-g 20")
    whole = media("video", file)["pictures"]
    file.write_bytes(file.read_bytes()[188 * 50 :])
    reply = media("video", file)
    assert len(reply["corrected"]["times"]) == 100
    assert difference(reply["pictures"], whole[20:]).max() == 0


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


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\na.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_playlist_opens_no_other_file(media, make, tmp_path, monkeypatch, playlist):
    make("a.ts")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.m3u8").write_text(playlist)
    with pytest.raises(RefusedError, match=r"refers to other files|not an image or a video"):
        media("probe", tmp_path / "list.m3u8")
