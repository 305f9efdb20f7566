"""The wheel of `make wheel`, beside the build from source."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.media.kinds import RECIPES, draw_kind
from tests.support import ROOT
from tests.support.command import PROGRAM

pytestmark = pytest.mark.wheel

PICTURES = {
    "a.avif": {},
    "a.bmp": {},
    "a.gif": {},
    "a.jpg": {},
    "a.png": {},
    "a.webp": {},
    "lzw.tiff": {"compression": "tiff_lzw"},
    "jpeg.tiff": {"compression": "jpeg"},
    "zstd.tiff": {"compression": "zstd"},
}
CLIPS = os.environ.get("STILLFRAME_CLIPS")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel and OpenCV."""
    [wheel] = (ROOT / "build/dist").glob("*.whl")
    folder = tmp_path_factory.mktemp("installed")
    pip = (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder)
    subprocess.run([*pip, wheel, "opencv-python-headless"], check=True)
    return folder


@pytest.fixture
def assert_same_pixels(installed, qwen, tmp_path):
    def saved_by(program, file, folder):
        flags = ("--model", qwen, "--num-frames", "4", "--save-frames", folder, "--json")
        report = subprocess.check_output([program, "inspect", file, *flags])
        return report, [Image.open(png).tobytes() for png in sorted(folder.glob("*.png"))]

    def assert_same_pixels(file):
        expected = saved_by(PROGRAM, file, tmp_path / "source")
        assert expected[1]
        assert (
            saved_by(installed / "stillframe/bin/stillframe", file, tmp_path / "wheel") == expected
        )

    return assert_same_pixels


@pytest.mark.parametrize("name", RECIPES)
def test_each_kind_of_video(assert_same_pixels, tmp_path, name):
    assert_same_pixels(draw_kind(tmp_path, name))


@pytest.mark.parametrize("name", PICTURES)
def test_each_kind_of_picture(assert_same_pixels, photo, tmp_path, name):
    Image.open(photo).save(tmp_path / name, **PICTURES[name])
    assert_same_pixels(tmp_path / name)


def test_heic(assert_same_pixels, photo, tmp_path):
    subprocess.run(["heif-enc", photo, "-o", file := tmp_path / "a.heic"], check=True)
    assert_same_pixels(file)


@pytest.mark.parametrize("file", sorted((ROOT / CLIPS).glob("*.mp4")) if CLIPS else [], ids=str)
def test_real_clips(assert_same_pixels, file):
    assert_same_pixels(file)


def test_it_has_its_own_reader_of_cameras(installed, tiny_model):
    command = [installed / "stillframe/bin/stillframe", "watch", "/dev/zero", "--model", tiny_model]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "is not a file, a pipe or a camera" in result.stderr


@pytest.mark.parametrize("modules", ["stillframe, av, cv2, torch", "torch, cv2, av, stillframe"])
def test_it_shares_a_process(installed, tiny_model, clip, modules):
    script = f"""if True:
        import {modules}
        assert stillframe.__file__.startswith("{installed}")
        llm = stillframe.LLM("{tiny_model}", num_frames=2)
        turn = dict(role="user", content=[dict(video="{clip}")])
        ask = lambda: llm.chat([turn], stillframe.SamplingParams(temperature=0))[0].outputs[0].text
        first = ask()
        assert cv2.VideoCapture("{clip}").read()[0]
        assert next(av.open("{clip}").decode(video=0)).width == 320
        assert (torch.ones(500, 500) @ torch.ones(500, 500)).sum() == 500**3
        assert ask() == first != ""
        """
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
