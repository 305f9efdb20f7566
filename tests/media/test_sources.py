"""Where a file comes from, and that nothing else is opened for it."""

import contextlib
import ctypes
import json
import os
import shutil
import socket
import struct
import subprocess

import pytest

from tests.media.driver import RefusedError
from tests.support.command import PROGRAM, refusal, run_json


@pytest.fixture
def model(long_model_of):
    return "--model", str(long_model_of("qwen2_vl"))


@pytest.fixture
def clip(kind):
    """Its index is at its end, so it cannot be read as it arrives."""
    return kind("h264.mp4")


@pytest.mark.parametrize(
    "name",
    [
        *("a b  c.mp4", "12:30:00.mp4", "concat:a.mp4|b.mp4", "pipe:0", "видео 视频 فيديو 🎬.mp4"),
        *(
            "frame%03d.png",
            "photo.png[0]",
            "a,b;c='d'.mp4",
            "-dash.mp4",
            os.fsdecode(b"caf\xe9.mp4"),
        ),
    ],
    ids=ascii,
)
def test_a_name_is_only_a_name(model, clip, tmp_path, name):
    shutil.copy(clip, tmp_path / name)
    command = [PROGRAM, "inspect", *model, "--json", "--", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == run_json("inspect", clip, *model)


@pytest.mark.parametrize(
    "line",
    [
        'cat "$FILE" | "$@" -',
        'cat "$FILE" | "$@" /dev/stdin',
        '"$@" - < "$FILE"',
        '"$@" <(cat "$FILE")',
        'mkfifo named && { (sleep 0.2; cat "$FILE" > named) & "$@" named; }',
    ],
)
def test_a_pipe_gives_what_the_file_does(model, clip, tmp_path, line):
    (temporary := tmp_path / "temporary").mkdir()
    done = subprocess.run(
        ["bash", "-c", line, "bash", PROGRAM, "inspect", *model, "--json"],
        env={**os.environ, "FILE": str(clip), "TMPDIR": str(temporary)},
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout) == run_json("inspect", clip, *model)
    assert list(temporary.iterdir()) == []


def test_a_question_about_standard_input_that_is_a_socket(model, clip, photo):
    flags = [*model, "--max-tokens", "2", "--top-logprobs", "1"]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        command = [PROGRAM, "ask", photo, "-", "Why?", *flags, "--json"]
        process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE)
        ours.sendall(clip.read_bytes())
        ours.shutdown(socket.SHUT_WR)
        reply = json.loads(process.communicate()[0])
    assert reply["choices"] == run_json("ask", photo, clip, "Why?", *flags)["choices"]


def test_mistakes_with_standard_input(model):
    assert "only one file" in refusal("ask", "-", "-", "Why?", *model, status=2)
    assert "put a question after it" in refusal("ask", "-", *model, status=2)
    done = subprocess.run([PROGRAM, "inspect", "-", *model], input=b"", capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"stillframe: /dev/stdin: is empty\n")


@contextlib.contextmanager
def never_opened(file):
    libc = ctypes.CDLL(None)
    in_open = 0x20
    with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(file), in_open) >= 0
        yield
        assert events.read(4096) is None
        file.read_bytes()
        assert events.read(4096) is not None


PLAYLISTS = {
    "a.ffconcat": "ffconcat version 1.0\nfile {0}\n",
    "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{0}\n#EXT-X-ENDLIST\n",
    "a.mpd": '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" '
    'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" mediaPresentationDuration="PT4S">'
    '<Period><AdaptationSet mimeType="video/mp4"><Representation id="1" bandwidth="1">'
    "<BaseURL>{0}</BaseURL></Representation></AdaptationSet></Period></MPD>",
    "a.svg": '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
    '<image href="{0}" width="9" height="9"/></svg>',
}


@pytest.mark.parametrize("place", ["beside", "path", "address"])
@pytest.mark.parametrize("name", PLAYLISTS)
def test_a_playlist_opens_nothing(media, clip, tmp_path, monkeypatch, name, place):
    other = shutil.copy(clip, tmp_path / "other.mp4")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener, never_opened(other):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/other.mp4"
        target = {"beside": other.name, "path": other, "address": address}[place]
        (tmp_path / name).write_text(PLAYLISTS[name].format(target))
        with pytest.raises(RefusedError, match=r"is a playlist|not an image or a video"):
            media("video", tmp_path / name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_reference_movie_opens_nothing(media, make, clip, tmp_path, monkeypatch):
    """QuickTime saves an edit as a table of packets that lie in another file."""
    other = make("other.mov", "-c copy", f"-i {clip}")
    record = bytearray(150)
    record[10:12], record[50:60], record[130:134] = b"\1v", b"\x09other.mov", b"\0\1\0\1"
    record += struct.pack(">hh", 2, 12) + b"v/:other.mov" + struct.pack(">hh", -1, 0)
    alias = struct.pack(">I4sI", 12 + len(record), b"alis", 0) + record
    content = bytearray(other.read_bytes())
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = content.index(box, content.rindex(b"moov")) - 4
        struct.pack_into(">I", content, at, struct.unpack_from(">I", content, at)[0] + len(record))
    content[at + 16 : at + 28] = alias
    (file := tmp_path / "a.mov").write_bytes(content)
    monkeypatch.chdir(tmp_path)
    follow = ["ffmpeg", "-v", "error", "-enable_drefs", "1", "-i", file, "-f", "framecrc", "-"]
    assert subprocess.run(follow, capture_output=True, check=True).stdout.count(b"\n0,") == 120

    with never_opened(other), pytest.raises(RefusedError, match="no frame of the video"):
        media("video", file)
