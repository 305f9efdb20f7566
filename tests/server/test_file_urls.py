"""file: URLs reach what is beneath --allowed-local-media-path, and nothing else."""

import os
import shutil

import pytest

from tests.server.calling import about, media_of, refusal, text_of
from tests.support.server import question


@pytest.fixture(scope="module")
def root(tmp_path_factory, photo, clip):
    root = tmp_path_factory.mktemp("files")
    inside = ["a.png", "deep/b.png", "two words.png", "é #1?%.png"]
    for name in [*(f"open/{name}" for name in inside), "open-not/c.png", "d.png"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, root / name)
    shutil.copy(clip, root / "open/clip.mp4")
    shutil.copy(clip, root / "clip.mp4")
    (root / "open/link-in.png").symlink_to("deep/b.png")
    (root / "open/link-out.png").symlink_to("../d.png")
    (root / "open/up").symlink_to("..")
    (root / "shortcut").symlink_to("open")
    (root / "open/list.mp4").write_text("ffconcat version 1.0\nfile up/clip.mp4\n")
    os.mkfifo(root / "open/pipe")
    return root


@pytest.fixture(scope="module")
def server(serve, root):
    with serve("--allowed-local-media-path", f"{root}/shortcut/") as server:
        yield server


def test_none_works_by_default(serve, photo):
    with serve() as server:
        assert "--allowed-local-media-path" in refusal(server, about(photo.as_uri()))


@pytest.mark.parametrize(
    "path",
    [
        "open/a.png",
        "shortcut/a.png",
        "open/deep/b.png",
        "open/deep/../a.png",
        "open/link-in.png",
        "open/two words.png",
        "open/two%20words.png",
        "open/%C3%A9%20%231%3F%25.png",
        "open/é %231%3F%25.png",
    ],
)
def test_files_beneath_it_are_read(server, root, photo, path):
    expected = server.chat(question(photo, "What is it?", max_tokens=4))
    assert text_of(server.chat(about(f"file://{root}/{path}"))) == text_of(expected)


def test_a_video_is_read(server, root):
    assert media_of(server.chat(about(f"file://{root}/open/clip.mp4", "video")))["duration"] == 6


@pytest.mark.parametrize(
    "path",
    [
        "d.png",
        "open-not/c.png",
        "open/../d.png",
        "open/%2e%2e/d.png",
        "open/..%2fd.png",
        "open/link-out.png",
        "open/up/d.png",
    ],
)
def test_files_elsewhere_are_refused(server, root, path):
    message = refusal(server, about(f"file://{root}/{path}"))
    assert "messages[0].content[0]" in message
    assert "--allowed-local-media-path" in message


def test_a_refusal_does_not_tell_what_exists(server, root):
    present, absent = (refusal(server, about(f"file://{root}/{name}.png")) for name in "dx")
    assert present.replace("d.png", "x.png") == absent


@pytest.mark.parametrize("name", ["", "deep", "absent.png", "pipe", "a.png%00.txt", "list.mp4"])
def test_what_is_not_a_media_file_is_refused(server, root, name):
    assert "messages[0].content[0]" in refusal(server, about(f"file://{root}/open/{name}", "video"))


def test_a_changed_file_is_read_again(server, root, draw):
    def answer(source):
        shutil.copy(source, root / "open/changing")
        os.utime(root / "open/changing", (0, 0))
        return text_of(server.chat(about(f"file://{root}/open/changing")))

    # Of one size, and with one time of change.
    options = ["-frames:v", "1", "-compression_algo", "raw", "-pix_fmt", "rgb24"]
    red, blue = (draw(f"{name}.tiff", f"color={name}:64x64", *options) for name in ("red", "blue"))
    assert answer(red) != answer(blue)
