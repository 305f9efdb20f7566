"""`inspect --save-frames` replaces its own frames, and nothing else."""

import os

import pytest
from PIL import Image

from tests.support.command import refusal, run_json


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "frames").mkdir()
    return tmp_path / "frames"


@pytest.fixture
def flags(long_model_of, folder):
    return "--model", long_model_of("qwen2_vl"), "--save-frames", folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.exists()}


def test_a_second_run_leaves_only_its_own_frames(flags, folder, clip, photo, tmp_path):
    (folder / "notes.png").write_text("mine")
    run_json("inspect", photo, *flags)
    of_photo = contents(folder)
    run_json("inspect", clip, *flags, "--num-frames", 4)
    assert len(of_clip := contents(folder)) == 5
    os.link(folder / "000000.png", kept := tmp_path / "kept.png")

    assert run_json("inspect", photo, *flags)["warnings"] == []
    assert contents(folder) == of_photo
    assert kept.read_bytes() == of_clip["000000.png"]
    Image.open(kept).verify()  # The checksum of each chunk.


@pytest.mark.parametrize("name", ["itself", "symbolic link", "hard link"])
def test_the_input_is_never_replaced(flags, folder, photo, tmp_path, name):
    run_json("inspect", photo, *flags)
    before = contents(folder)
    file = frame = folder / "000000.png"
    if name != "itself":
        (os.link if name == "hard link" else os.symlink)(frame, file := tmp_path / "a.png")
    assert "000000.png: is the file being inspected" in refusal("inspect", file, *flags)
    assert contents(folder) == before


@pytest.mark.parametrize("kind", ["own", "edited", "renamed", "link", "dangling link"])
def test_nothing_else_is_replaced(flags, folder, clip, photo, tmp_path, kind):
    run_json("inspect", clip, *flags, "--num-frames", 4)
    frame, elsewhere = folder / "000001.png", tmp_path / "000001.png"
    if kind == "own":
        frame.write_bytes(photo.read_bytes())
    elif kind == "edited":
        content = bytearray(frame.read_bytes())
        content[len(content) // 2] ^= 1
        frame.write_bytes(content)
    elif kind == "renamed":
        (folder / "000003.png").replace(frame)
    else:
        frame.rename(elsewhere)
        frame.symlink_to(elsewhere if kind == "link" else tmp_path / "absent")
    before = contents(folder)
    assert "000001.png: is not a frame as inspect saved it" in refusal("inspect", clip, *flags)
    assert contents(folder) == before
