"""Decoding holds a few frames at a time, however many are asked for."""

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence

from tests.media.driver import difference

SIDE = 256
SOURCE = f"-f lavfi -i testsrc=s={SIDE}x{SIDE}"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v libx264 -preset ultrafast"),
        ("interlaced.ts", "-c:v mpeg2video -flags +ildct+ilme"),
        ("a.gif", "-pix_fmt rgb8"),
        ("a.apng", "-pred none -compression_level 1"),
        ("a.webp", "-c:v libwebp_anim -compression_level 0"),
    ],
)
def test_memory_does_not_grow_with_the_frames(media, make, name, options):
    def heap_bytes(count):
        file = make(f"{count}-{name}", f"-frames:v {count} {options}", SOURCE)
        choice = {"frames": list(range(count)), "threads": 2}
        (reply,) = media("hash", file, choices=[choice])["choices"]
        assert len(set(reply["hashes"])) == count
        return reply["heap_bytes"]

    assert heap_bytes(80) - heap_bytes(16) < 8 * 3 * SIDE * SIDE


def test_each_frame_of_a_webp_gets_the_files_profile_and_orientation(media, tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, (3, 16, 24, 3), np.uint8)
    first, *others = map(Image.fromarray, noise)
    exif = Image.Exif()
    exif[0x0112] = 6
    # Exchanging two primaries gives a profile whose effect is easy to predict.
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    options = {"lossless": True, "duration": 100, "exif": exif, "icc_profile": swapped}
    first.save(file := tmp_path / "a.webp", save_all=True, append_images=others, **options)

    upright = [ImageOps.exif_transpose(frame) for frame in ImageSequence.Iterator(Image.open(file))]
    shown = np.array([frame.convert("RGB") for frame in upright])[..., ::-1]
    assert shown.shape == (3, 24, 16, 3)
    pictures = media("video", file, frames=[0, 2, 2])["pictures"]
    assert difference(pictures, shown[[0, 2, 2]]).mean() < 1
