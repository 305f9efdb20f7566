"""vLLM's CPU backend in float32. It takes no video for SmolVLM2, so each frame is an image."""

import os
from pathlib import Path

import vllm
from PIL import Image

from benchmarks.peers.worker import FirstToken, Prompt, read_frames, serve, timed

MOST_FRAMES = 64
TILE_SIDE = 512
IMAGE_TOKEN = 49190
AROUND_AN_IMAGE = {49152, 49189}


def with_placeholders(token_ids: list[int]) -> list[int]:
    """Leaves one token for each image, which vLLM expands again."""
    return [
        token
        for before, token in zip([None, *token_ids], token_ids, strict=False)
        if token not in AROUND_AN_IMAGE and not before == token == IMAGE_TOKEN
    ]


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        # By default it keeps a core for its front end.
        cores = sorted(os.sched_getaffinity(0))[:threads]
        os.environ["VLLM_CPU_OMP_THREADS_BIND"] = ",".join(map(str, cores))
        self.model = vllm.LLM(
            str(folder),
            dtype="float32",
            enforce_eager=True,
            kv_cache_memory_bytes=2**29,
            max_num_seqs=1,
            limit_mm_per_prompt={"image": MOST_FRAMES},
            mm_processor_kwargs={"do_image_splitting": False, "size": {"longest_edge": TILE_SIDE}},
            skip_mm_profiling=True,
            # Each run is to be cold.
            enable_prefix_caching=False,
            mm_processor_cache_gb=0,
        )

    def warm_up(self, prompt: Prompt) -> str:
        self.first_token(prompt)
        return f"{vllm.__version__}, float32, eager"

    def first_token(self, prompt: Prompt) -> FirstToken:
        request = {
            "prompt_token_ids": with_placeholders(prompt["token_ids"]),
            "multi_modal_data": {"image": list(map(Image.fromarray, read_frames(prompt)))},
        }

        def run() -> int:
            greedy = vllm.SamplingParams(temperature=0, max_tokens=1)
            [reply] = self.model.generate(request, greedy, use_tqdm=False)
            if reply.prompt_token_ids != prompt["token_ids"]:
                raise RuntimeError("vLLM made another prompt of it")
            return int(reply.outputs[0].token_ids[0])

        return timed(run)


if __name__ == "__main__":
    serve(Engine)
