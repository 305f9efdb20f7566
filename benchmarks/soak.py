"""Sends a server mixed requests, some bad and some dropped, and looks for leaks.

Exits with 1 if a reply is wrong, a resource is still held at the end, or memory keeps growing or
exceeds the memory plan.
"""

import argparse
import base64
import collections
import contextlib
import functools
import http.client
import io
import itertools
import json
import random
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from benchmarks.common.inputs import pattern_clip
from benchmarks.common.report import GOAL_COLUMNS, print_table, progress
from tests.support.command import run_json
from tests.support.server import CHAT, Server, question, wait_until

MIB = 2**20
CLIENTS = 8
CONTEXT = 4096
# What --max-memory leaves for the caches, media and requests.
SMALL_MODEL_SPARE = 72 * MIB
OTHER_MODEL_SPARE = 512 * MIB
SMALL_MODEL_KV_TOKENS = 1536  # Few enough that requests are preempted.
FIXED_PARTS = ("program", "weights", "decoder_workspace")
GROWTH_ALLOWED = 0.05  # From the third quarter of the run to the last.
IDLE_GAUGES = (
    "vllm:num_requests_running",
    "vllm:num_requests_waiting",
    "vllm:kv_cache_usage_perc",
    "stillframe:media_memory_bytes",
    "stillframe:encoder_cache_in_use_bytes",
)
WORDS = ("what", "is", "in", "the", "picture", "who", "moves", "and", "why", "now")
STAGES = ("media", "queue", "encoder", "prefill")  # As a response's timings name them.

Body = dict[str, Any]


def request_count(text: str) -> int:
    if int(text) < 4:
        raise argparse.ArgumentTypeError("must be 4 or more")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="by default, a small one with dummy weights")
    parser.add_argument("--requests", type=request_count, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-memory-check", action="store_true", help="for sanitized builds")


def draw_clips(folder: Path) -> list[bytes]:
    shapes = itertools.product(("96x64", "160x120", "180x320"), (1, 3, 6))
    return [pattern_clip(folder / "clip.mp4", *shape).read_bytes() for shape in shapes]


def part(kind: str, data: bytes) -> Body:
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}


class Bodies:
    """Random request bodies. The same seed gives the same ones."""

    def __init__(self, clips: Sequence[bytes], seed: str) -> None:
        self.clips = clips
        self.random = random.Random(seed)

    def words(self, most: int = 12) -> str:
        return " ".join(self.random.choices(WORDS, k=self.random.randint(1, most)))

    def picture(self) -> bytes:
        size = tuple(round(2 ** self.random.uniform(4, 10)) for _ in range(2))
        blobs = Image.frombytes("RGB", (6, 6), self.random.randbytes(6 * 6 * 3))
        file = io.BytesIO()
        blobs.resize((size[0], size[1])).save(file, self.random.choice(["JPEG", "JPEG", "PNG"]))
        return file.getvalue()

    def video(self, clip: bytes | None = None) -> Body:
        """Appends an MP4 `free` box of random bytes, so that the clip misses every cache."""
        box = b"\0\0\0\x10free" + self.random.randbytes(8)
        return part("video", (clip or self.random.choice(self.clips)) + box)

    def ask(self, *parts: Body | str, **fields: Any) -> Body:
        usual = {"max_tokens": self.random.randint(1, 24), "stream": self.random.random() < 0.3}
        return question(*parts, self.words(), **{**usual, **fields})

    def text(self) -> Body:
        return self.ask(self.words(200))

    def images(self) -> Body:
        return self.ask(*(part("image", self.picture()) for _ in range(self.random.randint(1, 2))))

    def clip(self) -> Body:
        return self.ask(self.video())

    def repeat(self) -> Body:
        return self.ask(part("video", self.random.choice(self.clips)))

    def pruned(self) -> Body:
        return self.ask(
            self.video(),
            part("image", self.picture()),
            video_pruning_rate=self.random.choice([0.25, 0.5, 0.75]),
            video_pruning_method=self.random.choice(["evs", "vidcom2", "vcast", "random"]),
            image_pruning_rate=self.random.choice([0, 0.5]),
        )

    def choices(self) -> Body:
        count, seed = self.random.randint(2, 6), self.random.randrange(1000)
        return self.ask(part("image", self.picture()), n=count, temperature=1, seed=seed)

    def bad_file(self) -> Body:
        picture, clip = self.picture(), self.random.choice(self.clips)
        parts = [
            part("image", picture[: len(picture) // 2]),
            part("video", clip[: len(clip) // 2]),  # This cuts off the MP4 index.
            part("image", b""),
            part("video", b"<html>Not found</html>"),
        ]
        return self.ask(self.random.choice(parts))

    def bad_json(self) -> bytes:
        whole = json.dumps(self.images()).encode()
        return self.random.choice([whole[: len(whole) // 2], b'{"messages": 1}', b"[]"])

    def too_long(self) -> Body:
        return self.ask(part("image", self.picture()), "word " * CONTEXT)

    def heavy(self, **fields: Any) -> Body:
        return self.ask(self.video(self.clips[-1]), "word " * 100, **fields)


class Clients:
    """Each method acts as one kind of client, and raises an error if the reply is wrong."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.timings: dict[str, float] = {}

    def good(self, make: Callable[[Bodies], Body], bodies: Bodies) -> None:
        body = make(bodies)
        replies = self.server.stream(body) if body["stream"] else [self.server.chat(body)]
        ends = [
            choice
            for reply in replies
            for choice in reply.get("choices", [])
            if choice["finish_reason"]
        ]
        if len(ends) != body.get("n", 1):
            raise RuntimeError(f"{len(ends)} of {body.get('n', 1)} answers ended")

    def bad(self, make: Callable[[Bodies], Body | bytes], bodies: Bodies) -> None:
        status, reply = self.server.call(CHAT, make(bodies))
        if status != 400:
            raise RuntimeError(f"status {status}: {reply}")

    def time_stages(self, bodies: Bodies) -> None:
        self.timings = self.server.chat(bodies.heavy(stream=False))["stillframe"]["timings_ms"]

    def drop_upload(self, bodies: Bodies) -> None:
        body = json.dumps(bodies.heavy()).encode()
        head = f"POST {CHAT} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.server.port)) as connection:
            connection.sendall(head.encode() + body[: bodies.random.randrange(len(body))])

    def drop_in(self, stage: str, bodies: Bodies) -> None:
        """Disconnects during `stage`, going by the timings of the last request of this size."""
        timings = self.timings
        before = sum(timings[name] for name in STAGES[: STAGES.index(stage)])
        body = bodies.heavy(max_tokens=CONTEXT, ignore_eos=True)
        with contextlib.closing(self.server.send(CHAT, body)):
            time.sleep((before + bodies.random.random() * timings[stage]) / 1000)

    def drop_generation(self, bodies: Bodies) -> None:
        body = bodies.ask(bodies.video(), max_tokens=CONTEXT, ignore_eos=True, logprobs=True)
        for _ in itertools.islice(self.server.stream(body), bodies.random.randint(2, 20)):
            pass

    def mix(self) -> dict[str, tuple[int, Callable[[Bodies], None]]]:
        """Each kind of client, with its percentage of the requests."""
        bind = functools.partial
        return {
            "text": (12, bind(self.good, Bodies.text)),
            "images": (24, bind(self.good, Bodies.images)),
            "clip": (10, bind(self.good, Bodies.clip)),
            "long clip": (3, self.time_stages),
            "repeat": (10, bind(self.good, Bodies.repeat)),
            "pruned": (10, bind(self.good, Bodies.pruned)),
            "n > 1": (6, bind(self.good, Bodies.choices)),
            "bad file": (5, bind(self.bad, Bodies.bad_file)),
            "bad JSON": (3, bind(self.bad, Bodies.bad_json)),
            "too long": (2, bind(self.bad, Bodies.too_long)),
            "dropped in upload": (3, self.drop_upload),
            "dropped in video decoding": (3, bind(self.drop_in, "media")),
            "dropped in encoding": (3, bind(self.drop_in, "encoder")),
            "dropped in prefill": (3, bind(self.drop_in, "prefill")),
            "dropped in generation": (3, self.drop_generation),
        }


@dataclass(frozen=True)
class Outcome:
    kind: str
    fault: str | None
    resident: int  # The server's RSS in bytes, just after the request.


def send_all(server: Server, clips: Sequence[bytes], count: int, seed: int) -> list[Outcome]:
    clients = Clients(server)
    clients.time_stages(Bodies(clips, "first"))
    mix = clients.mix()
    kinds = random.Random(seed).choices(list(mix), [share for share, _ in mix.values()], k=count)

    def send(index: int, kind: str) -> Outcome:
        fault = None
        try:
            mix[kind][1](Bodies(clips, f"{seed} {index}"))
        except (RuntimeError, OSError, http.client.HTTPException) as error:
            fault = f"request {index} ({kind}): {error!r}"
        if server.process.poll() is not None:
            sys.exit("the server has ended:\n" + "\n".join(server.log[-80:]))
        return Outcome(kind, fault, server.memory())

    outcomes = []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for done, outcome in enumerate(pool.map(send, range(count), kinds), 1):
            outcomes.append(outcome)
            if done % max(count // 10, 1) == 0:
                progress(f"{done} requests: RSS of {outcome.resident / MIB:.1f} MiB")
    return outcomes


class Check(NamedTuple):
    name: str
    measured: str
    goal: str
    has_failed: bool


def print_traffic(server: Server, outcomes: Sequence[Outcome]) -> None:
    counts = collections.Counter(outcome.kind for outcome in outcomes)
    print("Sent:", ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    for name in ("num_preemptions", "prefix_cache_hits", "mm_cache_hits"):
        print(f"  vllm:{name}_total {server.metric(f'vllm:{name}_total'):.0f}")
    for fault in [outcome.fault for outcome in outcomes if outcome.fault][:20]:
        print(f"  {fault:.300}")
    print()


def check_replies(outcomes: Sequence[Outcome]) -> Check:
    faults = sum(outcome.fault is not None for outcome in outcomes)
    return Check("Wrong replies", str(faults), "0", faults > 0)


def check_idle(server: Server) -> Check:
    def busy() -> list[str]:
        return [name for name in IDLE_GAUGES if server.metric(name)]

    with contextlib.suppress(TimeoutError):
        wait_until(lambda: not busy())
    left = busy()
    return Check("Still in use afterwards", ", ".join(left) or "nothing", "nothing", bool(left))


def check_memory(server: Server, outcomes: Sequence[Outcome]) -> Iterator[Check]:
    quarter = len(outcomes) // 4
    third, last = (
        statistics.median(outcome.resident for outcome in span)
        for span in (outcomes[-2 * quarter : -quarter], outcomes[-quarter:])
    )
    growth = last / third - 1
    name = "Growth of the median RSS, from the third quarter to the last"
    yield Check(name, f"{growth:+.1%}", f"under {GROWTH_ALLOWED:+.0%}", growth > GROWTH_ALLOWED)

    peak, planned = server.memory("VmHWM"), server.metric("stillframe:planned_memory_bytes")
    goal = f"under the plan's {planned / MIB:.1f} MiB"
    yield Check("Peak RSS", f"{peak / MIB:.1f} MiB", goal, peak > planned)


def server_flags(model: str | None, folder: Path) -> list[object]:
    from benchmarks.common.small_qwen import save_small_qwen

    flags: list[object] = (
        [model] if model else [save_small_qwen(folder), "--load-format", "dummy", "--threads", 1]
    )
    # The queue has room for dropped requests that are still ending.
    flags += ["--max-model-len", CONTEXT, "--max-num-seqs", 16, "--max-queued-requests", 16]
    plan = run_json("plan", *flags)
    sizes = {name: entry["bytes"] for name, entry in plan["parts"].items()}
    if not model:
        kv_bytes = sizes["kv_cache"] * SMALL_MODEL_KV_TOKENS // plan["kv_tokens"]
        flags += ["--kv-cache-memory-bytes", kv_bytes]
    spare = OTHER_MODEL_SPARE if model else SMALL_MODEL_SPARE
    return [*flags, "--max-memory", sum(sizes[name] for name in FIXED_PARTS) + spare]


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        clips = draw_clips(Path(folder))
        with Server(*server_flags(arguments.model, Path(folder))) as server:
            progress(f"{CLIENTS} clients: RSS of {server.memory() / MIB:.1f} MiB at first")
            outcomes = send_all(server, clips, arguments.requests, arguments.seed)
            print_traffic(server, outcomes)
            checks = [check_replies(outcomes), check_idle(server)]
            if not arguments.no_memory_check:
                checks += check_memory(server, outcomes)
            print_table(GOAL_COLUMNS, ((each.name, each.measured, each.goal) for each in checks))
    if failed := [f"{each.name}: {each.measured}" for each in checks if each.has_failed]:
        sys.exit("\n".join(failed))
