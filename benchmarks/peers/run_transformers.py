"""transformers in float32; or in bfloat16, on the device that TORCH_DEVICE names."""

import os
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.initialization import no_init_weights
from transformers.modeling_outputs import BaseModelOutputWithPooling

from benchmarks.peers.worker import FirstToken, Prompt, read_frames, serve, timed

library: Any = transformers
DEVICE = os.environ.get("TORCH_DEVICE", "cpu")
DTYPE = torch.bfloat16 if "TORCH_DEVICE" in os.environ else torch.float32


def with_dummy_weights(config: Any) -> Any:
    """Repeats a block of random numbers, since drawing billions of them takes minutes."""
    with no_init_weights(), torch.device(DEVICE):
        model = library.AutoModelForImageTextToText.from_config(config, dtype=DTYPE)
    model.tie_weights()
    block = 0.02 * torch.randn(1_000_003, device=DEVICE)
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.data.fill_(0 if name.endswith("bias") else 1)
        else:
            for piece in parameter.data.view(-1).split(len(block)):
                piece.copy_(block[: len(piece)])
    return model.eval()


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        torch.set_num_threads(threads)
        self.folder = folder
        if any(folder.glob("*.safetensors")):
            self.model = library.AutoModelForImageTextToText.from_pretrained(folder, dtype=DTYPE)
            # The weights are copied out of the mapped file, whose pages may be evicted.
            for parameter in self.model.parameters():
                parameter.data = parameter.data.clone()
        else:
            self.model = with_dummy_weights(library.AutoConfig.from_pretrained(folder))
        self.model.to(DEVICE)

    @cached_property
    def processor(self) -> Any:
        """Only Qwen needs it, and SmolVLM2's would need another package."""
        return library.AutoProcessor.from_pretrained(self.folder)

    def warm_up(self, prompt: Prompt) -> str:
        self.first_token(prompt)
        return f"{library.__version__}, {str(DTYPE).removeprefix('torch.')}"

    @torch.inference_mode()
    def first_token(self, prompt: Prompt) -> FirstToken:
        frames = torch.from_numpy(read_frames(prompt)).permute(0, 3, 1, 2)
        return timed(lambda: int(self.prefill(frames, prompt).logits.argmax()))

    @torch.inference_mode()
    def tokens_per_second(self, prompt: Prompt, steps: int) -> float:
        output = self.prefill(torch.from_numpy(read_frames(prompt)).permute(0, 3, 1, 2), prompt)
        token = int(output.logits.argmax())
        start = time.perf_counter()
        for _ in range(steps):
            input_ids = torch.tensor([[token]], device=DEVICE)
            output = self.model(input_ids=input_ids, past_key_values=output.past_key_values)
            token = int(output.logits.argmax())
        return steps / (time.perf_counter() - start)

    def prefill(self, frames: torch.Tensor, prompt: Prompt) -> Any:
        input_ids = torch.tensor([prompt["token_ids"]], device=DEVICE)
        families = {
            "smolvlm": self.smolvlm,
            "qwen2_5_vl": self.qwen,
            "qwen3_5": self.qwen,
            "gemma3": self.gemma,
        }
        inputs = families[self.model.config.model_type](frames.to(DEVICE), input_ids)
        return self.model(input_ids=input_ids, **inputs, logits_to_keep=1)

    def smolvlm(self, frames: torch.Tensor, _: torch.Tensor) -> dict[str, Any]:
        """A CPU encodes a frame at a time, which suits its caches better than one batch."""
        pixels = frames.contiguous() / 127.5 - 1
        if DEVICE != "cpu":
            return {"pixel_values": pixels[None]}
        batches = torch.split(pixels, 1)
        embeddings = [self.model.get_image_features(batch[None]).pooler_output for batch in batches]
        encoded = BaseModelOutputWithPooling(pooler_output=torch.cat(embeddings))
        return {"mm_encoder_outputs": {"image": encoded}}

    def gemma(self, frames: torch.Tensor, input_ids: torch.Tensor) -> dict[str, Any]:
        types = (input_ids == self.model.config.image_token_id).int()
        return {"pixel_values": frames.contiguous() / 127.5 - 1, "token_type_ids": types}

    def qwen(self, frames: torch.Tensor, input_ids: torch.Tensor) -> dict[str, Any]:
        video = self.processor.video_processor(
            [frames], do_resize=False, do_sample_frames=False, return_tensors="pt"
        )
        video_type = 2
        types = video_type * (input_ids == self.model.config.video_token_id).int()
        return {**video.to(DEVICE), "mm_token_type_ids": types}


if __name__ == "__main__":
    serve(Engine)
