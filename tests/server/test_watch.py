"""POST /v1/watch."""

import signal
import socket
import threading
import time
from contextlib import ExitStack, closing

import pytest

from tests.media.driver import ffmpeg
from tests.server.calling import FETCH_FROM_MOCK, HELLO, refusal
from tests.support.cameras import (
    PASSWORD,
    RATE,
    RtspCamera,
    RunningWatch,
    draw_scene,
    http_server,
    jpegs_of,
    kinds_of,
)
from tests.support.server import media_part, wait_until

FLAGS = FETCH_FROM_MOCK
WATCH = "/v1/watch"
ELSEWHERE = "127.0.0.2"  # It is on the loopback interface too, but not among the allowed addresses.
ALWAYS = {"when": "Is it?", "threshold": 1e-9}


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    frames = jpegs_of(draw_scene(tmp_path_factory.mktemp("camera") / "scene.mp4", 1, []))

    def answer(request):
        request.send_motion_jpeg(frames * 1000, lambda: time.sleep(1 / RATE))

    with http_server(answer) as server:
        yield server


def test_the_events_are_those_of_the_command(server, tiny_model, scene):
    fields = {"describe": "What?", "choice": ["cat", "van"], "start": 2, "fps": 2}
    flags = ("--describe", "What?", "--choice", "cat", "--choice", "van", "--start", 2, "--fps", 2)
    with RunningWatch(scene, "--model", tiny_model, "--dtype", "float32", *flags) as running:
        running.finish()
    assert kinds_of(running.events) == ["start", "end", "start", "end", "summary"]
    assert list(server.watch(media_part(scene) | fields)) == running.events
    server.wait_for_line("/v1/watch status=200 .* duration_s=18 events=2")


def test_progress_is_sent_if_it_is_asked_for(server, scene):
    first, *_ = server.watch(media_part(scene) | {"progress": True})
    assert (first["event"], first["end"]) == ("progress", 20)


def test_a_schema_is_never_taken_for_the_name_of_a_file(server, scene, tmp_path):
    (schema := tmp_path / "schema.json").write_text('{"const": "leak"}')
    body = media_part(scene) | {"describe": "What?"}
    assert "leak" not in refusal(server, body | {"schema": str(schema)}, path=WATCH)
    assert list(server.watch(body | {"schema": {"const": 7}}))[1]["data"] == 7


def test_many_cameras_leave_room_for_chats_and_end_with_their_connections(serve, camera):
    body = {"video_url": camera.url, **ALWAYS}
    with serve(*FETCH_FROM_MOCK, "--watch-memory", "200MiB") as server:
        with ExitStack() as open_watches:
            for _ in range(4):
                events = open_watches.enter_context(closing(server.watch(body)))
                assert "start_time" in next(events)
            server.chat(HELLO)
            assert "raise the server's --watch-memory" in refusal(server, body, 429, WATCH)
        wait_until(lambda: server.call("/load")[1]["server_load"] == 0)
        assert server.metric("vllm:kv_cache_usage_perc") == 0
        with closing(server.watch(body)) as events:
            assert next(events)["event"] == "start"


def test_the_memory_also_limits_watches_that_wait_and_frames_that_grow(serve, camera, tmp_path):
    parts = [tmp_path / f"{side}.ts" for side in (64, 4096)]
    for part in parts:
        source = f"color=size={part.stem}x{part.stem}:rate=1:duration=2"
        ffmpeg("-f", "lavfi", "-i", source, "-c:v", "libx264", "-preset", "ultrafast", part)
    (clip := tmp_path / "growing.mkv").write_bytes(b"".join(part.read_bytes() for part in parts))

    later = {"video_url": camera.url, "start": 3600, "progress": True}
    with serve(*FETCH_FROM_MOCK, "--watch-memory", "80MiB") as server:
        *_, last = server.watch(media_part(clip))
        assert "this watch needs" in last["error"]["message"]
        wait_until(lambda: server.call("/load")[1]["server_load"] == 0)
        with closing(server.watch(later)) as events:
            assert next(events)["event"] == "progress"
            assert "--watch-memory" in refusal(server, later, 429, WATCH)


def test_a_shutdown_ends_each_watch_with_its_summary(serve, camera):
    with serve(*FETCH_FROM_MOCK) as server:
        events = server.watch({"video_url": {"url": camera.url}, **ALWAYS})
        assert next(events)["event"] == "start"
        server.process.send_signal(signal.SIGTERM)
        assert kinds_of(events) == ["end", "summary"]
        server.process.wait()


def test_an_allowed_rtsp_camera_is_watched_and_its_password_is_not_logged(server, scene):
    with RtspCamera(scene) as camera:
        url = camera.url().replace("127.0.0.1", "localhost")
        assert kinds_of(server.watch({"video_url": url, "end": 1, **ALWAYS}))[-1] == "summary"
        wrong = {"video_url": camera.url(f"not-{PASSWORD}")}
        assert "401" in refusal(server, wrong, path=WATCH)
    server.wait_for_line("401 Unauthorized")
    assert PASSWORD not in "".join(server.log)


def test_by_default_no_private_address_or_file_is_watched(serve, camera, scene):
    asked_before = len(camera.paths)
    with serve() as server:
        for url in (camera.url, camera.url.replace("http", "rtsp")):
            assert "--allowed-media-domains" in refusal(server, {"video_url": url}, path=WATCH)
        assert "not allowed" in refusal(server, {"video_url": scene.as_uri()}, path=WATCH)
        for path in (str(scene), "/dev/stdin", "-"):
            assert "must start with" in refusal(server, {"video_url": path}, path=WATCH)
    assert len(camera.paths) == asked_before


@pytest.mark.parametrize("way", ["redirect", "segment", "variant", "redirected segment"])
def test_the_rules_on_addresses_hold_all_the_way(server, scene, tmp_path, way):
    ffmpeg("-i", scene, "-c", "copy", tmp_path / "scene.ts")
    with http_server(lambda request: request.send_file(tmp_path), ELSEWHERE) as forbidden:
        target = f"{forbidden.url}/scene.ts"
        segments = "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\n{}\n#EXT-X-ENDLIST\n"
        playlist = {
            "segment": segments.format(target),
            "redirected segment": segments.format("moved.ts"),
            "variant": f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{target}\n",
        }.get(way)

        def answer(request):
            if playlist and request.path == "/":
                return request.reply(200, playlist.encode())
            return request.reply(302, b"", Location=target)

        with http_server(answer) as allowed:
            cause = refusal(server, {"video_url": allowed.url}, path=WATCH)
    assert f"{ELSEWHERE} is not an address that this server fetches from" in cause
    assert forbidden.paths == []


def test_an_rtsp_redirect_opens_no_socket(server):
    with (
        socket.create_server((ELSEWHERE, 0)) as forbidden,
        socket.create_server(("127.0.0.1", 0)) as allowed,
    ):

        def redirect():
            location = f"rtsp://{ELSEWHERE}:{forbidden.getsockname()[1]}/door"
            with allowed.accept()[0] as connection:
                connection.recv(4096)
                reply = f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: {location}\r\n\r\n"
                connection.sendall(reply.encode())
                connection.recv(4096)

        threading.Thread(target=redirect, daemon=True).start()
        url = f"rtsp://127.0.0.1:{allowed.getsockname()[1]}/door"
        assert "redirects" in refusal(server, {"video_url": url}, path=WATCH)
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"video_url": None}, "video_url is missing"),
        ({"wehn": "Is it?"}, "wehn is not supported"),
        ({"when": [7]}, "when"),
        ({"when": [f"{i}?" for i in range(33)]}, "32 questions at most"),
        ({"threshold": 0}, "threshold must be in (0, 1)"),
        ({"fps": 1e6}, "fps must be above 0 and at most 1000"),
        ({"start": 5, "end": 2}, "end (2 s) must be after the start"),
        ({"webhook": "http://127.0.0.1/"}, "only for the command"),
        ({"describe": "?", "choice": ["a"], "regex": "a"}, "only one form"),
    ],
)
def test_a_bad_field_is_named(server, scene, fields, cause):
    assert cause in refusal(server, media_part(scene) | fields, path=WATCH)


def test_a_chat_does_not_know_a_watchs_fields(server):
    [warning] = server.chat(HELLO | {"when": "Is it?"})["stillframe"]["warnings"]
    assert "when" in warning
