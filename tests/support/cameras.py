"""A scene with visitors, and cameras on the loopback interface that show it."""

import base64
import json
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from tests.support.command import PROGRAM
from tests.support.debian import require_debian
from tests.support.server import PATIENCE

RATE = 10
PASSWORD = "s3cr3t-word"

Span = tuple[float, float]
Event = dict[str, Any]


def draw_scene(file: Path, seconds: float, visits: Iterable[Span], *coding: object) -> Path:
    """A still picture, across which a white box moves during each visit."""
    shown = "+".join(f"gte(t,{start})*lt(t,{end})" for start, end in visits) or "0"
    graph = f"""smptebars=320x180:rate={RATE}:duration={seconds} [scene];
        color=white:50x70:rate={RATE} [box];
        [scene][box] overlay=x=60+mod(37*t\\,160):y=50:shortest=1:enable='{shown}'"""
    usual = ("-c:v", "libx264", "-preset", "veryfast", "-g", 2 * RATE, "-sc_threshold", 0)
    arguments = ["-filter_complex", graph, *(coding or usual), file]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)
    return file


def spans_of(events: Iterable[Event]) -> list[Span]:
    return [(event["start"], event["end"]) for event in events if event["event"] == "end"]


def kinds_of(events: Iterable[Event]) -> list[str]:
    return [event["event"] for event in events]


class RunningWatch:
    """`stillframe watch --json`, whose events can be read as they come."""

    def __init__(self, *arguments: object, **popen: Any) -> None:
        command = [str(PROGRAM), "watch", "--json", "--threads", "1", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
        )
        self.events: list[Event] = []
        self._watchdog = threading.Timer(PATIENCE, self.process.kill)
        self._watchdog.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.cancel()
        self.process.kill()
        self.process.__exit__(None, None, None)

    def read_until(self, kind: str) -> Event:
        for line in self.process.stdout or []:
            self.events.append(event := json.loads(line))
            if event["event"] == kind:
                return dict(event)
        raise RuntimeError(f"no {kind} came after {self.events}: {self.finish()}")

    def finish(self) -> tuple[int, str]:
        """Reads the remaining events. Returns the exit status and the standard error."""
        self.events += map(json.loads, self.process.stdout or [])
        errors = "".join(self.process.stderr or [])
        return self.process.wait(), errors


class RtspCamera:
    """GStreamer's RTSP server, with a password. Each client gets the clip from its start."""

    def __init__(self, clip: Path) -> None:
        self.clip = clip
        self.port = 0

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        require_debian("RTSP server")
        require_debian("RTSP server")
        # Only Debian's own Python has the bindings.
        script = Path(__file__).with_name("rtsp_server.py")
        command = ["/usr/bin/python3", *map(str, (script, self.clip, self.port, PASSWORD))]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.port = int(self.process.stdout.readline())

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def url(self, password: str = PASSWORD) -> str:
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/door"


class Request(BaseHTTPRequestHandler):
    """One request to an `HttpServer`, with the ways to answer it."""

    server: "HttpServer"

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self.server.paths.append(self.path)
        with suppress(ConnectionError):
            self.server.answer(self)

    do_POST = do_GET

    def reply(self, status: int = 200, body: bytes | None = None, **headers: object) -> None:
        """Without a body it sends only the headers, and what is written next has no length."""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        if body is not None:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body or b"")

    def send_file(self, folder: Path) -> None:
        file = folder / Path(self.path).name
        if not file.exists():
            return self.reply(404, b"")
        content = file.read_bytes()
        if not (wanted := self.headers["Range"]):
            return self.reply(200, content)
        first, last = map(int, wanted.removeprefix("bytes=").split("-"))
        part = content[first : last + 1]
        return self.reply(206, part, Content_Range=f"bytes {first}-{last}/{len(content)}")

    def send_motion_jpeg(self, frames: Sequence[bytes], pause: Callable[[], object]) -> None:
        self.reply(Content_Type="multipart/x-mixed-replace; boundary=frame")
        for frame in frames:
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(frame)}\r\n\r\n"
            self.wfile.write(head.encode() + frame + b"\r\n")
            pause()

    def has_password(self) -> bool:
        """If not, it asks for one."""
        expected = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] == f"Basic {expected}":
            return True
        self.reply(401, b"", WWW_Authenticate='Basic realm="camera"')
        return False


class HttpServer(ThreadingHTTPServer):
    def __init__(self, answer: Callable[[Request], object], address: str) -> None:
        self.answer = answer
        self.paths: list[str] = []
        super().__init__((address, 0), Request)
        self.url = f"http://{address}:{self.server_port}"

    def server_bind(self) -> None:
        # HTTPServer's own would also look up the address's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


@contextmanager
def http_server(
    answer: Callable[[Request], object], address: str = "127.0.0.1"
) -> Iterator[HttpServer]:
    with HttpServer(answer, address) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def jpegs_of(clip: Path) -> list[bytes]:
    command = ["ffmpeg", "-v", "error", "-i", str(clip), "-f", "mjpeg", "-q:v", "3", "-"]
    start = b"\xff\xd8\xff"
    return [start + rest for rest in subprocess.check_output(command).split(start)[1:]]
