"""`stillframe watch`. Without a question its events follow from the motion alone, so a model with
random weights will do."""

import base64
import io
import json
import os
import re
import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from tests.support.cameras import (
    PASSWORD,
    RtspCamera,
    RunningWatch,
    draw_scene,
    http_server,
    kinds_of,
    spans_of,
)
from tests.support.command import refusal, run

SPANS = [(4, 8), (13, 16)]
ALWAYS = ("--threshold", 1e-9)  # A random model's every answer is then a yes.


@pytest.fixture
def model(tiny_model):
    return ("--model", tiny_model)


@pytest.fixture
def watch(model):
    def watch(source, *flags, **popen):
        with RunningWatch(source, *model, *flags, **popen) as running:
            status, errors = running.finish()
        assert status == 0, errors
        return running.events

    return watch


@pytest.fixture(scope="module")
def long_scene(tmp_path_factory):
    """A visit at once, and one that outlasts any test."""
    file = tmp_path_factory.mktemp("scene") / "long.mp4"
    return draw_scene(file, 150, [(1, 3), (9, 150)], "-g", 10, "-preset", "ultrafast")


def near(spans):
    return [pytest.approx(span, abs=0.4) for span in spans]


def played_live(clip):
    command = ["ffmpeg", "-v", "quiet", "-re", "-i", clip, "-c", "copy", "-f", "mpegts", "-"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)


@pytest.mark.quick
def test_each_stretch_of_activity_is_an_event(watch, scene):
    *events, summary = watch(scene)
    assert kinds_of(events) == ["start", "end", "start", "end"]
    assert spans_of(events) == near(SPANS)
    assert events[0] == {"event": "start", "question": None, "start": 4, "probability": 1}
    expected = {"event": "summary", "duration": 20, "events": 2, "frames": 20, "warnings": []}
    assert summary == summary | expected


def test_people_get_lines_and_progress(model, scene):
    result = run("watch", scene, *model, "--start", "0:10")
    assert result.stdout == "    0:13  start  Activity\n    0:16  end    Activity  (3 s)\n"
    assert re.search(r"Watching \[.{20}\] 0:10 of 0:20\n", result.stderr)
    assert "1 event in 10 s" in result.stderr


def test_only_what_changes_is_asked_about_and_the_last_answer_stands(watch, scene):
    *events, summary = watch(scene, "--when", "Is it?", "--when", "Is it not?", *ALWAYS)
    assert [event["question"] for event in events] == 2 * ["Is it?", "Is it not?"]
    assert spans_of(events) == [(0, 20), (0, 20)]
    assert summary["frames_encoded"] == 8  # The first frame, and seven with movement.
    assert summary["encoder_work"] < 9


def test_a_burnt_in_clock_noise_and_daylight_cost_no_questions(watch, scene, tmp_path):
    still = draw_scene(tmp_path / "still.mp4", 70, [])
    font = subprocess.check_output(["fc-match", "--format=%{file}", "DejaVu Sans Mono"], text=True)
    clock = f"drawtext=fontfile={font}:text='%{{pts\\:gmtime\\:0}}':x=12:y=10:fontsize=14"
    # At a brightness of 0 the filter is bypassed, so a fade from there would begin with a jump.
    graph = f"scale=640:360, eq=eval=frame:brightness=-(t+1)/2000, noise=alls=12:allf=t, {clock}"
    coding = ("-preset", "veryfast", "-crf", "28", "-g", "20")
    command = ["ffmpeg", "-v", "error", "-i", still, "-vf", f"{graph}:fontcolor=white:borderw=1"]
    subprocess.run([*command, *coding, clip := tmp_path / "camera.mp4"], check=True)
    assert kinds_of(watch(clip)) == ["summary"]
    assert watch(clip, "--when", "Is it?")[-1]["frames_encoded"] <= 10


def test_a_picture_that_is_held_ends_an_event(watch, scene, tmp_path):
    command = ["ffmpeg", "-v", "error", "-i", scene, "-vf", "mpdecimate", "-fps_mode", "vfr"]
    subprocess.run([*command, "-bf", "0", clip := tmp_path / "screen.mkv"], check=True)
    assert [start for start, _ in spans_of(watch(clip))] == [4, 13]


def test_a_mistyped_address_is_not_repeated():
    for address in (f"admin:{PASSWORD}@127.0.0.1/door", f"rtsp:/admin:{PASSWORD}@127.0.0.1"):
        assert PASSWORD not in refusal("watch", address, status=2)


def test_a_description_follows_its_schema(watch, scene):
    schema = {"properties": {"who": {"enum": ["cat", "van"]}}, "required": ["who"]}
    schema |= {"type": "object", "additionalProperties": False}
    events = watch(scene, "--describe", "Who?", "--schema", json.dumps(schema), "--thumbnails")
    for end in (events[1], events[3]):
        assert json.loads(end["description"]) == end["data"]
        assert end["data"]["who"] in ("cat", "van")
        picture = Image.open(io.BytesIO(base64.b64decode(end["thumbnail"].partition(",")[2])))
        assert picture.size == (320, 180)


def test_a_description_that_is_cut_short_is_left_out_with_a_warning(watch, scene):
    events = watch(scene, "--end", 12, "--describe", "Who?", "--regex", "a{99}", "--max-tokens", 2)
    assert kinds_of(events) == ["start", "warning", "end", "summary"]
    assert events[2]["description"] is None
    assert "raise --max-tokens" in events[3]["warnings"][0]


def test_a_file_that_is_piped_in_loses_nothing_and_is_not_live(watch, scene):
    with subprocess.Popen(["cat", scene], stdout=subprocess.PIPE) as cat:
        assert watch("-", stdin=cat.stdout) == watch(scene)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_live_pipe_gives_events_as_they_happen_and_a_signal_ends_them(model, long_scene, number):
    with (
        played_live(long_scene) as camera,
        RunningWatch("-", *model, "--start", 7, stdin=camera.stdout) as running,
    ):
        start = running.read_until("start")
        running.process.send_signal(number)
        assert running.finish()[0] == 0
        camera.kill()
    assert kinds_of(running.events)[-3:] == ["start", "end", "summary"]
    age = datetime.now(UTC) - datetime.fromisoformat(start["start_time"])
    assert timedelta(0) < age < timedelta(minutes=2)


def test_a_watch_that_falls_behind_skips_to_the_present_and_says_so(model, long_scene):
    flags = ("--live", "--fps", 10, "--start", 9, "--when", "Is it?", *ALWAYS)
    command = ["ffmpeg", "-v", "quiet", "-stream_loop", "-1", "-i", long_scene]
    with (
        subprocess.Popen(
            [*command, "-c", "copy", "-f", "mpegts", "-"], stdout=subprocess.PIPE
        ) as fast,
        RunningWatch("-", *model, *flags, stdin=fast.stdout) as running,
    ):
        assert "the watch fell behind, and skipped" in running.read_until("warning")["message"]
        running.process.send_signal(signal.SIGINT)
        running.finish()
        fast.kill()
    assert running.events[-1]["seconds_skipped"] > 0


def test_no_event_is_lost_after_a_camera_restarts(model, long_scene, tmp_path):
    posts = []

    def receive(request):
        posts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
        request.reply(204, b"")

    report = tmp_path / "door.html"
    with RtspCamera(long_scene) as camera, http_server(receive) as hook:
        outputs = ("--report", report, "--webhook", hook.url)
        with RunningWatch(camera.url(), *model, *outputs) as running:
            running.read_until("start")
            camera.kill()
            running.read_until("warning")
            camera.start()
            assert "is back" in running.read_until("warning")["message"]
            lost = len(running.events)
            running.read_until("start")
            running.read_until("start")
            running.process.send_signal(signal.SIGINT)
            status, errors = running.finish()

    assert status == 0
    assert kinds_of(running.events[:lost]) == ["start", "end", "warning", "warning"]
    assert kinds_of(running.events[lost:]) == ["start", "end", "start", "end", "summary"]
    (first, _), (second, _) = spans_of(running.events[lost:])
    assert second - first == pytest.approx(8, abs=1.1)
    assert posts == running.events
    assert "127.0.0.1" in errors
    assert PASSWORD not in errors + report.read_text() + json.dumps(posts)


def test_a_webhook_is_retried_in_order_and_does_not_hold_the_watch_up(model, scene):
    statuses = iter([503, 500, 200, 200, 400, 200, 200])
    received = []
    has_finished = threading.Event()

    def receive(request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        has_finished.wait()
        received.append((body["event"], request.headers["Content-Type"]))
        request.reply(next(statuses), b"")

    with (
        http_server(receive) as hook,
        RunningWatch(scene, *model, "--webhook", f"{hook.url}/{PASSWORD}") as running,
    ):
        running.read_until("summary")
        has_finished.set()
        status, errors = running.finish()
    kinds = ["start", "start", "start", "end", "start", "end", "summary"]
    assert received == [(kind, "application/json") for kind in kinds]
    assert status == 0
    assert "HTTP 503; trying again" in errors
    assert "1 event(s) never reached the webhook" in errors
    assert PASSWORD not in errors


def test_a_failure_still_ends_the_open_event(model, long_scene, tmp_path):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", long_scene, "-t", "20", "-c", "copy", tmp_path / "a.ts"],
        check=True,
    )
    content = (tmp_path / "a.ts").read_bytes()

    def break_off(request):
        request.reply(Content_Length=2 * len(content))
        request.wfile.write(content)

    report = tmp_path / "report.html"
    with (
        http_server(break_off) as server,
        RunningWatch(server.url, *model, "--report", report) as running,
    ):
        status, errors = running.finish()
    assert (status, kinds_of(running.events)) == (1, ["start", "end", "start", "end"])
    assert "the download from 127.0.0.1 failed" in errors
    assert report.read_text().count("<img") == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["Is there a cat?"], "each question after --when"),
        (["--when", " "], "--when must not hold an empty question"),
        (["--when", "A?", "--when", "A?"], "holds this question twice"),
        (["--threshold", "1"], "--threshold must be in (0, 1)"),
        (["--fps", "-1"], "--fps must be above 0"),
        (["--choice", "yes"], "--describe is needed"),
        (["--report", "clip.mp4"], "ends in .html"),
        (["--webhook", "127.0.0.1/hook"], "an http or https URL"),
        (["--num-frames", "8"], "--num-frames"),
    ],
)
def test_wrong_usage(scene, flags, cause):
    assert cause in refusal("watch", scene, *flags, status=2)


def test_what_cannot_work_is_refused_before_any_event(model, scene, photo, tmp_path):
    (report := tmp_path / "old.html").write_text("yesterday")
    assert "is an image" in refusal("watch", photo, "--model", "/nowhere", "--report", report)
    assert "cannot be written" in refusal("watch", scene, "--report", tmp_path / "no" / "r.html")
    usual = ("watch", scene, *model, "--report", report)
    assert "past the video's end" in refusal(*usual, "--start", 99)
    assert "maximum context length" in refusal(*usual, "--when", "Is it? " * 2000)
    assert "uniqueItems" in refusal(*usual, "--describe", "?", "--schema", '{"uniqueItems": true}')
    assert "raise --watch-memory" in refusal(*usual, "--watch-memory", "1MiB")
    assert report.read_text() == "yesterday"


def test_ask_points_to_watch_when_it_thins_a_video(model, scene):
    result = run("ask", scene, "What?", *model, "--fps", 1, "--num-frames", 2, "--max-tokens", 1)
    assert "sampled more sparsely" in result.stderr
    assert "`stillframe watch`" in result.stderr


@pytest.mark.real_weights
def test_the_default_model_sees_the_truck_and_nothing_else(real_model, truck):
    questions = ["Is there a truck?", "Is there a dog?", "Is there a person?"]
    flags = [word for question in questions for word in ("--when", question)]
    describe = ("--describe", "Describe what happens in one sentence.")
    with RunningWatch(truck, "--model", real_model, *flags, *describe) as running:
        running.finish()
    assert kinds_of(running.events) == ["start", "end", "summary"]
    end = running.events[1]
    assert end["question"] == "Is there a truck?"
    assert (end["start"], end["end"]) == pytest.approx((2, 6.5), abs=1.3)
    assert "truck" in end["description"]


def test_the_source_may_come_from_the_environment(model, scene):
    result = run("watch", *model, "--json", env=os.environ | {"STILLFRAME_SOURCE": str(scene)})
    assert spans_of([json.loads(line) for line in result.stdout.splitlines()]) == SPANS


def test_a_report_is_replaced_only_if_its_source_can_be_watched_again(watch, scene, tmp_path):
    report = tmp_path / "door.html"
    report.write_text("earlier")
    os.utime(report, (0, 86400 + 61))
    with subprocess.Popen(
        ["ffmpeg", "-v", "error", "-i", scene, "-c", "copy", "-f", "mpegts", "-"],
        stdout=subprocess.PIPE,
    ) as camera:
        watch("-", "--report", report, stdin=camera.stdout)
    watch(scene, "--report", report)
    kept = tmp_path / "door.1970-01-02T00-01-01Z.html"
    assert set(tmp_path.glob("*.html")) == {report, kept}
    assert kept.read_text() == "earlier"
