"""A running `stillframe serve`, on a free port of the loopback interface."""

import base64
import http.client
import json
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from tests.support.command import PROGRAM

CHAT = "/v1/chat/completions"
PATIENCE = 120  # Seconds. Only a hang comes near it, even under a sanitizer.


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def resident_bytes(pid: int, field: str = "VmRSS") -> int:
    """Resident bytes now, or at their peak with VmHWM."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.split(f"{field}:")[1].split()[0])


def media_part(file: Path) -> dict[str, Any]:
    kind = "video" if file.suffix in {".mp4", ".webm", ".mkv"} else "image"
    url = f"data:{kind}/{file.suffix[1:]};base64,{base64.b64encode(file.read_bytes()).decode()}"
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}


def question(*parts: Path | str | dict[str, Any], **fields: Any) -> dict[str, Any]:
    """The body of a greedy request with one message of files and texts."""
    content = [
        media_part(part)
        if isinstance(part, Path)
        else {"type": "text", "text": part}
        if isinstance(part, str)
        else part
        for part in parts
    ]
    return {"messages": [{"role": "user", "content": content}], "temperature": 0, **fields}


class Server:
    """A context manager that stops the server at its end, and raises if the exit is not clean."""

    def __init__(
        self,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        ready: bool = True,
        program: Path = PROGRAM,
    ) -> None:
        command = [str(program), "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env)
        self.log: list[str] = []
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        self.port = int(self.wait_for_line(r"^Listening on .*:(\d+)$")[1])
        self.url = f"http://127.0.0.1:{self.port}"
        if ready:
            self.wait_for_line("^Ready:")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join()
        if status != 0 and not failure:
            raise RuntimeError(f"exit status {status}:\n" + "\n".join(self.log[-80:]))

    def _read_log(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line.rstrip("\n"))

    def wait_for_line(self, pattern: str) -> re.Match[str]:
        def matches() -> list[re.Match[str]]:
            return [match for line in self.log if (match := re.search(pattern, line))]

        wait_until(lambda: not self._reader.is_alive() or matches())
        if not matches():
            raise RuntimeError("the server has ended:\n" + "\n".join(self.log[-80:]))
        return matches()[0]

    def send(
        self, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> http.client.HTTPConnection:
        """A GET, or a POST of bytes or JSON. Closing the result drops the request."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        all_headers = {"Content-Type": "application/json", "Connection": "close", **(headers or {})}
        connection.request("GET" if data is None else "POST", path, data, all_headers)
        return connection

    def call(
        self, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, Any]:
        """The status, and the JSON or text of the reply."""
        with self.send(path, body, headers).getresponse() as response:
            text = response.read().decode()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(text) if is_json else text

    def chat(self, body: Mapping[str, Any]) -> Any:
        status, reply = self.call(CHAT, body)
        if status != 200:
            raise RuntimeError(f"status {status}: {reply}")
        return reply

    def stream(self, body: Mapping[str, Any], path: str = CHAT) -> Iterator[Any]:
        """The chunks, as they come. Closing the iterator drops the request."""
        with self.send(path, {**body, "stream": True}).getresponse() as response:
            if response.status != 200:
                raise RuntimeError(f"status {response.status}: {response.read().decode()}")
            for line in response:
                if line == b"data: [DONE]\n":
                    return
                if line.strip():
                    yield json.loads(line.removeprefix(b"data: "))
        raise RuntimeError("the stream broke off")

    def watch(self, body: Mapping[str, Any]) -> Generator[Any, None, None]:
        """The events of a watch, as they come. Closing the generator drops the request."""
        with self.send("/v1/watch", body).getresponse() as response:
            if response.status != 200:
                raise RuntimeError(f"status {response.status}: {response.read().decode()}")
            for line in response:
                if line.startswith(b"data: "):
                    yield json.loads(line.removeprefix(b"data: "))

    def metric(self, name: str) -> float:
        """The value of a Prometheus metric, summed over its labels."""
        values = re.findall(rf"^{re.escape(name)}{{.*}} (\S+)$", self.call("/metrics")[1], re.M)
        if not values:
            raise KeyError(name)
        return sum(map(float, values))

    def memory(self, field: str = "VmRSS") -> int:
        return resident_bytes(self.process.pid, field)
