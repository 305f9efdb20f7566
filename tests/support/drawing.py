"""Seeded pictures and clips in which no two regions look alike."""

import subprocess

import numpy as np
from PIL import Image

SOURCE_FPS = 10
CLIP_SIZE = (150, 90)  # Five tokens by three, in every family.


def texture(size, seed=0):
    """Smooth blobs of colour: (height, width, 3) bytes, for a size of (width, height)."""
    width, height = size
    blobs = np.random.default_rng(seed).integers(0, 256, (height // 9 + 2, width // 9 + 2, 3))
    return np.asarray(Image.fromarray(blobs.astype(np.uint8)).resize(size))


def drifting(count, size=CLIP_SIZE, seed=0):
    """Frames of a texture that slides, and fades into another so that no frame comes twice."""
    first, last = texture(size, seed), texture(size, seed + 1000)
    return [
        np.roll(first + (last - first.astype(float)) * i / count, (i, 2 * i), (0, 1)).astype("u1")
        for i in range(count)
    ]


def save_photo(file, size, seed=0):
    Image.fromarray(texture(size, seed)).save(file, compress_level=1)
    return file


def save_clip(file, frames, fps=SOURCE_FPS):
    """Lossless after the change to YUV, so that equal frames decode equal."""
    height, width, _ = frames[0].shape
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps)]
    coding = ["-c:v", "libx264", "-qp", "0", "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
    command = ["ffmpeg", "-v", "error", *source, "-i", "-", *coding, file]
    subprocess.run(command, input=np.stack(frames).tobytes(), check=True)
    return file
