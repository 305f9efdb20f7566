"""Only so that vLLM's path to `AsyncLLM` works."""
