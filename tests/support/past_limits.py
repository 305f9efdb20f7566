"""An input just past each documented limit, and ways to run it under a memory cap."""

import functools
import json
import os
import struct
import subprocess
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.support.command import PROGRAM
from tests.support.server import Server, question

MEMORY_CAP = 2 * 10**9
MIB = 2**20
LARGEST_BODY = 22 * MIB  # About the most that the memory plan allows within the cap.
MOST_FRAMES = 3_000_000
MOST_VALUES = 2**19

# No published template does enough work to be refused, so this one does it when asked to.
TEMPLATE = """
{%- set grown = namespace(text='a') %}
{%- for _ in range(doublings | default(0)) %}{% set grown.text = grown.text ~ grown.text %}
{%- endfor %}
{%- for _ in range(rounds | default(0)) %}{% for _ in range(rounds) %}{% endfor %}{% endfor %}
{%- for message in messages %}{% for part in message.content %}
{{- part.text | default('<image>') }}{% endfor %}{% endfor %}"""


@functools.cache
def cap_command() -> list[str]:
    """A command prefix under which an allocation past the cap fails, even if it is never used."""
    # AddressSanitizer reserves terabytes of shadow memory, so it must run without the cap.
    is_sanitized = b"__asan_init" in PROGRAM.read_bytes()
    return ["prlimit", f"--data={'unlimited' if is_sanitized else MEMORY_CAP}"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # The download is refused as soon as it starts.
            super().handle()


@dataclass
class Files:
    """Draws files in `folder`, which `address` serves over HTTP."""

    folder: Path
    address: str

    def draw(self, name: str, *options: str, source: str = "color=size=16x16") -> Path:
        command = ["ffmpeg", "-v", "error", "-y", "-f", "lavfi", "-i", source, *options]
        subprocess.run([*command, self.folder / name], check=True)
        return self.folder / name

    def padded(self, name: str, size: int) -> Path:
        """A sparse file: one picture, and then zeros that take no disk space."""
        file = self.draw(name, "-frames:v", "1")
        os.truncate(file, size)
        return file

    def huge_png(self) -> Path:
        file = self.draw("huge.png", "-frames:v", "1")
        png = bytearray(file.read_bytes())
        png[16:24] = struct.pack(">II", 16_001, 8000)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        file.write_bytes(png)
        return file

    def huge_frames(self) -> Path:
        file = self.draw("huge.mov", "-frames:v", "1", "-c:v", "qtrle")
        movie = bytearray(file.read_bytes())
        struct.pack_into(">HH", movie, movie.index(b"rle ") + 28, 16_001, 8000)
        file.write_bytes(movie)
        return file

    def frames_in_an_index(self) -> Path:
        """An MP4 with one real frame, whose sample tables claim millions more."""
        file = self.draw(
            "many.mp4", "-frames:v", "1", "-movflags", "+faststart", "-use_editlist", "0"
        )
        movie = bytearray(file.read_bytes())
        for table, count_offset in ((b"stts", 12), (b"stsc", 16), (b"stsz", 12)):
            struct.pack_into(">I", movie, movie.index(table) + count_offset, MOST_FRAMES + 1)
        (frame_bytes,) = struct.unpack_from(">I", movie, movie.index(b"stsz") + 8)
        file.write_bytes(movie)
        os.truncate(file, len(movie) + MOST_FRAMES * frame_bytes)
        return file

    def frames_without_an_index(self) -> Path:
        file = self.draw("many.webm", "-frames:v", "1", "-c:v", "libvpx", "-live", "1")
        open_cluster = b"\x1f\x43\xb6\x75\xff" + b"\xe7\x81\x28"
        block_of_one_byte = b"\xa3\x85\x81\0\0\0" + b"\1"
        file.write_bytes(file.read_bytes() + open_cluster + block_of_one_byte * MOST_FRAMES)
        return file

    def long_video(self) -> Path:
        hourly = "color=size=16x16:rate=1/3600"
        return self.draw("long.mkv", "-frames:v", "50", "-g", "1", source=hourly)


def about(url: Path | str, kind: str = "video") -> dict[str, Any]:
    address = url.as_uri() if isinstance(url, Path) else url
    return question({"type": f"{kind}_url", f"{kind}_url": {"url": address}})


def hello(**fields: Any) -> dict[str, Any]:
    return question("Hello", max_tokens=1, **fields)


@dataclass
class Excess:
    name: str
    cause: str  # What the refusal must say.
    make: Callable[[Files], dict[str, Any]]

    def body(self, files: Files) -> bytes:
        return json.dumps(self.make(files)).encode()


REQUESTS = [
    Excess("body", "--max-request-size", lambda _: hello(user="a" * LARGEST_BODY)),
    Excess("JSON depth", "64 levels", lambda _: hello(metadata=json.loads("[" * 64 + "]" * 64))),
    Excess("JSON values", "524288 values", lambda _: hello(metadata=[{}] * (LARGEST_BODY // 5))),
    Excess("message parts", "8192 parts", lambda _: question(*["a"] * 8193)),
    Excess("listed frames", "8192 frames", lambda _: about("data:video/jpeg;base64," + "," * 8192)),
    Excess("text", "maximum context length", lambda _: question("a " * (LARGEST_BODY // 2 - 1024))),
    Excess("tokens", "maximum context length", lambda _: question("a " * (MIB // 2))),
    Excess("answers", "256 at most", lambda _: hello(n=257)),
    Excess("stop strings", "64 strings", lambda _: hello(stop=["a"] * 65)),
    Excess("stop tokens", "64 tokens", lambda _: hello(stop_token_ids=[1] * 65)),
    Excess("biases", "1024 tokens", lambda _: hello(logit_bias=dict.fromkeys(range(1025), 1))),
    Excess("template work", "256.0 MiB", lambda _: hello(chat_template_kwargs={"rounds": 10_000})),
    Excess("template value", "32.0 MiB", lambda _: hello(chat_template_kwargs={"doublings": 25})),
    Excess(
        "download",
        "--max-download-size",
        lambda files: about(f"{files.address}/{files.padded('far.mp4', 256 * MIB + 1).name}"),
    ),
    Excess("image pixels", "128 million pixels", lambda files: about(files.huge_png(), "image")),
    Excess("frame pixels", "128 million pixels", lambda files: about(files.huge_frames())),
    Excess(
        "image bytes", "1 GiB", lambda files: about(files.padded("big.png", 2**30 + 1), "image")
    ),
    Excess("video bytes", "1024 GiB", lambda files: about(files.padded("big.mp4", 2**40 + 1))),
    Excess("frames, indexed", "3 million frames", lambda files: about(files.frames_in_an_index())),
    Excess(
        "frames, counted", "3 million frames", lambda files: about(files.frames_without_an_index())
    ),
    Excess("length", "48 hours", lambda files: about(files.long_video())),
]


@contextmanager
def capped_server(model: object, folder: Path) -> Iterator[tuple[Server, Files]]:
    flags = [
        *("--max-memory", MEMORY_CAP, "--kv-cache-memory-bytes", "384MiB"),
        *("--max-request-size", LARGEST_BODY, "--chat-template", TEMPLATE),
        *("--allowed-local-media-path", folder, "--allowed-media-domains", "127.0.0.1"),
    ]
    handler = functools.partial(QuietHandler, directory=str(folder))
    web = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    with web, Server(model, *flags) as server:
        subprocess.run([*cap_command(), f"--pid={server.process.pid}"], check=True)
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server, Files(folder, f"http://127.0.0.1:{web.server_port}")
        finally:
            web.shutdown()


@dataclass
class ExcessFile:
    """A replacement for one of a model's files that is past a limit."""

    name: str
    cause: str
    file: str
    make: Callable[[], bytes]

    def command(self, model: Path, folder: Path) -> list[str]:
        """Fills the empty `folder` with the model, and returns a command that loads it."""
        for original in model.iterdir():
            if original.name != self.file:
                (folder / original.name).symlink_to(original)
        (folder / self.file).write_bytes(self.make())
        flags = ["--model", str(folder), "--max-model-len", "256"]
        return [*cap_command(), str(PROGRAM), "ask", *flags, "Hello"]


def header_of_many_values() -> bytes:
    header = json.dumps({"a": [0] * MOST_VALUES}).encode()
    return struct.pack("<Q", len(header)) + header


MODEL_FILES = [
    ExcessFile("config bytes", "64.0 MiB", "config.json", lambda: b"{}".ljust(64 * MIB + 1)),
    ExcessFile("config depth", "64 levels", "config.json", lambda: b"[" * 65),
    ExcessFile("header values", "524288 values", "model.safetensors", header_of_many_values),
    ExcessFile(
        "tokenizer entries",
        "2097152 entries",
        "tokenizer.json",
        lambda: json.dumps({"model": {"merges": ["a b"] * (2**21 + 1)}}).encode(),
    ),
    ExcessFile(
        "template bytes",
        "256.0 KiB",
        "chat_template.json",
        lambda: json.dumps({"chat_template": "a" * (2**18 + 1)}).encode(),
    ),
]
