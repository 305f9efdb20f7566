"""How late the alerts are when one server watches many live cameras, and also answers chats."""

import argparse
import io
import random
import statistics
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import av

from benchmarks.common.client import first_token_seconds, uncached
from benchmarks.common.report import number, print_table, progress
from benchmarks.watch.clips import ENTRY, VISIT, Clips
from benchmarks.watch.cost import QUESTION
from benchmarks.watch.running import process_cpu_seconds
from tests.support.server import Server, question

FPS = 25
LOOP_SECONDS = 300
KEYFRAME_SECONDS = 2
ENTRY_SECOND = (LOOP_SECONDS - (VISIT[1] - VISIT[0])) / 2 + ENTRY
WARM_UP_SECONDS = 20  # Before the first visit, so that every watch has begun.


def transport_stream(clip: Path) -> list[bytes]:
    """Each frame's bytes in MPEG-TS."""
    output = io.BytesIO()
    frames = []
    options = {"flush_packets": "1", "omit_video_pes_length": "0", "max_delay": "0"}
    with av.open(clip) as source, av.open(output, "w", "mpegts", options) as muxer:
        stream = muxer.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                start = output.tell()
                muxer.mux(packet)
                frames.append(output.getbuffer()[start:].tobytes())
    return frames


class Cameras(ThreadingHTTPServer):
    """Plays the clip in real time at /SECOND, from that second on. It notes each entry."""

    def __init__(self, frames: Sequence[bytes]) -> None:
        self.frames = frames
        self.entries: dict[str, float] = {}
        super().__init__(("127.0.0.1", 0), Playback)


class Playback(BaseHTTPRequestHandler):
    server: Cameras

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        frames = self.server.frames
        first = FPS * int(self.path[1:].partition("?")[0])
        start = time.perf_counter()
        with suppress(ConnectionError):
            for count in range(2 * len(frames)):
                time.sleep(max(start + count / FPS - time.perf_counter(), 0))
                frame = (first + count) % len(frames)
                self.wfile.write(frames[frame])
                if frame == round(ENTRY_SECOND * FPS):
                    self.server.entries[self.path] = time.perf_counter()


@dataclass
class Seen:
    delays: list[float]  # From the visitor's entry to each start.
    skipped: float


def watch_camera(server: Server, cameras: Cameras, path: str, seconds: float) -> Seen:
    url = f"http://127.0.0.1:{cameras.server_port}{path}"
    delays = []
    event: Any = None
    for event in server.watch({"video_url": url, "when": QUESTION, "end": seconds}):
        if event["event"] == "start":
            delays.append(time.perf_counter() - cameras.entries[path])
    return Seen(delays, event["seconds_skipped"])


def measure(cameras: Cameras, visits_at: Sequence[float], seconds: float) -> list[object]:
    """A camera for each of `visits_at`, whose visitor comes after about that many seconds."""
    flags = ("--allowed-media-domains", "127.0.0.1", "--watch-memory", "8GiB")
    with Server(*flags) as server, ThreadPoolExecutor(len(visits_at)) as pool:
        before = process_cpu_seconds(server.process.pid)
        start = time.perf_counter()
        watches = []
        for index, at in enumerate(visits_at):
            keyframe = int((ENTRY_SECOND - at) % LOOP_SECONDS // KEYFRAME_SECONDS)
            path = f"/{keyframe * KEYFRAME_SECONDS}?{index}"
            watches.append(pool.submit(watch_camera, server, cameras, path, seconds))
        time.sleep(WARM_UP_SECONDS)
        chats = []
        while not all(each.done() for each in watches):
            chats.append(first_token_seconds(server, uncached(question("Tell me a story."))))
            time.sleep(2)
        seen = [each.result() for each in watches]
        cores = (process_cpu_seconds(server.process.pid) - before) / (time.perf_counter() - start)
        peak = server.memory("VmHWM")
    delays = [each.delays[0] for each in seen if each.delays]
    return [
        f"{len(delays)}, and {sum(len(each.delays) for each in seen) - len(delays)} more",
        f"{number(statistics.median(delays))} s, {number(max(delays))} s",
        f"{sum(each.skipped for each in seen):.0f} s",
        number(cores),
        f"{peak / 1e6:.0f} MB",
        f"{number(max(chats))} s",
    ]


def run(clips: Clips, arguments: argparse.Namespace) -> None:
    rows = []
    with Cameras(transport_stream(clips["camera-5-minutes"])) as cameras:
        threading.Thread(target=cameras.serve_forever, daemon=True).start()
        last = LOOP_SECONDS - WARM_UP_SECONDS
        for count in arguments.cameras:
            progress(f"{count} cameras")
            rng = random.Random(0)
            spread = [rng.uniform(WARM_UP_SECONDS, last) for _ in range(count)]
            rows.append([count, "at random times", *measure(cameras, spread, LOOP_SECONDS)])
        count = arguments.cameras[0]
        together = measure(cameras, [WARM_UP_SECONDS] * count, 2 * WARM_UP_SECONDS)
        rows.append([count, "all at once", *together])
        cameras.shutdown()
    columns = ["Cameras", "Visits", "Alerts", "Late: median, worst", "Skipped", "Cores busy"]
    print_table([*columns, "Peak memory", "A chat's longest wait"], rows)
