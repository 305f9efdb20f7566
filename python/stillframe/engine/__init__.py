"""Only so that vLLM's path to `EngineArgs` works."""
