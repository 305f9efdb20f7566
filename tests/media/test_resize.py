import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import resize

from tests.media.driver import difference, ffmpeg

FILTERS = ["bilinear", "bicubic", "lanczos"]


def torchvision_resize(pixels, sizes, filter_name):
    image = torch.tensor(pixels).permute(2, 0, 1)
    for width, height in sizes:
        image = resize(image, [height, width], InterpolationMode(filter_name), antialias=True)
    return image.permute(1, 2, 0).numpy()


@pytest.mark.parametrize("filter_name", FILTERS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((768, 432), (512, 512)),
        ((1001, 703), (37, 29)),
        ((31, 17), (448, 252)),
        ((130, 70), (130, 33)),
        ((130, 70), (61, 70)),
        ((1, 1), (28, 28)),
        ((300, 1), (56, 28)),
        ((60, 9000), (2, 3)),
    ],
    ids=str,
)
def test_resize_equals_torchvision(media, tmp_path, old, new, filter_name):
    noise = np.random.default_rng(1).integers(0, 256, (old[1], old[0], 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    [ours] = media("resize", tmp_path / "noise.png", sizes=[new], filter=filter_name)["pictures"]
    assert difference(ours, torchvision_resize(noise, [new], filter_name)).max() == 0


@pytest.mark.parametrize("filter_name", FILTERS)
def test_composed_resize_differs_only_by_rounding(media, tmp_path, filter_name):
    file = tmp_path / "pattern.png"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=768x432", "-frames:v", 1, file)
    # Mid-tones, so that no overshoot is clamped between torchvision's steps.
    pixels = np.asarray(Image.open(file)) // 2 + 64
    Image.fromarray(pixels).save(file)
    sizes = [(2048, 1152), (512, 512)]
    [ours] = media("resize", file, sizes=sizes, filter=filter_name)["pictures"]
    error = difference(ours, torchvision_resize(pixels, sizes, filter_name))
    assert error.max() <= 2
    assert error.mean() < 0.1
