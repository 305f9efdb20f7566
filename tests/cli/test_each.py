"""`ask --each`."""

import json
import shutil

import pytest

from tests.support.command import refusal, run
from tests.support.drawing import save_photo

SCHEMA = json.dumps({"properties": {"code": {"pattern": "^[a-z]{6}$"}}, "required": ["code"]})


@pytest.fixture
def folder(tmp_path, clip):
    folder = tmp_path / "library"
    (folder / "inner").mkdir(parents=True)
    (folder / ".thumbnails").mkdir()
    for seed, name in enumerate(["b é.PNG", "inner/a.png", ".thumbnails/a.png", "._a.png"]):
        save_photo(folder / name, (60, 60), seed)
    shutil.copy(clip, folder / "a.mp4")
    (folder / "broken.mp4").write_text("not a video")
    (folder / "notes.txt").write_text("not media")
    return folder


@pytest.fixture
def flags(qwen):
    return "--model", qwen, "--threads", 1, "--dtype", "float32", "--schema", SCHEMA


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_each_file_gets_a_line_with_its_own_answer(folder, flags):
    result = run("ask", folder, folder / "a.mp4", "Label.", "--each", *flags)
    lines = lines_of(result.stdout)
    names = ["a.mp4", "b é.PNG", "broken.mp4", "inner/a.png"]
    assert [line["file"] for line in lines] == [str(folder / name) for name in names]
    broken = lines.pop(2)
    assert (broken["answer"], "not an image or a video" in broken["error"]) == (None, True)
    for line in lines:
        assert line["answer"] == json.loads(run("ask", line["file"], "Label.", *flags).stdout)
    assert "1 file(s) have no extension" in result.stderr
    assert result.stderr.endswith("3 of 4 files were answered and 1 failed\n")
    assert result.returncode == 0


def test_a_second_run_does_only_what_is_missing_or_has_changed(folder, flags, tmp_path):
    output = tmp_path / "labels.jsonl"

    def label(text="Label."):
        return run("ask", folder, text, "--each", "-o", output, *flags).stderr

    label()
    first = output.read_text()
    output.write_text(first[:-20])  # As if it had been killed in the last line.
    assert "Resuming: 2 of 4" in label()
    assert output.read_text() == first

    save_photo(folder / "b é.PNG", (60, 60), seed=9)
    save_photo(folder / "new.png", (60, 60))
    assert "Resuming: 2 of 5" in label()
    assert len(lines_of(output.read_text())) == 5
    assert lines_of((tmp_path / "labels.jsonl.old").read_text()) == lines_of(first)[1:2]
    respelled = run("ask", f"{folder}/./", "Label.", "--each", "-o", output, *flags)
    assert "Resuming: 4 of 5" in respelled.stderr
    assert "Resuming" not in label("Another question.")


def test_a_password_is_in_no_result_and_no_message(flags):
    result = run("ask", "rtsp://admin:hunter2@127.0.0.1/door", "Label.", "--each", *flags)
    assert "127.0.0.1/door" in result.stdout + result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_nothing_is_lost_or_passed_off_as_an_answer(folder, flags):
    notes = folder / "notes.txt"
    result = run("ask", folder / "inner", "Label.", "--each", "-o", notes, *flags)
    assert ("would be lost" in result.stderr, notes.read_text()) == (True, "not media")

    result = run("ask", folder / "inner", "Label.", "--each", *flags, "--max-tokens", 3)
    [line] = lines_of(result.stdout)
    assert (result.returncode, line["answer"], "cut short" in line["error"]) == (1, None, True)
    assert "needs --each" in refusal("ask", "Label.", "-o", notes, status=2)
