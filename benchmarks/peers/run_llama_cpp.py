"""llama.cpp through its C interface, with no server or sampler in the way.

Its own pipeline encodes each image twice, as a tile and as an overview, and decodes text and images
in separate batches. Here a frame is encoded once, and the prompt is one batch.
"""

import ctypes
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np
from llama_cpp import mtmd_cpp as mtmd
from numpy.typing import NDArray

from benchmarks.peers.worker import FirstToken, Prompt, fastest, read_frames, serve, timed

IMAGE_TOKEN = 49190
TRIAL_TOKENS = 512
TRIAL_STEPS = 8
FLASH, PLAIN = llama.LLAMA_FLASH_ATTN_TYPE_ENABLED, llama.LLAMA_FLASH_ATTN_TYPE_DISABLED

# These settings are tried on each machine. Two others proved slower, and are left out: the
# vision encoder or prefill without flash attention, and a Q8_0 KV cache in place of F16.
ENCODER_TYPES = ("q8_0", "f16", "f32")
BATCH_SIZES = (128, 512)
ATTENTIONS = {"plain attention": PLAIN, "flash attention": FLASH}

Embeddings = NDArray[np.float32]


def check(succeeded: object, action: str) -> None:
    if not succeeded:
        raise RuntimeError(f"llama.cpp failed to {action}")


class VisionEncoder:
    def __init__(self, file: Path, model: Any, threads: int) -> None:
        settings = mtmd.mtmd_context_params_default()
        settings.use_gpu = settings.print_timings = False
        settings.n_threads = threads
        settings.flash_attn_type = FLASH
        self.context = mtmd.mtmd_init_from_file(bytes(file), model, settings)
        check(self.context, f"load {file}")
        self.width = llama.llama_model_n_embd(model)

    def __del__(self) -> None:
        mtmd.mtmd_free(self.context)

    def encode(self, frames: NDArray[np.uint8]) -> Embeddings:
        return np.concatenate([self._encode_frame(frame) for frame in frames])

    def _encode_frame(self, frame: NDArray[np.uint8]) -> Embeddings:
        height, width, _ = frame.shape
        bitmap = mtmd.mtmd_bitmap_init(width, height, np.ctypeslib.as_ctypes(frame.ravel()))
        marker = mtmd.mtmd_default_marker()
        text = mtmd.mtmd_input_text(marker, len(marker), False, True)
        chunks = mtmd.mtmd_input_chunks_init()
        bitmaps = (ctypes.c_void_p * 1)(bitmap)
        check(mtmd.mtmd_tokenize(self.context, chunks, text, bitmaps, 1) == 0, "tile a frame")
        count = mtmd.mtmd_input_chunks_size(chunks)
        *_, overview = (
            chunk
            for chunk in (mtmd.mtmd_input_chunks_get(chunks, index) for index in range(count))
            if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_IMAGE
        )
        check(mtmd.mtmd_encode_chunk(self.context, overview) == 0, "encode a frame")
        shape = (mtmd.mtmd_input_chunk_get_n_tokens(overview), self.width)
        output = mtmd.mtmd_get_output_embd(self.context)
        embeddings: Embeddings = np.ctypeslib.as_array(output, shape).copy()
        mtmd.mtmd_input_chunks_free(chunks)
        mtmd.mtmd_bitmap_free(bitmap)
        return embeddings


class Decoder:
    """A context with room for `streams` answers to one prompt."""

    def __init__(
        self, model: Any, threads: int, tokens: int, streams: int, fields: Mapping[str, int]
    ) -> None:
        settings = llama.llama_context_default_params()
        settings.n_ctx = streams * tokens
        settings.n_batch = tokens
        settings.n_seq_max = streams
        settings.n_threads = settings.n_threads_batch = threads
        for name, value in fields.items():
            setattr(settings, name, value)
        self.context = llama.llama_init_from_model(model, settings)
        check(self.context, "make a context")
        self.memory = llama.llama_get_memory(self.context)
        self.batch = llama.llama_batch_ext_init(self.context)
        self.vocab_size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self.streams = streams

    def __del__(self) -> None:
        llama.llama_batch_ext_free(self.batch)
        llama.llama_free(self.context)

    def prefill(self, token_ids: Sequence[int], visual: Embeddings) -> int:
        """Returns the first token."""
        check(token_ids.count(IMAGE_TOKEN) == len(visual), "embed each placeholder")
        llama.llama_memory_clear(self.memory, False)
        embeddings = iter(visual)
        for position, token in enumerate(token_ids):
            self._add(next(embeddings) if token == IMAGE_TOKEN else token, 0, position)
        self.prompt_length = len(token_ids)
        [self.first_token] = self._process([len(token_ids) - 1])
        return self.first_token

    def share_prompt(self) -> None:
        """This runs one step too, because llama.cpp copies the KV cache only when it is used."""
        for stream in range(1, self.streams):
            llama.llama_memory_seq_cp(self.memory, 0, stream, -1, -1)
        self.generate(1)

    def generate(self, steps: int) -> list[list[int]]:
        """Answers the prompt afresh in every stream, and returns the tokens of each step."""
        for stream in range(self.streams):
            check(llama.llama_memory_seq_rm(self.memory, stream, self.prompt_length, -1), "rewind")
        tokens = [[self.first_token] * self.streams]
        for step in range(steps):
            for stream, token in enumerate(tokens[-1]):
                self._add(token, stream, self.prompt_length + step)
            tokens.append(self._process(range(self.streams)))
        return tokens[1:]

    def _add(self, entry: int | Embeddings, stream: int, position: int) -> None:
        if isinstance(entry, int):
            index = llama.llama_batch_ext_add_token(self.batch, stream, entry)
        else:
            embedding = llama.llama_embd(np.ctypeslib.as_ctypes(entry), 1, len(entry))
            index = llama.llama_batch_ext_add_embd(self.batch, stream, embedding)
        check(index >= 0, "add to a batch")
        llama.llama_batch_ext_set_pos(self.batch, index, llama.llama_pos(position))

    def _process(self, outputs: Sequence[int]) -> list[int]:
        for index in outputs:
            llama.llama_batch_ext_set_output_logits(self.batch, index, True)
        status = llama.llama_process(self.context, llama.LLAMA_PROCESS_TYPE_DECODE, self.batch)
        check(status == 0, "decode")
        llama.llama_batch_ext_clear(self.batch)
        logits = (llama.llama_get_logits_ith(self.context, index) for index in outputs)
        return [int(np.ctypeslib.as_array(row, (self.vocab_size,)).argmax()) for row in logits]


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        llama.llama_backend_init()
        self.folder, self.threads = folder, threads
        settings = llama.llama_model_default_params()
        # The system may drop the pages of a mapped file between runs.
        settings.load_mode = llama.LLAMA_LOAD_MODE_NONE
        self.model = llama.llama_model_load_from_file(bytes(folder / "decoder-q8_0.gguf"), settings)
        check(self.model, "load the decoder")
        self.answering: dict[int, Decoder] = {}

    def warm_up(self, prompt: Prompt) -> str:
        """Chooses the fastest vision encoder and batch size."""
        frames = read_frames(prompt)
        encoders = {
            weights.upper(): VisionEncoder(
                self.folder / f"mmproj-{weights}.gguf", self.model, self.threads
            )
            for weights in ENCODER_TYPES
        }
        encoder = fastest({name: partial(e.encode, frames) for name, e in encoders.items()})
        self.encoder = encoders[encoder]

        context = llama.llama_model_n_ctx_train(self.model)
        decoders = {
            f"batches of {size}": Decoder(
                self.model, self.threads, context, 1, {"flash_attn_type": FLASH, "n_ubatch": size}
            )
            for size in BATCH_SIZES
        }
        ids = [IMAGE_TOKEN] * TRIAL_TOKENS
        embeddings = self.random_embeddings(ids)
        decoder = fastest(
            {name: partial(d.prefill, ids, embeddings) for name, d in decoders.items()}
        )
        self.decoder = decoders[decoder]
        return f"{encoder} vision encoder, Q8_0 decoder, flash attention, {decoder}"

    def first_token(self, prompt: Prompt) -> FirstToken:
        frames = read_frames(prompt)
        return timed(lambda: self.decoder.prefill(prompt["token_ids"], self.encoder.encode(frames)))

    def random_embeddings(self, token_ids: Sequence[int]) -> Embeddings:
        """As many as the frames would give. The decoder's speed does not depend on their values."""
        shape = (token_ids.count(IMAGE_TOKEN), llama.llama_model_n_embd(self.model))
        return np.random.default_rng(0).standard_normal(shape, np.float32)

    def prepare_generation(self, prompt: Prompt, streams: int, steps: int) -> str:
        """Prefills the prompt under each setting, and keeps the one that generates fastest."""
        ids = prompt["token_ids"]
        embeddings = self.random_embeddings(ids)
        sharings = (
            {", prompt shared": True, ", prompt copied": False} if streams > 1 else {"": False}
        )
        decoders = {
            attention + sharing: Decoder(
                self.model,
                self.threads,
                len(ids) + max(steps, TRIAL_STEPS),
                streams,
                {"flash_attn_type": attention_type, "kv_unified": is_shared},
            )
            for attention, attention_type in ATTENTIONS.items()
            for sharing, is_shared in sharings.items()
        }
        for decoder in decoders.values():
            decoder.prefill(ids, embeddings)
            decoder.share_prompt()
        best = fastest({name: partial(d.generate, TRIAL_STEPS) for name, d in decoders.items()})
        self.answering[streams] = decoders[best]
        return f"Q8_0 with {best}"

    def tokens_per_second(self, streams: int, steps: int) -> float:
        start = time.perf_counter()
        self.answering[streams].generate(steps)
        return streams * steps / (time.perf_counter() - start)


if __name__ == "__main__":
    serve(Engine)
