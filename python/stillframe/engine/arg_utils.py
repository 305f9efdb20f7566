from dataclasses import dataclass
from typing import Any


@dataclass
class EngineArgs:
    """The usual arguments of `LLM`, for `LLM(**asdict(EngineArgs(...)))`. None is the default."""

    model: str | None = None
    revision: str | None = None
    lora: str | None = None
    mmproj: str | None = None
    chat_template: str | None = None
    reasoning_parser: str | None = None
    max_model_len: int | None = None
    generation_config: str | None = None
    override_generation_config: dict[str, Any] | None = None
    max_logprobs: int | None = None
    seed: int | None = None

    device: str | None = None
    platform_plugin: str | None = None
    dtype: str | None = None
    quantization: str | None = None
    load_format: str | None = None
    threads: int | None = None

    max_memory: int | str | None = None
    gpu_memory_utilization: float | None = None
    kv_cache_memory_bytes: int | str | None = None
    media_memory: int | str | None = None
    mm_processor_cache_gb: float | None = None
    max_num_batched_tokens: int | None = None
    max_num_seqs: int | None = None
    long_prefill_token_threshold: int | None = None
    enable_prefix_caching: bool | None = None
    speculative_decoding: bool | None = None

    limit_mm_per_prompt: dict[str, Any] | None = None
    language_model_only: bool | None = None
    mm_processor_kwargs: dict[str, Any] | None = None
    media_io_kwargs: dict[str, Any] | None = None
    fps: float | None = None
    num_frames: int | None = None
    allowed_local_media_path: str | None = None
    allowed_media_domains: list[str] | None = None

    video_reuse: bool | None = None
    video_reuse_threshold: float | None = None
    video_pruning_rate: float | None = None
    video_pruning_method: str | None = None
    image_pruning_rate: float | None = None
    image_pruning_method: str | None = None
    pruner_plugin: str | list[str] | None = None

    # These are vLLM's, and have no effect.
    tensor_parallel_size: int | None = None
    trust_remote_code: bool | None = None
    enforce_eager: bool | None = None
    skip_mm_profiling: bool | None = None
    enable_chunked_prefill: bool | None = None
    disable_cascade_attn: bool | None = None
    disable_log_stats: bool | None = None
    disable_log_requests: bool | None = None
    enable_log_requests: bool | None = None
    guided_decoding_backend: str | None = None


AsyncEngineArgs = EngineArgs
"""vLLM's name for them in `AsyncLLM.from_engine_args`."""
