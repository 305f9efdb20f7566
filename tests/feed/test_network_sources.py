"""Recordings and cameras behind HTTP, HLS and RTSP, and a Video4Linux device."""

import hashlib
import shutil
import time
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from tests.media.driver import ffmpeg
from tests.support.cameras import (
    PASSWORD,
    RATE,
    RtspCamera,
    draw_scene,
    http_server,
    jpegs_of,
)

PLAYLISTS = {
    "ts": (),
    "fmp4": ("-hls_segment_type", "fmp4"),
    "ranges": ("-hls_flags", "single_file"),
}


def files_in(folder):
    return http_server(lambda request: request.send_file(folder))


def cut_into_segments(clip, folder, *flags):
    usual = ("-c", "copy", "-hls_time", 2, "-hls_list_size", 0)
    ffmpeg("-i", clip, *usual, *flags, playlist := folder / "list.m3u8")
    return playlist


def assert_same(played, expected):
    assert played["changes"] == pytest.approx(expected["changes"], abs=0.01)
    assert played["sums"] == expected["sums"]
    assert (played["warnings"], played["live"]) == ([], False)


@pytest.mark.parametrize("name", ["scene.mp4", "scene.ts", "scene.mkv", "scene.flv"])
def test_a_recording_at_a_url_plays_as_its_file_does(feed, scene, tmp_path, name):
    ffmpeg("-i", scene, "-c", "copy", tmp_path / name)
    with files_in(tmp_path) as server:
        assert_same(feed(f"{server.url}/{name}"), feed(scene))


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_finished_playlist_plays_as_its_file_does(feed, scene, tmp_path, kind):
    cut_into_segments(scene, tmp_path, *PLAYLISTS[kind])
    with files_in(tmp_path) as server:
        assert_same(feed(f"{server.url}/list.m3u8"), feed(scene))


def test_a_playlists_links_are_relative_to_where_it_was_found(feed, scene, tmp_path):
    cut_into_segments(scene, tmp_path)

    def answer(request):
        if request.path == "/master":
            request.reply(200, b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\nvariant\n")
        elif request.path == "/variant":
            request.reply(302, b"", Location="/far/list.m3u8")
        elif request.path.startswith("/far/"):
            request.send_file(tmp_path)
        else:
            request.reply(404, b"")

    with http_server(answer) as server:
        assert_same(feed(f"{server.url}/master"), feed(scene))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.ts", "HTTP 404"),
        ("file://{folder}/list3.ts", "not an http or https URL"),
        ('#EXT-X-KEY:METHOD=AES-128,URI="key"\nlist3.ts', "encrypted"),
    ],
)
def test_a_segment_that_cannot_be_had_is_not_passed_over(feed, scene, tmp_path, line, cause):
    playlist = cut_into_segments(scene, tmp_path)
    (tmp_path / "key").write_bytes(bytes(16))
    playlist.write_text(playlist.read_text().replace("list3.ts", line.format(folder=tmp_path)))
    with files_in(tmp_path) as server, pytest.raises(feed.Error, match=cause):
        feed(f"{server.url}/list.m3u8")


def test_a_live_playlist_is_followed_from_its_newest_segment_until_it_ends(feed, scene, tmp_path):
    cut_into_segments(scene, tmp_path)
    listed = iter([2, 2, 4])

    def answer(request):
        if request.path != "/live":
            return request.send_file(tmp_path)
        count = next(listed, None)
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2"]
        lines += [f"#EXTINF:2,\nlist{i}.ts" for i in range(count or 5)]
        return request.reply(200, "\n".join([*lines, "" if count else "#EXT-X-ENDLIST"]).encode())

    with http_server(answer) as server:
        played = feed(f"{server.url}/live")
    assert played["live"]
    assert played["time"] == pytest.approx(8, abs=0.2)
    assert played["changes"][0] == pytest.approx(2, abs=0.35)


@pytest.mark.parametrize("failures", [1, 3])
def test_a_live_playlist_that_fails_for_a_moment_repeats_nothing(feed, scene, tmp_path, failures):
    cut_into_segments(scene, tmp_path)
    listed = iter([3, 3, *[0] * failures, 3, 3, 4])

    def answer(request):
        if request.path != "/live":
            return request.send_file(tmp_path)
        if (count := next(listed, None)) == 0:
            return request.reply(503, b"")
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1"]
        lines += [f"#EXTINF:1,\nlist{i}.ts" for i in range(count or 4)]
        return request.reply(200, "\n".join([*lines, "" if count else "#EXT-X-ENDLIST"]).encode())

    with http_server(answer) as server:
        played = feed(f"{server.url}/live")
    assert played["read"] == 4 * RATE
    assert any("503" in warning for warning in played["warnings"]) == (failures == 3)


def test_a_camera_that_stays_away_is_tried_until_the_end(feed, scene):
    frames = jpegs_of(scene)[:5]

    def answer(request):
        if len(request.server.paths) == 1:
            return request.send_motion_jpeg(frames, lambda: time.sleep(1 / RATE))
        return request.reply(200, frames[0] + bytes(200_000))  # It says that it is starting up.

    with http_server(answer) as server:
        played = feed(server.url, end=2)
    assert len(server.paths) >= 3
    assert played["warnings"] == [f"{server.url}: the stream has ended; trying again"]


def test_a_file_is_not_played_again_even_if_it_is_called_live(feed, scene, tmp_path):
    ffmpeg("-i", scene, "-c", "copy", "-muxrate", "1M", tmp_path / "scene.ts")
    with files_in(tmp_path) as server:
        assert feed(f"{server.url}/scene.ts", live=True)["read"] == 20 * RATE


@pytest.mark.slow
def test_a_stream_that_goes_on_without_video_is_given_up(feed, scene, tmp_path):
    ffmpeg("-i", scene, "-c", "copy", clip := tmp_path / "scene.ts")

    def answer(request):
        request.reply()
        request.wfile.write(clip.read_bytes())
        while True:
            request.wfile.write(b"\x47\x1f\xff\x10".ljust(188, b"\xff"))  # A null packet.
            time.sleep(0.01)

    with http_server(answer) as server, pytest.raises(feed.Error, match="no video for 15 s"):
        feed(server.url)


def test_motion_jpeg_takes_its_times_from_the_clock(feed, tmp_path):
    frames = jpegs_of(draw_scene(tmp_path / "scene.mp4", 30, []))

    def answer(request):
        if request.has_password():
            request.send_motion_jpeg(frames, lambda: time.sleep(1 / RATE))

    with http_server(answer) as server:
        played = feed(server.url.replace("//", f"//admin:{PASSWORD}@"), end=2)
    assert played["live"]
    assert played["read"] <= 2.6 * RATE  # At the 25 a second that FFmpeg assumes, it would be 62.
    assert played["decoded"] <= 5


def test_a_camera_may_ask_for_digest_authentication(feed, scene, tmp_path):
    shutil.copy(scene, tmp_path)

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        kind, _, rest = request.headers.get("Authorization", "").partition(" ")
        given = parse_keqv_list(parse_http_list(rest)) if kind == "Digest" else {}
        expected = md5(md5("admin", "camera", PASSWORD), "1", md5("GET", request.path))
        if given.get("response") == expected:
            return request.send_file(tmp_path)
        return request.reply(401, b"", WWW_Authenticate='Digest realm="camera", nonce="1"')

    with http_server(answer) as server:
        url = server.url.replace("//", f"//admin:{PASSWORD}@")
        assert_same(feed(f"{url}/scene.mp4"), feed(scene))


def test_a_recording_over_rtsp_ends_where_it_says(feed, tmp_path):
    clip = draw_scene(tmp_path / "scene.mp4", 3, [(1, 2)])
    with RtspCamera(clip) as camera:
        played = feed(camera.url())
    assert played["time"] == pytest.approx(3, abs=0.4)
    assert played["changes"][0] == pytest.approx(1, abs=0.4)
    assert (played["warnings"], played["live"]) == ([], True)


def test_no_error_holds_a_password(feed, scene):
    with RtspCamera(scene) as camera, http_server(lambda r: r.reply(401, b"")) as server:
        host = server.url.removeprefix("http://")
        causes = {
            camera.url(f"not-{PASSWORD}"): "401 Unauthorized",
            f"http://admin:{PASSWORD}@{host}/video": "HTTP 401",
            f"http://{host}/video?user=admin&pwd={PASSWORD}": "HTTP 401",
            f"http://{host}/user=admin_password={PASSWORD}_channel=1": "HTTP 401",
            f"ftp://admin:{PASSWORD}@{host}/video": "must start with rtsp:",
            f"rtsps://admin:{PASSWORD}@{host}/video": "without checking its certificate",
            f"http://127.0.0.1:{server.server_port}/{PASSWORD}@{host}/video": "HTTP 401",
        }
        for url, cause in causes.items():
            with pytest.raises(feed.Error, match=cause) as refusal:
                feed(url)
            assert PASSWORD not in str(refusal.value)


def test_a_video4linux_camera_is_live(feed, bin_folder, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(bin_folder / "mock_camera.so"))
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")
    played = feed("/dev/zero", end=2.5)
    assert played["live"]
    assert played["samples"][0]["size"] == [64, 48]
    assert played["sums"] == sorted(set(played["sums"]))  # Its frames grow brighter.
    assert len(played["sums"]) >= 2
