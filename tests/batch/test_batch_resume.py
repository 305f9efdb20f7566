"""A later run keeps what is finished. Ids are random, so an equal result was not made again."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from tests.batch.batch_files import line, outcomes
from tests.server.calling import about
from tests.server.mock_media import MockMedia
from tests.support import DEFAULT_MODEL
from tests.support.server import wait_until


@pytest.fixture
def media(photo):
    with MockMedia(photo.read_bytes()) as mock:
        yield mock


@pytest.mark.parametrize("torn", [0, 1, 40], ids=["whole", "no newline", "torn"])
def test_a_killed_run_resumes(batch, media, torn):
    queries = ["a", "hold&b", "c", "d", "hold&e", "f"]
    batch.write(*(line(query, about(media.url(query))) for query in queries))
    with batch.running():
        wait_until(lambda: len(batch.results()) == 4 and len(media.requests) == 6)
    finished = batch.results()[: 3 if torn > 1 else 4]
    written = batch.output.read_bytes()
    batch.output.write_bytes(written[: len(written) - torn])

    media.release()
    results = batch.run()
    assert outcomes(results) == [(query, 200) for query in queries]
    assert all(result in results for result in finished)
    assert f"{len(finished)} of 6 lines are done" in batch.log
    assert not batch.old.exists()


def test_a_second_kill_after_a_torn_line_loses_nothing(batch, media):
    batch.write(line("a"))
    (first,) = batch.run()
    batch.output.write_bytes(batch.output.read_bytes() + b'{"id":"bat')
    batch.write(line("held", about(media.url("hold"))), line("a"), line("b"))
    with batch.running():
        wait_until(lambda: batch.output.read_bytes().count(b"\n") == 2)
    _, second = batch.results()
    media.release()
    assert [result["id"] for result in batch.run()[1:]] == [first["id"], second["id"]]


def test_a_failed_line_is_tried_again(batch, photo, tmp_path):
    late = tmp_path / "late.png"
    batch.write(line("late", about(late.as_uri())), line("fine"))
    before = batch.run("--allowed-local-media-path", tmp_path)
    late.write_bytes(photo.read_bytes())
    after = batch.run("--allowed-local-media-path", tmp_path)
    assert (outcomes(before)[0], outcomes(after)[0]) == (("late", 400), ("late", 200))
    assert after[1:] == before[1:]


@pytest.mark.quick
def test_an_edited_input_keeps_the_lines_that_are_the_same(batch):
    batch.write(line("kept"), line("edited"), line("removed"))
    kept, edited, removed = batch.run()
    batch.write(line("new"), line("edited").replace("Tell", "Warn"), line("kept"))
    results = batch.run()
    assert outcomes(results) == [("new", 200), ("edited", 200), ("kept", 200)]
    assert results[1]["id"] != edited["id"]
    assert results[2]["response"] == kept["response"]
    assert list(map(json.loads, batch.old.read_text().splitlines())) == [edited, removed]


@pytest.mark.parametrize(
    "flags",
    [
        ("--quantization", "none"),
        ("--chat-template", "{{ messages[0].role }}"),
        ("--num-frames", 2),
        ("--seed", 1),
        ("--override-generation-config.presence_penalty", 1),
        ("--mm-processor-kwargs.do_image_splitting", "false"),
        ("--video-pruning-rate", 0.5),
        ("--override-generation-config.repetition_penalty", 1.5),
    ],
    ids=lambda flags: flags[0],
)
def test_changed_settings_start_afresh(batch, flags):
    batch.write(line("a"))
    (before,) = batch.run()
    (after,) = batch.run(*flags)
    assert after["id"] != before["id"]
    assert json.loads(batch.old.read_text()) == before
    assert str(batch.old) in batch.log


def test_another_model_starts_afresh(batch, model_copy):
    batch.write(line("a"))
    (before,) = batch.run()
    batch.model = model_copy
    assert batch.run()[0]["id"] != before["id"]


def test_flags_for_speed_and_memory_may_change(batch):
    batch.write(line("a"))
    assert batch.run() == batch.run("--max-num-seqs", 2, "--max-memory", "3GiB")


def test_a_run_that_cannot_start_loses_no_result(batch, tmp_path):
    batch.write(line("a"))
    before = batch.run()
    model, batch.model = batch.model, tmp_path / "mistyped"
    assert batch.attempt() == 1
    batch.model = model
    assert batch.run() == before


def test_a_foreign_output_file_is_set_aside(batch):
    foreign = [
        b'{"id":"vllm-1","custom_id":"a","response":{"status_code":200},"error":null}',
        b'{"id":"batch-7","note":"of another program","error":"kept all the same"}',
        b'{"id":"batch-8","stillframe":{"key":5}}',
        b"notes \xff with no newline",
    ]
    batch.write(line("a"))
    batch.old.write_bytes(b"from before\n")
    batch.output.write_bytes(b"\n".join(foreign))
    assert outcomes(batch.run()) == [("a", 200)]
    assert batch.old.read_bytes().splitlines() == [b"from before", *foreign]


def test_two_runs_cannot_share_an_output(batch, media):
    batch.write(line("held", about(media.url("hold"))))
    with batch.running():
        wait_until(lambda: media.requests)
        assert batch.attempt() == 1
    assert "another run" in batch.log


@pytest.mark.parametrize("content", ["a video", "text", "requests"])
def test_a_file_that_holds_no_results_is_left_alone(batch, clip, content):
    precious = {"a video": clip.read_bytes(), "text": b"notes\n", "requests": line("b").encode()}
    batch.write(line("a"))
    batch.output.write_bytes(precious[content])
    assert batch.attempt() == 1
    assert f"{batch.output}: holds something other than" in batch.log
    assert batch.output.read_bytes() == precious[content]
    assert not batch.old.exists()


@pytest.mark.parametrize("was_there", [False, True])
def test_what_is_set_aside_stays_private(batch, was_there):
    batch.write(line("a"))
    batch.run()
    batch.output.chmod(0o600)
    if was_there:
        batch.old.touch(0o644)
    batch.write(line("b"))
    batch.run()
    assert [stat.S_IMODE(file.stat().st_mode) for file in (batch.output, batch.old)] == [0o600] * 2


def overwrite_keeping_its_time(file, content):
    before = file.stat()
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def as_version_1(batch):
    results = batch.results()
    for result in results:
        result["stillframe"] = {key: result["stillframe"][key] for key in ("line", "key")}
    batch.output.write_text("".join(json.dumps(result) + "\n" for result in results))


def ids(results):
    return [result["id"] for result in results]


@pytest.mark.parametrize("version", [1, 2])
def test_a_replaced_file_is_answered_again(batch, photo, draw, tmp_path, version):
    replaced, same = (Path(shutil.copy(photo, tmp_path / name)) for name in ("a.png", "b.png"))
    batch.write(line("replaced", about(replaced.as_uri())), line("same", about(same.as_uri())))
    flags = ("--allowed-local-media-path", tmp_path)
    before = batch.run(*flags)
    if version == 1:
        as_version_1(batch)
    other = draw("bars.png", "smptebars=size=90x60", "-frames:v", "1")
    overwrite_keeping_its_time(replaced, other.read_bytes())

    after = batch.run(*flags)
    assert after[0]["response"]["body"]["stillframe"]["media"][0]["width"] == 90
    assert after[1]["response"] == before[1]["response"]
    assert json.loads(batch.old.read_text())["id"] == before[0]["id"]
    same.touch()
    assert batch.run(*flags) == after


def test_a_changed_download_is_answered_again(batch, media, draw):
    batch.write(line("a", about(media.url())))
    before = batch.run()
    assert batch.run() == before
    media.content = draw("bars.png", "smptebars=size=90x60", "-frames:v", "1").read_bytes()
    assert ids(batch.run()) != ids(before)


def test_an_answer_does_not_outlive_a_download_that_is_now_too_large(batch, media):
    batch.write(line("grown", about(media.url())), line("fine"))
    batch.run("--max-request-size", "1MiB")
    media.content += bytes(5 << 20)
    after = batch.run("--max-request-size", "1MiB")
    assert outcomes(after) == [("grown", 400), ("fine", 200)]
    assert "--max-request-size" in after[0]["error"]["message"]


def test_an_answer_outlives_its_file_with_a_warning(batch, photo, tmp_path):
    file = Path(shutil.copy(photo, tmp_path))
    batch.write(line("a", about(file.as_uri())))
    before = batch.run("--allowed-local-media-path", tmp_path)
    file.unlink()
    assert batch.run("--allowed-local-media-path", tmp_path) == before
    assert f"{batch.input}:1: warning: its answer is kept" in batch.log


def test_an_answer_does_not_outlive_a_line_that_is_now_refused(batch, photo, tmp_path):
    file = Path(shutil.copy(photo, tmp_path))
    batch.write(line("emptied", about(file.as_uri())), line("fine"))
    emptied, _ = batch.run("--allowed-local-media-path", tmp_path)
    file.write_bytes(b"")
    after = batch.run("--allowed-local-media-path", tmp_path)
    assert outcomes(after) == [("emptied", 400), ("fine", 200)]
    assert json.loads(batch.old.read_text()) == emptied


@pytest.mark.parametrize("version", [1, 2])
def test_replaced_weights_start_afresh(batch, model_copy, version):
    batch.model = model_copy
    batch.write(line("a"))
    before = batch.run()
    if version == 1:
        as_version_1(batch)
    assert ids(batch.run()) == ids(before)
    if version == 1:
        as_version_1(batch)
    weights = model_copy / "model.safetensors"
    draft = bytearray(weights.read_bytes())
    draft[-4] ^= 1
    batch.attempt("--no-such-flag")  # The file system's clock ticks meanwhile.
    overwrite_keeping_its_time(weights, draft)
    assert ids(batch.run()) != ids(before)


@pytest.mark.real_weights
@pytest.mark.usefixtures("real_model")
def test_the_output_of_release_0_1_resumes(batch):
    stored = Path(__file__).parent / "format_version_1"
    batch.model = DEFAULT_MODEL
    shutil.copyfile(stored / "out.jsonl", batch.output)
    before = batch.results()
    batch.input.write_text((stored / "in.jsonl").read_text() + line("new") + "\n")

    after = batch.run()
    assert outcomes(after) == [*outcomes(before), ("new", 200)]
    assert outcomes(before) == [("text", 200), ("image", 200), ("video", 200), ("bad", 400)]
    for old, new in zip(before[:3], after, strict=False):
        assert (old["stillframe"] | {"migrated_from": 1}).items() < new["stillframe"].items()
        assert old | {"stillframe": None} == new | {"stillframe": None}
    assert not batch.old.exists()
