"""A later run keeps what is finished. Ids are random, so an equal result was not made again."""

import json

import pytest

from batch.batch_files import line, outcomes
from harness.server import wait_until
from server.calling import about
from server.mock_media import MockMedia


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

    media.requests.clear()
    media.release()
    results = batch.run()
    assert outcomes(results) == [(query, 200) for query in queries]
    assert all(result in results for result in finished)
    assert len(media.requests) == 6 - len(finished)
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
