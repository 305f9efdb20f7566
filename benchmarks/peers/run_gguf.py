"""llama.cpp on any GGUF file in a folder: it quantizes, answers and generates."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np

from benchmarks.peers.run_llama_cpp import ATTENTIONS, FLASH, Decoder, VisionEncoder, check
from benchmarks.peers.worker import Prompt, read_frames, serve


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        llama.llama_backend_init()
        self.folder, self.threads = folder, threads

    def quantize(self, source: str, target: str, kind: str) -> None:
        settings = llama.llama_model_quantize_default_params()
        settings.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{kind}")
        files = (bytes(self.folder / name) for name in (source, target))
        check(llama.llama_model_quantize(*files, ctypes.byref(settings)) == 0, f"make {target}")

    def answer(self, file: str, mmproj: str, prompt: Prompt, tokens: int) -> list[int]:
        """Greedy, from the very pixels and tokens that Stillframe takes."""
        with self.loaded(file) as model:
            encoder = VisionEncoder(self.folder / mmproj, model, self.threads)
            decoder = Decoder(model, self.threads, 2048, 1, {"flash_attn_type": FLASH})
            first = decoder.prefill(prompt["token_ids"], encoder.encode(read_frames(prompt)))
            answer = [first, *(token for [token] in decoder.generate(tokens - 1))]
            del encoder, decoder
        return answer

    def tokens_per_second(self, file: str, steps: int) -> float:
        """After a short prompt, with whichever attention is faster."""
        rates = []
        with self.loaded(file) as model:
            for attention in ATTENTIONS.values():
                decoder = Decoder(model, self.threads, 256, 1, {"flash_attn_type": attention})
                decoder.prefill(range(16), np.zeros((0, 0), np.float32))
                start = time.perf_counter()
                decoder.generate(steps)
                rates.append(steps / (time.perf_counter() - start))
                del decoder
        return max(rates)

    @contextmanager
    def loaded(self, file: str) -> Iterator[Any]:
        settings = llama.llama_model_default_params()
        settings.load_mode = llama.LLAMA_LOAD_MODE_NONE
        model = llama.llama_model_load_from_file(bytes(self.folder / file), settings)
        check(model, f"load {file}")
        yield model
        llama.llama_model_free(model)


if __name__ == "__main__":
    serve(Engine)
