"""Stillframe as a warm server, timed at the client."""

import json
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.common.client import file_part, frame_limit
from benchmarks.common.inputs import QUESTION, require_frames
from benchmarks.peers.worker import Prompt
from tests.support.command import run_json
from tests.support.server import CHAT, Server, question


@dataclass(frozen=True)
class Answer:
    seconds: float
    completion: Any

    def stage_seconds(self, stage: str) -> float:
        return float(self.completion["stillframe"]["timings_ms"][stage] / 1000)

    @property
    def video(self) -> Any:
        return self.completion["stillframe"]["media"][0]


class Stillframe:
    def __init__(self, server: Server, model: Path, clip: Path) -> None:
        self.server, self.model, self.clip = server, model, clip

    def first_token(self, frames: int) -> Answer:
        """Starts from the file, with nothing cached. Later calls find this prompt in the caches."""
        self.salt = uuid.uuid4().hex
        return self._ask(frames, max_tokens=1)

    def tokens_per_second(self, frames: int, streams: int, steps: int) -> float:
        """Call first_token() first. A one-token answer's time is subtracted, as overhead."""
        short, long = (self._ask(frames, n=streams, max_tokens=most) for most in (1, 1 + steps))
        tokens = [answer.completion["usage"]["completion_tokens"] for answer in (short, long)]
        if short.video["patches_encoded"] or long.video["patches_encoded"]:
            sys.exit("the video was not in the cache, so its encoding would count as generation")
        return float((tokens[1] - tokens[0]) / (long.seconds - short.seconds))

    def likely_tokens(self, frames: int) -> list[int]:
        fields = {"logprobs": True, "top_logprobs": 3, "return_tokens_as_token_ids": True}
        [choice] = self._ask(frames, max_tokens=1, **fields).completion["choices"]
        [step] = choice["logprobs"]["content"]
        return [int(entry["token"].removeprefix("token_id:")) for entry in step["top_logprobs"]]

    def answer(self, frames: int, tokens: int) -> list[dict[int, float]]:
        """For each greedy step, the logprobs of the likeliest tokens, in order."""
        fields = {"logprobs": True, "top_logprobs": 20, "return_tokens_as_token_ids": True}
        [choice] = self._ask(frames, max_tokens=tokens, temperature=0, **fields).completion[
            "choices"
        ]
        return [
            {
                int(top["token"].removeprefix("token_id:")): top["logprob"]
                for top in step["top_logprobs"]
            }
            for step in choice["logprobs"]["content"]
        ]

    def prompt(self, frames: int, scratch: Path) -> Prompt:
        """The exact pixels and tokens that the model gets without reuse, to give to a peer."""
        folder = scratch / uuid.uuid4().hex
        flags = ("--model", self.model, "--num-frames", frames, "--save-frames", folder)
        require_frames(self.clip, run_json("inspect", self.clip, *flags), frames)
        return {"frames": str(folder), "token_ids": self._post("/tokenize", frames)["tokens"]}

    def _ask(self, frames: int, **fields: object) -> Answer:
        start = time.perf_counter()
        completion = self._post(CHAT, frames, cache_salt=self.salt, ignore_eos=True, **fields)
        return Answer(time.perf_counter() - start, completion)

    def _post(self, path: str, frames: int, **fields: object) -> Any:
        body = question(file_part(self.clip), QUESTION, **frame_limit(frames), **fields)
        connection = self.server.send(path, body)
        connection.sock.settimeout(None)  # A large model takes minutes.
        with connection.getresponse() as response:
            reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"status {response.status}: {reply}")
        return reply


@contextmanager
def stillframe(model: Path, clip: Path, threads: int, *flags: object) -> Iterator[Stillframe]:
    """On the CPU as the peers are, unless the flags name a device. It does not speculate, which
    would race through the loops that dummy weights fall into."""
    flags = ("--device", "cpu", *flags)
    flags += ("--no-speculative-decoding", "--allowed-local-media-path", clip.parent)
    with Server(model, "--threads", threads, *flags, ready=False) as server:
        while server.call("/health")[0] != 200:  # No timeout: a large model loads slowly.
            time.sleep(0.2)
        engine = Stillframe(server, model, clip)
        engine.first_token(frames=2)
        yield engine
