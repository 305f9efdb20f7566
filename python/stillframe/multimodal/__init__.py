"""Helpers for media, under the names that vLLM has for them."""
