"""One drawn clip for each kind of video that people have. Each shows 4 s at 30 frames a second."""

import shlex
import subprocess

import av
import numpy as np

from tests.media.driver import ffmpeg
from tests.media.handmade import pack_b_frames
from tests.support.debian import require_debian

RATE, FRAMES = 30, 120
SIZE = (168, 112)  # Whole tokens for Qwen2-VL, which then sees the frames as they are.
PATTERN = f"-f lavfi -i testsrc2=s={SIZE[0]}x{SIZE[1]}:r={RATE}:d={FRAMES // RATE}"
SOUND = "-f lavfi -i sine=d=4:r=48000"

X264 = "-c:v libx264 -preset veryfast -g 20"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20"
VP8 = "-c:v libvpx -g 20 -cpu-used 8"
AV1 = "-c:v libaom-av1 -g 20 -cpu-used 8 -usage realtime"
MPEG2 = "-c:v mpeg2video -bf 2"

# Clips in which decoding can start from any keyframe.
SEEKABLE = {
    # Phones and cameras
    "h264.mp4": X264,
    "sound-first.mp4": f"{SOUND} -map 1 -map 0 {X264} -movflags +faststart",
    "hevc.mov": f"{X265} -tag:v hvc1",
    "layers.mp4": f"{X265}:temporal-layers=1",
    "h263.3gp": "-s 176x144 -c:v h263 -vf setsar=12/11",
    "avchd.m2ts": f"{SOUND} {X264} -c:a ac3",
    "mjpeg.avi": "-c:v mjpeg",
    "mjpeg.mov": "-c:v mjpeg -pix_fmt yuvj422p",
    "ten-bits.mp4": f"{X264} -pix_fmt yuv422p10le",
    # Screen recorders and browsers
    "h264.mkv": f"{SOUND} {X264} -c:a aac",
    "no-cues.mkv": f"{X264} -live 1",
    "rgb.mkv": "-c:v libx264rgb -preset veryfast -g 20",
    "fragments.mp4": f"{SOUND} {X264} -movflags frag_keyframe+empty_moov",
    "indexed-fragments.mp4": f"{X264} -movflags frag_keyframe+dash+global_sidx",
    "h264.flv": f"{SOUND} {X264} -c:a aac",
    "sorenson.flv": "-c:v flv",
    "no-length.webm": f"{VP8} -live 1",
    "vp9.webm": "-c:v libvpx-vp9 -g 20 -cpu-used 8 -deadline realtime",
    "vp9.mp4": "-c:v libvpx-vp9 -g 20 -cpu-used 8 -deadline realtime",
    "av1.mp4": AV1,
    "av1.ivf": AV1,
    "theora.ogv": "-c:v libtheora -g 16 -q:v 7",
    "wmv.asf": f"{SOUND} -c:v wmv2 -c:a wmav2",
    "animation.mov": "-c:v qtrle -pix_fmt rgb24",
    # Broadcasts and discs
    "h264.ts": f"{SOUND} {X264}",
    "hevc.ts": X265,
    "mpeg2.ts": MPEG2,
    "late-start.ts": f"{X264} -output_ts_offset 50000",
    "wrap-around.ts": f"{SOUND} {X264} -output_ts_offset {2**33 / 90000 - 3.4}",
    "open-gop.mp4": f"{X264} -x264-params open-gop=1:b-adapt=0",
    "open-gop.ts": f"{X264} -x264-params open-gop=1:b-adapt=0",
    "mpeg2.vob": f"{MPEG2} -f dvd",
    "mpeg1.mpg": "-c:v mpeg1video -bf 2 -q:v 2",
    # Editing tools
    "prores.mov": "-c:v prores",
    "dnxhr.mxf": "-s 336x224 -c:v dnxhd -profile:v dnxhr_lb -pix_fmt yuv422p",
    "mpeg2.mxf": f"{SOUND} {MPEG2}",
    "ffv1.mkv": "-c:v ffv1",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "raw.y4m": "",
    # Without display times
    "h264.avi": X264,
    "mpeg4.avi": f"{SOUND} -c:v mpeg4 -bf 2",
    "unindexed.avi": "-c:v mpeg4 -seekable 0",
    "packed.avi": "-c:v mpeg4 -bf 1",
    "raw.h264": X264,
    "raw.hevc": X265,
    "raw.m2v": MPEG2,
}
# Clips in which some frames, or all, are reached only from the start.
UNSEEKABLE = {
    "one-keyframe.mp4": f"{X264} -g 300",
    "gradual-refresh.mp4": f"{X264} -x264-params intra-refresh=1",
    "hidden-frames.webm": "-c:v libvpx -cpu-used 4 -auto-alt-ref 1 -lag-in-frames 16 -pass 2",
    "animated.avif": AV1,
}
RECIPES = SEEKABLE | UNSEEKABLE


def draw(file, options="", source=PATTERN):
    ffmpeg(*shlex.split(source), *shlex.split(options), "-threads", 1, file)
    return file


def draw_kind(folder, name):
    options = RECIPES[name]
    if "libtheora" in options:
        require_debian("Theora encoder")
    if "-pass 2" in options:
        options += f" -passlogfile {folder / 'passes'}"
        draw(folder / f"first-{name}", options.replace("-pass 2", "-pass 1"))
    file = draw(folder / name, options)
    return pack_b_frames(file) if name == "packed.avi" else file


def turn(source, degrees, file, *options):
    """Copies a video, and has its container say to turn it anticlockwise."""
    if b"-display_rotation" in subprocess.check_output(["ffmpeg", "-v", "error", "-h", "full"]):
        ffmpeg("-display_rotation", degrees, "-i", source, "-c", "copy", *options, file)
    else:  # Before FFmpeg 6.
        ffmpeg("-i", source, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", *options, file)
    return file


def pyav_frames(file):
    """Decoded from the start, by the FFmpeg that PyAV brings."""
    with av.open(file) as container:
        stream = max(container.streams.video, key=lambda stream: stream.frames)
        return np.array([f.to_ndarray(format="rgb24", threads=1) for f in container.decode(stream)])
