"""Sends a server mixed requests, some bad and some dropped, and holds its memory to the plan."""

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
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from harness.command import run_json
from harness.server import CHAT, Server, question, wait_until
from harness.small_qwen import save_small_qwen

MIB = 2**20
CLIENTS = 8
CONTEXT = 4096
# What --max-memory leaves for the caches, media and requests.
SMALL_MODEL_SPARE = 72 * MIB
OTHER_MODEL_SPARE = 512 * MIB
SMALL_MODEL_KV_TOKENS = 1536  # Few enough for preemptions.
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


def draw_clips(folder: Path) -> list[bytes]:
    clips = []
    for size, seconds in itertools.product(("96x64", "160x120", "180x320"), (1, 3, 6)):
        source = f"testsrc2=size={size}:rate=10:duration={seconds}"
        command = ["ffmpeg", "-v", "error", "-y", "-f", "lavfi", "-i", source]
        subprocess.run([*command, "-pix_fmt", "yuv420p", folder / "clip.mp4"], check=True)
        clips.append((folder / "clip.mp4").read_bytes())
    return clips


def part(kind: str, data: bytes) -> Body:
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}


class Bodies:
    """Requests that follow from a seed."""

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
        """A box that players skip makes it a file that no cache has seen."""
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
            part("video", clip[: len(clip) // 2]),  # Its index is at the end.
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
    """Each method plays one client, and raises an error if the server does not do its part."""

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
        """Aims by the times of the latest such request, since a client cannot see the stage."""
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
        """Each kind's share of a hundred."""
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
            "dropped in decoding": (3, bind(self.drop_in, "media")),
            "dropped in encoding": (3, bind(self.drop_in, "encoder")),
            "dropped in prefill": (3, bind(self.drop_in, "prefill")),
            "dropped in generation": (3, self.drop_generation),
        }


@dataclass(frozen=True)
class Outcome:
    kind: str
    fault: str | None
    resident: int  # The server's bytes, just afterwards.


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
                print(f"  {done:6} requests {outcome.resident / MIB:8.1f} MiB", flush=True)
    return outcomes


def judge(finding: str, met: bool) -> bool:
    print(f"{finding}: {'met' if met else 'MISSED'}")
    return met


def judge_replies(server: Server, outcomes: Sequence[Outcome]) -> bool:
    counts = collections.Counter(outcome.kind for outcome in outcomes)
    print("Sent:", ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    for name in ("num_preemptions", "prefix_cache_hits", "mm_cache_hits"):
        print(f"  vllm:{name}_total {server.metric(f'vllm:{name}_total'):.0f}")
    faults = [outcome.fault for outcome in outcomes if outcome.fault]
    for fault in faults[:20]:
        print(f"  {fault:.300}")
    return judge(f"200 for good requests and 400 for bad ones; {len(faults)} faults", not faults)


def judge_idle(server: Server) -> bool:
    def busy() -> list[str]:
        return [name for name in IDLE_GAUGES if server.metric(name)]

    with contextlib.suppress(TimeoutError):
        wait_until(lambda: not busy())
    left = busy()
    return judge(f"Still in use afterwards: {', '.join(left) or 'nothing'}", not left)


def judge_memory(server: Server, outcomes: Sequence[Outcome], planned: int) -> bool:
    quarter = len(outcomes) // 4
    third, last = (
        statistics.median(outcome.resident for outcome in span)
        for span in (outcomes[-2 * quarter : -quarter], outcomes[-quarter:])
    )
    growth, peak = last / third - 1, server.memory("VmHWM")
    is_level = judge(
        f"Median memory from the third quarter to the last: {growth:+.1%}; "
        f"target {GROWTH_ALLOWED:+.0%} at most",
        growth <= GROWTH_ALLOWED,
    )
    is_within = judge(
        f"Peak memory: {peak / MIB:.1f} MiB, {peak / planned:.2f} of {planned / MIB:.1f} planned",
        peak <= planned,
    )
    return is_level and is_within


def server_flags(model: str | None, folder: Path) -> list[object]:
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="by default, a small one with random weights")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-memory-check", action="store_true", help="for sanitized builds")
    arguments = parser.parse_args()
    if arguments.requests < 4:
        parser.error("--requests must be at least 4")

    with tempfile.TemporaryDirectory() as folder:
        clips = draw_clips(Path(folder))
        with Server(*server_flags(arguments.model, Path(folder))) as server:
            planned = int(server.metric("stillframe:planned_memory_bytes"))
            print(f"Resident memory, {CLIENTS} clients; {server.memory() / MIB:.1f} MiB at first")
            outcomes = send_all(server, clips, arguments.requests, arguments.seed)
            results = [
                judge_replies(server, outcomes),
                judge_idle(server),
                arguments.no_memory_check or judge_memory(server, outcomes, planned),
            ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
