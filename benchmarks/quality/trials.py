"""Puts the questions about one video to the model, in each setting."""

import base64
import io
import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.common.measure import cpp_benchmark
from benchmarks.quality.events import FRAMES, Question, Video

FULL = "full model"
REUSE = "reuse"
FEWER = "fewer frames"
REPEATED = "repeated frames"
RANDOM = "random pruning"
PRUNERS = ("evs", "vidcom2", "vcast", "diversity", "pooling")
HIGH_THRESHOLD = 20  # Shows what more speed would cost.


@dataclass(frozen=True)
class Result:
    video: int
    clip: str
    task: str
    chance: float
    setting: str
    answer: str
    correct: bool
    seconds: float  # To the first token of the video's first question.


@dataclass(frozen=True)
class Cost:
    """What reuse spent on a video. The controls and the pruners get the same budget."""

    frames: int  # The patches that it encoded, counted in whole frames.
    pruning_rate: float


class Engine:
    """The default model in `remembering_server`, which caches the vision encoder's outputs."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [cpp_benchmark("remembering_server")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(
        self, frames: Sequence[str], question: Question, fields: dict[str, Any]
    ) -> tuple[Any, float]:
        """The reply, and the seconds that its first token would take with no frame cached."""
        video = {
            "type": "video_url",
            "video_url": {"url": "data:video/jpeg;base64," + ",".join(frames)},
        }
        body = {
            "messages": [
                {"role": "user", "content": [video, {"type": "text", "text": question.text}]},
                {"role": "assistant", "content": question.answer_prefix},
            ],
            "continue_final_message": True,
            "temperature": 0,
            "max_tokens": 4,
            **fields,
        }
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(body), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        encoder_ms = float(self.process.stdout.readline())
        if "error" in reply:
            raise RuntimeError(reply["error"]["message"])
        timings = reply["stillframe"]["timings_ms"]
        return reply, (timings["first_token"] - timings["encoder"] + encoder_ms) / 1000


def encode_frames(video: Video) -> list[str]:
    encoded = []
    for frame in video.frames:
        jpeg = io.BytesIO()
        frame.save(jpeg, "JPEG", quality=95, subsampling=0)
        encoded.append(base64.b64encode(jpeg.getvalue()).decode())
    return encoded


class Trial:
    def __init__(self, engine: Engine, number: int, clip: str, video: Video) -> None:
        self.engine, self.number, self.clip, self.video = engine, number, clip, video
        self.frames = encode_frames(video)
        self.results: list[Result] = []

    def run(self, setting: str, shown: Sequence[int] = range(FRAMES), **fields: Any) -> Any:
        """Asks the video's questions, and returns the response's report on the video."""
        frames = [self.frames[i] for i in shown]
        # A control often sees the same frames in two videos. The salt stops a prefix-cache hit
        # from making it look fast.
        fields["cache_salt"] = f"{self.number} {setting}"
        replies = [self.engine.ask(frames, question, fields) for question in self.video.questions]
        for question, (reply, _) in zip(self.video.questions, replies, strict=True):
            answer = reply["choices"][0]["message"]["content"]
            correct = question.answer.lower() in answer.lower()
            self.results.append(
                Result(
                    self.number,
                    self.clip,
                    question.task,
                    question.chance,
                    setting,
                    answer,
                    correct,
                    replies[0][1],
                )
            )
        return replies[0][0]["stillframe"]["media"][0]

    def run_reuse(self) -> Cost:
        media = self.run(REUSE, video_reuse=True)
        return Cost(
            frames=round(FRAMES * media["patches_encoded"] / media["patches"]),
            pruning_rate=1 - media["tokens_kept"] / media["tokens"],
        )

    def run_reuse_at(self, threshold: float) -> None:
        self.run(f"{REUSE} at {threshold:g}", video_reuse=True, video_reuse_threshold=threshold)

    def run_controls(self, cost: Cost) -> None:
        sampled = list(spread(cost.frames))
        timing = {"frames_indices": sampled, "total_num_frames": FRAMES}
        self.run(FEWER, sampled, media_io_kwargs={"video": timing})
        self.run(REPEATED, [sampled[i * cost.frames // FRAMES] for i in range(FRAMES)])
        self.run(RANDOM, video_pruning_method="random", video_pruning_rate=cost.pruning_rate)

    def run_pruners(self, cost: Cost) -> None:
        self.run("reuse, all tokens", video_reuse=True, video_pruning_method="none")
        self.run_reuse_at(HIGH_THRESHOLD)
        self.run("changed", video_pruning_method="changed")
        for method in PRUNERS:
            self.run(method, video_pruning_method=method, video_pruning_rate=cost.pruning_rate)


def spread(count: int) -> Iterator[int]:
    """The middle frame of each of `count` equal parts."""
    return ((2 * i + 1) * FRAMES // (2 * count) for i in range(count))
