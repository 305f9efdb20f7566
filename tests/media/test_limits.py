"""Past a limit, the refusal names it and comes before the work."""

import os
import struct

import numpy as np
import pytest
from PIL import Image

from tests.media.driver import RefusedError
from tests.media.handmade import golomb, nal_unit
from tests.media.kinds import X264


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.gif", "a.bmp"])
def test_bytes_of_an_image(media, tmp_path, name):
    Image.new("RGB", (8, 8)).save(file := tmp_path / name)
    os.truncate(file, 2**30 + 1)
    with pytest.raises(RefusedError, match="is over the limit of 1 GiB for an image") as refusal:
        media("probe", file)
    assert refusal.value.bytes_read < 20 << 20


def test_bytes_of_a_video(media, make):
    os.truncate(file := make("a.mp4", "-frames:v 1"), 2**40 + 1)
    with pytest.raises(RefusedError, match="is over the limit of 1024 GiB for a file"):
        media("probe", file)


@pytest.fixture(scope="module")
def huge_frames(draw):
    """H.264 of 16000x8016, made by changing the size in the header of a small clip."""
    small = draw(
        "small.h264", "color=s=16x16:d=0.04", "-profile:v", "baseline", "-pix_fmt", "yuv420p"
    )
    content = small.read_bytes()
    sequence = f"{66:08b}{0:08b}{62:08b}" + "".join(map(golomb, [0, 0, 2, 1]))
    sequence += "0" + golomb(999) + golomb(500) + "1100"
    small.write_bytes(nal_unit(7, sequence) + content[content.index(b"\0\0\1\x68") :])
    return small


@pytest.mark.parametrize("suffix", ["mp4", "ts", "flv"])
def test_pixels_of_a_frame(media, make, huge_frames, suffix):
    file = make(f"a.{suffix}", "-c copy -bsf:v setts=ts=N*48000", f"-i {huge_frames}")
    if suffix == "ts":  # One frame is too little to tell the format by.
        file.write_bytes(4 * file.read_bytes())
    with pytest.raises(RefusedError, match="16000x8016 is over the limit of 128 million pixels"):
        media("probe", file)


@pytest.mark.parametrize("count", [3_000_001, 100_000_000])
def test_frames_in_a_table(media, make, count):
    """Equal frames in one chunk take a few bytes to list."""
    file = make("a.mov", "-frames:v 2 -s 2x2 -c:v rawvideo -pix_fmt rgb24")
    content = bytearray(file.read_bytes())
    for box, offset in ((b"stts", 12), (b"stsc", 16), (b"stsz", 12)):
        struct.pack_into(">I", content, content.rindex(box) + offset, count)
    file.write_bytes(content.replace(b"edts", b"free"))
    with pytest.raises(RefusedError, match="is over the limit of 3 million frames"):
        media("probe", file)


def test_frames_going_by_the_two_ends(media, tmp_path):
    header = b"YUV4MPEG2 W1 H1 F60:1 Cmono\n"
    (file := tmp_path / "a.y4m").write_bytes(header + b"FRAME\n\0" * 3_001_000)
    with pytest.raises(RefusedError, match="is over the limit of 3 million frames") as refusal:
        media("probe", file)
    assert refusal.value.bytes_read < file.stat().st_size / 10


def test_frames_that_must_be_counted(media, make):
    file = make("a.ivf", "-frames:v 1 -s 16x16 -c:v libvpx")
    packets = np.zeros(3_500_000, [("size", "<u4"), ("time", "<u8"), ("data", "u1")])
    packets["size"], packets["time"], packets["data"] = 1, 1 + np.arange(len(packets)), 0x11
    file.write_bytes(file.read_bytes() + packets.tobytes())
    with pytest.raises(RefusedError, match="is over the limit of 3 million frames") as refusal:
        media("probe", file)
    assert refusal.value.bytes_read < file.stat().st_size


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ""), ("a.mkv", ""), ("a.flv", ""), ("live.mkv", "-live 1")]
)
def test_length(media, make, name, options):
    source = "-f lavfi -i color=s=48x48:r=1/600:d={},noise=alls=90:allf=t"
    options = f"{X264} -qp 1 -g 2 -bf 0 {options}"
    assert media("probe", make(f"within-{name}", options, source.format(48 * 3600)))["times"]
    file = make(name, options, source.format(500 * 3600))
    with pytest.raises(RefusedError, match="is over the limit of 48 hours") as refusal:
        media("probe", file)
    if name in {"a.mp4", "a.mkv"}:
        assert refusal.value.bytes_read < file.stat().st_size / 2


def test_a_late_clock_is_not_a_long_video(media, make):
    reply = media("probe", make("a.mkv", f"{X264} -output_ts_offset {100 * 3600}"))
    assert (reply["duration"], reply["warnings"]) == (pytest.approx(4, abs=0.002), [])
