import argparse
import sys
from collections.abc import Iterable
from typing import Any


class FlexibleArgumentParser(argparse.ArgumentParser):
    """Takes --num_frames for --num-frames, and the other way round."""

    def parse_known_args(
        self, args: Iterable[str] | None = None, namespace: Any = None
    ) -> tuple[Any, list[str]]:
        known = {flag.replace("_", "-"): flag for flag in self._option_string_actions}

        def respelled(word: str) -> str:
            flag, equals, value = word.partition("=")
            return known.get(flag.replace("_", "-"), flag) + equals + value

        words = sys.argv[1:] if args is None else args
        return super().parse_known_args([respelled(word) for word in words], namespace)
