"""One run: each line gets its own result, in order."""

import json
import math
import re

import pytest

from tests.batch.batch_files import line, outcomes
from tests.server.calling import COMPLETIONS, HELLO, SMALL, about, text_of
from tests.server.mock_media import MockMedia
from tests.support.server import CHAT, PATIENCE, Server, media_part, question, wait_until


@pytest.mark.quick
def test_results_are_the_servers(batch, tiny_model, photo, clip):
    requests = [
        (CHAT, question(clip, "What?", max_tokens=5, video_pruning_rate=0.5)),
        (CHAT, question(photo, "Was ist das? 🙂", max_tokens=5, return_token_ids=True)),
        (CHAT, HELLO | {"temperature": 1, "seed": 3, "n": 2, "top_k": 5}),
        (COMPLETIONS, {"prompt": ["One", "Two"], "temperature": 0}),
    ]
    batch.write(*(line(f"r{i}", body, url=url) for i, (url, body) in enumerate(requests)))
    results = batch.run("--dtype", "float32", "--enforce-eager")

    assert outcomes(results) == [(f"r{i}", 200) for i in range(4)]
    assert len({result["id"] for result in results}) == 4
    with Server(tiny_model, *SMALL) as server:
        for result, (url, body) in zip(results, requests, strict=True):
            assert result.keys() == {"id", "custom_id", "response", "error", "stillframe"}
            assert result["response"].keys() == {"status_code", "request_id", "body"}
            assert result["error"] is None
            ours, (_, theirs) = result["response"]["body"], server.call(url, body)
            assert ours.keys() == theirs.keys()
            for key in ("object", "model", "choices", "usage"):
                assert ours[key] == theirs[key]


def test_a_schema_keeps_its_order_in_both_kinds_of_request(batch):
    schema = {"properties": {"z": {"const": 1}, "a": {"const": 2}}, "required": ["a", "z"]}
    responses = {"input": "Go", "text": {"format": {"type": "json_schema", "schema": schema}}}
    batch.write(
        line("chat", question("Go", guided_json=schema)),
        line("responses", responses, url="/v1/responses"),
    )
    chat, response = (result["response"]["body"] for result in batch.run())
    assert text_of(chat) == response["output"][0]["content"][0]["text"] == '{"z": 1, "a": 2}'


def test_results_are_written_as_they_finish_and_ordered_at_the_end(batch, photo):
    with MockMedia(photo.read_bytes()) as media:
        batch.write(line("slow", about(media.url("hold"))), line("quick"))
        with batch.running() as process:
            wait_until(batch.results)
            assert outcomes(batch.results()) == [("quick", 200)]
            media.release()
            assert process.wait(PATIENCE) == 0
    assert outcomes(batch.results()) == [("slow", 200), ("quick", 200)]
    assert sorted(batch.output.parent.iterdir()) == [batch.input, batch.output]


@pytest.mark.quick
def test_a_bad_line_fails_alone(batch):
    bad = [
        ("not json", None, 400),
        ("[1, 2]", None, 400),
        ("[" * 100_000, None, 400),
        (line(None), None, 400),
        (line("method", method="GET"), "method", 400),
        (line("url", url="/v1/embeddings"), "url", 400),
        (line("body", "Hello"), "body", 400),
        (line("field", HELLO | {"top_p": 2}), "field", 400),
        (line("media", about("data:image/png;base64,AAAA")), "media", 400),
        (line("long", question(" a" * 3000)), "long", 400),
        (line("model", HELLO | {"model": "another"}), "model", 404),
        (line("bytes").replace("Tell", "\udcff"), None, 400),
    ]
    lines = [line("first"), "", *(text for text, *_ in bad), line("last")]
    batch.input.write_text("\n".join(lines), errors="surrogateescape")
    results = batch.run()

    assert outcomes(results) == [("first", 200), *(tuple(rest) for _, *rest in bad), ("last", 200)]
    for number, result in enumerate(results[1:-1], start=3):
        assert result["response"]["body"] is None
        assert result["error"]["message"]
        assert f"{batch.input}:{number}: " in batch.log
    assert f"2 of {len(bad) + 2} lines succeeded and {len(bad)} failed" in batch.log


def test_a_line_beyond_the_size_limit_fails_alone(batch):
    batch.write(line("large", HELLO | {"user": "a" * 2**20}), line("small"))
    large, small = batch.run("--max-request-size", "1MiB")
    assert "--max-request-size" in large["error"]["message"]
    assert small["error"] is None


def test_a_line_that_asks_for_a_stream_gets_the_whole(batch):
    batch.write(line("streamed", HELLO | {"stream": True}), line("whole", HELLO))
    streamed, whole = (result["response"]["body"] for result in batch.run())
    assert (streamed["object"], text_of(streamed)) == ("chat.completion", text_of(whole))


def test_a_byte_order_mark_crlf_and_blank_lines(batch):
    names = ["a", "é\N{LINE SEPARATOR}", "c"]
    batch.input.write_text("\ufeff{}\r\n\r\n \t\r\n  {}\r\n{}".format(*map(line, names)))
    assert outcomes(batch.run()) == [(name, 200) for name in names]


def test_files_that_were_joined_or_saved_again_resume_from_the_clean_ones_results(batch):
    first, second = line("a"), line("b")
    batch.write(first, second)
    clean = batch.run()
    batch.input.write_text(f"\ufeff{first} \r\n\r\n\ufeff\t{second}")
    assert batch.run() == clean


def test_a_lines_mistake_is_named(batch):
    request = json.loads(line("a"))
    mistakes = {
        repr(request): "Python",
        line("a") + ",": "more follows",
        line("a") + line("b"): "more follows",
        line("a")[:-1] + ",}": "comma",
        line("a").replace('"', "\u201d"): "curly",
        line("a").encode("utf-16-le").decode(): "UTF-16",
        line("caf\udce9"): "UTF-8",
        line("a")[:-1]: "end of input",
        line(1): "custom_id must be a string, not 1",
        line("a", HELLO | {"max_tokens": "3"}): 'max_tokens must be a whole number, not "3"',
        line("a", HELLO | {"temperature": math.nan}): "NaN",
        line("a", json.dumps(HELLO)): "body must be an object",
    }
    batch.input.write_text("\n".join(mistakes), errors="surrogateescape")
    assert batch.attempt() == 1
    for result, cause in zip(batch.results(), mistakes.values(), strict=True):
        assert cause in result["error"]["message"]


def test_duplicate_lines_each_get_an_answer(batch):
    sampled = line("same", HELLO | {"temperature": 1})
    batch.write(sampled, line("other"), sampled)
    first, _, third = results = batch.run()
    assert outcomes(results) == [("same", 200), ("other", 200), ("same", 200)]
    assert text_of(first["response"]["body"]) != text_of(third["response"]["body"])
    assert batch.run() == results


def test_more_lines_than_places_with_progress(batch):
    batch.write(*(line(str(i)) for i in range(40)))
    results = batch.run("--max-num-seqs", 3, "--max-queued-requests", 0)
    assert outcomes(results) == [(str(i), 200) for i in range(40)]
    assert "The memory plan" in batch.log
    assert re.search(r"^1 of 40 lines, 0 failed, about .* left$", batch.log, re.M)
    assert batch.log.splitlines()[-1].startswith("40 of 40 lines succeeded")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"\n \n", "no requests"),
        (line("a").encode("utf-16"), "UTF-16"),
        (json.dumps(json.loads(line("a")), indent=2).encode("utf-8-sig"), "over many lines"),
        (f"[{line('a')},\n{line('b')}]".encode(), "is a JSON list"),
    ],
    ids=["absent", "empty", "utf-16", "pretty", "list"],
)
def test_an_unusable_input_leaves_the_output_alone(batch, content, cause):
    if content is not None:
        batch.input.write_bytes(content)
    batch.output.write_text("precious\n")
    assert batch.attempt() == 1
    assert str(batch.input) in batch.log
    assert cause in batch.log
    assert batch.output.read_text() == "precious\n"


@pytest.mark.parametrize("alias", ["itself", "symlink_to", "hardlink_to"])
def test_the_output_may_not_be_the_input(batch, alias):
    batch.write(line("a"))
    if alias == "itself":
        batch.output = batch.input
    else:
        getattr(batch.output, alias)(batch.input)
    assert batch.attempt() == 1
    assert "input" in batch.log
    assert batch.input.read_text() == line("a") + "\n"


@pytest.mark.parametrize(("name", "at_fault"), [(".", "."), ("in.jsonl/out.jsonl", "in.jsonl")])
def test_an_unusable_output_is_named(batch, tmp_path, name, at_fault):
    batch.write(line("a"))
    batch.output = tmp_path / name
    assert batch.attempt() == 1
    assert str(tmp_path / at_fault) in batch.log


def test_a_batch_in_which_every_line_fails_has_a_failing_status(batch):
    batch.write(line("a", HELLO | {"model": "another"}), "not json")
    assert batch.attempt() == 1
    assert outcomes(batch.results()) == [("a", 404), (None, 400)]
    assert "0 of 2 lines succeeded" in batch.log


def test_a_lines_warnings_are_shown(batch, clip):
    batch.write(line("a", HELLO | {"temprature": 1}), line("b", question(clip, max_tokens=1)))
    batch.run("--num-frames", 2)
    assert f"{batch.input}:1: warning: temprature" in batch.log
    assert re.search(r":2: warning: .* past the cap", batch.log)


def test_a_uuid_means_the_media_of_the_last_line_before_that_sent_it(batch, photo, draw):
    def asking(name, media, **fields):
        return line(name, question(media | {"uuid": "u"}, "What?", max_tokens=4, **fields))

    def texts(results):
        return [
            result["error"] is None and text_of(result["response"]["body"]) for result in results
        ]

    bare, other = {"type": "image_url"}, draw("bars.png", "smptebars", "-frames:v", "1")
    lines = [asking("early", bare), asking("photo", media_part(photo)), asking("first", bare)]
    lines += [asking("other", media_part(other)), asking("second", bare)]
    batch.write(*lines, asking("salted", bare, cache_salt="a"))
    early, of_photo, first, of_other, second, salted = texts(batch.run("--dtype", "float32"))
    assert (early, salted) == (False, False)
    assert of_photo == first != of_other == second

    # The sender need not run again, and nothing is cached by now.
    batch.write(*lines, asking("later", bare))
    assert texts(batch.run("--dtype", "float32"))[-1] == of_other


def test_a_seed_repeats_each_line_whatever_runs_beside_it(batch):
    def answers(names, *flags):
        batch.output.unlink(missing_ok=True)
        batch.write(*(line(name, HELLO | {"temperature": 1}) for name in names))
        results = batch.run("--dtype", "float32", *flags)
        return {result["custom_id"]: text_of(result["response"]["body"]) for result in results}

    first = answers("abc", "--seed", 1)
    assert first == answers("cba", "--seed", 1, "--max-num-seqs", 1) != answers("abc", "--seed", 2)
    assert len(set(first.values())) == 3
