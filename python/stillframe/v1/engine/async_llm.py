from stillframe.async_llm import AsyncLLM

__all__ = ["AsyncLLM"]
