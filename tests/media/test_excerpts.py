"""A part of a video shows its own frames, at the times that they have in the whole."""

import base64
import contextlib
import functools
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from tests.media.driver import difference
from tests.media.kinds import X264, draw, pyav_frames
from tests.support.command import refusal, run, run_json
from tests.support.server import CHAT, Server, media_part, question


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """100 s at 4 frames a second."""
    file = tmp_path_factory.mktemp("excerpts") / "recording.mp4"
    return draw(file, X264, "-f lavfi -i testsrc2=s=112x56:r=4:d=100")


@pytest.fixture(scope="module")
def server_of(long_model_of):
    flags = "--threads", 1, "--quantization", "none"
    with contextlib.ExitStack() as servers:
        yield functools.cache(
            lambda name: servers.enter_context(Server(long_model_of(name), *flags))
        )


def video(file, **keys):
    part = media_part(file)
    part["video_url"].update(keys)
    return part


def ask(server, *parts, **fields):
    return server.chat(question(*parts, "Why?", max_tokens=1, logprobs=True, **fields))


def reported(reply, key):
    return [entry[key] for entry in reply["stillframe"]["media"]]


def score(reply):
    return reply["choices"][0]["logprobs"]["content"][0]["logprob"]


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        (["--start", "70", "--end", "74"], 70),
        (["--start", "1:10", "--end", "0:01:14.0"], 70),
        (["--start", "70", "--media-io-kwargs", '{"video": {"start": 9, "end": 74}}'], 70),
        (["--end", "4"], 0),
        (["--start", "96"], 96),
        (["--start", "96", "--end", "1:00:00"], 96),
    ],
    ids=str,
)
def test_the_flags(inspect, recording, flags, start):
    report = inspect(recording, *flags)
    assert (report["duration"], report["warnings"]) == (100, [])
    assert report["times"] == pytest.approx(start + np.arange(8) / 2)
    assert difference(report["pictures"], pyav_frames(recording)[4 * start :: 2][:8]).max() <= 1


@pytest.mark.parametrize("name", ["wrap-around.ts", "packed.avi", "no-length.webm", "mpeg2.vob"])
def test_other_containers(inspect, kind, name):
    report = inspect(kind(name), "--start", 1.5, "--end", 3.5)
    assert report["times"] == pytest.approx([1.5, 2, 2.5, 3], abs=0.002)
    assert difference(report["pictures"], pyav_frames(kind(name))[45:105:15]).mean() < 1


def test_a_part_of_a_video_that_holds_less_than_it_promised(inspect, make, recording):
    file = make("a.mp4", "-c copy -movflags +faststart", f"-i {recording}")
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    report = inspect(file, "--start", 40)
    assert report["times"][0] == 40 < report["times"][-1] < report["duration"] < 60
    assert difference(report["pictures"][0], pyav_frames(recording)[160]).max() <= 1


@pytest.mark.parametrize(
    "time", ["-1", "1:60", "1:2:3:4", "1.5:00", "1e3", "inf", "ten", ":5", "5:"]
)
def test_what_is_no_time(recording, time):
    line = refusal("inspect", recording, f"--start={time}", status=2)
    assert f"--start must be seconds, MM:SS or HH:MM:SS, not {time}" in line


def test_a_part_with_nothing_in_it(long_model_of, recording):
    command = ("inspect", recording, "--model", long_model_of("qwen2_vl"))
    line = refusal(*command, "--start", 9, "--end", 9, status=2)
    assert "--end (9 s) must be after the start (9 s)" in line
    assert "120 s, is past the video's end at 100 s" in refusal(*command, "--start", "2:00")


def prompt_text(server, part):
    tokens = server.call("/tokenize", question(part, "Why?"))[1]["tokens"]
    return server.call("/detokenize", {"tokens": tokens})[1]["prompt"]


def test_smolvlm_is_told_the_true_times(server_of, recording):
    text = prompt_text(server_of("smolvlm"), video(recording, start=70, end=73))
    assert "three frames from a 0:01:40 [H:MM:SS] video" in text
    assert re.findall(r"Frame from (\S+):", text) == ["01:10", "01:11", "01:12"]


def test_qwen3_vl_is_told_the_true_times(server_of, recording):
    text = prompt_text(server_of("qwen3_vl"), video(recording, start=70, end=72, fps=4))
    assert re.findall(r"<([\d.]+) seconds>", text) == ["70.1", "70.6", "71.1", "71.6"]


@pytest.mark.parametrize(("family", "knows_time"), [("qwen2_vl", False), ("qwen2_5_vl", True)])
def test_positions_tell_the_time_where_a_family_has_them_do_so(server_of, make, family, knows_time):
    still = make("a.mp4", f"{X264} -qp 0", "-f lavfi -i smptebars=s=112x56:r=4:d=40")
    early, late = (ask(server_of(family), video(still, start=s, end=s + 4)) for s in (0, 30))
    assert (abs(score(early) - score(late)) > 1e-4) == knows_time


def test_each_video_of_a_request_has_its_own(server_of, long_model_of, recording):
    server = server_of("qwen2_5_vl")
    beside = {**media_part(recording), "start": 20, "fps": 0.5}
    parts = video(recording, start=10, end=14, fps=1), beside, video(recording)
    reply = ask(server, *parts, media_io_kwargs={"video": {"start": 26, "end": 28}})
    assert reported(reply, "times") == [[10, 11, 12, 13], [20, 22, 24, 26], [26, 26.5, 27, 27.5]]

    flags = "--start", 10, "--end", 14, "--fps", 1, "--quantization", "none", "--top-logprobs", 0
    model = "--model", long_model_of("qwen2_5_vl"), "--max-tokens", 1
    alone = run_json("ask", recording, "Why?", *model, *flags)
    assert score(ask(server, parts[0])) == pytest.approx(score(alone), abs=1e-4)


def test_the_caches_keep_parts_and_rates_apart(server_of, recording):
    server = server_of("qwen2_5_vl")
    choices = [{"start": 40, "end": 44}, {"start": 42, "end": 44}, {"start": 40, "end": 42}]
    choices.append({"start": 40, "end": 44, "fps": 1})
    salt = {"cache_salt": "secret"}
    firsts = [ask(server, {**video(recording, **keys), "uuid": "a"}, **salt) for keys in choices]
    assert len({score(reply) for reply in firsts}) == len(choices)
    for keys, first in zip(choices, firsts, strict=True):
        assert reported(first, "patches_encoded") == reported(first, "patches")
        for part in video(recording, **keys), {"type": "video_url", "video_url": keys, "uuid": "a"}:
            again = ask(server, part, **salt)
            assert reported(again, "patches_encoded") == [0]
            assert reported(again, "times") == reported(first, "times")
            assert score(again) == pytest.approx(score(first), abs=1e-4)
    unseen = {"type": "video_url", "video_url": {"start": 50, "end": 54}, "uuid": "a"}
    assert server.call(CHAT, question(unseen, "Why?", **salt))[0] == 400


def test_a_list_of_frames(server_of):
    Image.new("RGB", (56, 56)).save(jpeg := io.BytesIO(), "JPEG")
    url = "data:video/jpeg;base64," + ",".join([base64.b64encode(jpeg.getvalue()).decode()] * 8)
    part = {"type": "video_url", "video_url": {"url": url, "fps": 0.5, "start": 3, "end": 11}}
    assert reported(ask(server_of("qwen3_vl"), part), "times") == [[4, 6, 8, 10]]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start": -1}, "start must be at least 0"),
        ({"start": 5, "end": 2}, "must be after the start"),
        ({"start": 500}, "past the video's end"),
        ({"start": "1:00"}, "start must be a number"),
        ({"fps": 0}, "fps must be above 0"),
    ],
    ids=str,
)
def test_a_refusal_names_the_part(server_of, recording, keys, cause):
    status, reply = server_of("qwen2_5_vl").call(CHAT, question("Why?", video(recording, **keys)))
    assert status == 400
    assert re.match(rf"messages\[0\]\.content\[1\].*{cause}", reply["error"]["message"])


def test_a_batch_and_a_server_that_does_not_trust_rates(long_model_of, recording, tmp_path):
    lines = [
        {"custom_id": str(keys), "method": "POST", "url": CHAT, "body": body}
        for keys in ({"start": 70, "end": 72}, {"fps": 4})
        for body in [question(video(recording, **keys), "Why?", max_tokens=1)]
    ]
    (requests := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    flags = "--model", long_model_of("qwen2_vl"), "--no-trust-request-mm-kwargs"
    assert run("run-batch", "-i", requests, "-o", tmp_path / "out", *flags).returncode == 0
    served, refused = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert reported(served["response"]["body"], "times") == [[70, 70.5, 71, 71.5]]
    assert "turn on the server's --trust-request-mm-kwargs" in refused["error"]["message"]
    assert refused["error"]["param"].endswith("].fps")
