"""Runs Stillframe and transformers on the same request, for benchmarks and tests alike."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
