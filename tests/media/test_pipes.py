"""A pipe that never ends."""

import contextlib
import json
import select
import subprocess

import numpy as np
import pytest

from tests.media.driver import difference
from tests.media.kinds import SIZE, pyav_frames
from tests.support.command import PROGRAM


@pytest.fixture
def reader(media, tmp_path):
    """Starts the driver on a pipe that has been given `content`, and stays open."""
    with contextlib.ExitStack() as stack:

        def start(content, **options):
            request = json.dumps({"do": "pipe", "file": "/dev/stdin", **options})
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [media.program, request, tmp_path / "pixels"]
            process = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(process.kill)
            process.stdin.write(content)
            process.stdin.flush()
            return process

        yield start


def reply_of(process):
    assert process.wait(timeout=60) == 0
    return json.loads(process.stdout.read())


@pytest.mark.parametrize(
    "name", ["h264.ts", "h264.mkv", "fragments.mp4", "sound-first.mp4", "h264.flv", "raw.h264"]
)
def test_the_start_is_enough_for_a_part(reader, kind, tmp_path, name):
    content = kind(name).read_bytes()
    reply = reply_of(reader(content[: len(content) * 9 // 10], end=2))
    assert reply["times"] == pytest.approx(np.arange(60) / 30, abs=0.002)
    assert (reply["whole_duration"], reply["warnings"], reply["decode_warnings"]) == (2, [], [])
    pictures = np.fromfile(tmp_path / "pixels", np.uint8).reshape(-1, *SIZE[::-1], 3)
    assert difference(pictures, pyav_frames(kind(name))[:60]).mean() < 1


@pytest.mark.parametrize(
    ("name", "options", "awaited"),
    [
        ("h264.ts", {}, "waiting for the pipe to end; use end SECONDS"),
        ("h264.ts", {"end": 3}, "waiting for 3 s of picture"),
        ("h264.mp4", {"end": 1}, "or for the pipe to end if its format needs that"),
    ],
    ids=["no end", "too little", "index at the end"],
)
def test_a_wait_is_explained_and_ends_with_the_pipe(reader, kind, name, options, awaited):
    content = kind(name).read_bytes()
    process = reader(content[: len(content) // 2], **options)
    assert awaited in process.stderr.readline().decode()
    reply = json.loads(process.communicate(content[len(content) // 2 :], timeout=60)[0])
    assert (reply["duration"], reply["warnings"]) == (pytest.approx(options.get("end", 4)), [])


def test_a_track_that_it_lacks_is_not_waited_for(reader, kind):
    reply = reply_of(reader(kind("h264.ts").read_bytes(), end=1, track=1))
    assert "has no video track 1" in reply["error"]


@pytest.mark.parametrize("command", [["inspect", "-"], ["ask", "-", "Why?", "--max-tokens", "1"]])
def test_the_commands(long_model_of, kind, command):
    content = kind("h264.ts").read_bytes()
    line = [PROGRAM, *command, "--model", long_model_of("qwen2_vl"), "--json", "--end", "3"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, **pipes) as process:
        process.stdin.write(content[: len(content) // 2])
        process.stdin.flush()
        assert select.select([process.stderr], [], [], 60)[0]
        assert b"note: /dev/stdin: waiting for 3 s of picture" in process.stderr.readline()
        process.stdin.write(content[len(content) // 2 :])
        process.stdin.flush()
        reply = reply_of(process)
    report = reply["stillframe"]["media"][0] if command[0] == "ask" else reply
    assert report["times"] == pytest.approx(np.arange(6) / 2)
