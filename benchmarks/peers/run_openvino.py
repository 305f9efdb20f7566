"""OpenVINO through optimum-intel, which is how it runs SmolVLM2."""

from functools import partial
from pathlib import Path
from typing import Any

import openvino
import torch
from optimum.intel import OVModelForVisualCausalLM

from benchmarks.peers.worker import FirstToken, Prompt, fastest, read_frames, serve, timed

# The exports that are tried on each machine.
EXPORTS = {"fp32": "float weights", "int8": "int8 weights"}


def first_token(model: Any, prompt: Prompt) -> FirstToken:
    frames = torch.from_numpy(read_frames(prompt)).permute(0, 3, 1, 2)
    input_ids = torch.tensor([prompt["token_ids"]])

    def run() -> int:
        answer = model.generate(
            input_ids=input_ids,
            attention_mask=torch.ones_like(input_ids),
            pixel_values=frames.contiguous()[None] / 127.5 - 1,
            max_new_tokens=1,
            do_sample=False,
        )
        return int(answer[0, -1])

    return timed(run)


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        self.folder, self.threads = folder, threads
        torch.set_num_threads(1)  # Its idle threads would spin against OpenVINO's.

    def load(self, export: str) -> Any:
        settings = {"INFERENCE_NUM_THREADS": self.threads, "PERFORMANCE_HINT": "LATENCY"}
        return OVModelForVisualCausalLM.from_pretrained(
            str(self.folder / export), ov_config=settings
        )

    def warm_up(self, prompt: Prompt) -> str:
        models = {name: self.load(export) for export, name in EXPORTS.items()}
        best = fastest({name: partial(first_token, m, prompt) for name, m in models.items()})
        self.model = models[best]
        return f"{openvino.__version__.split('-')[0]}, {best}"

    def first_token(self, prompt: Prompt) -> FirstToken:
        return first_token(self.model, prompt)


if __name__ == "__main__":
    serve(Engine)
