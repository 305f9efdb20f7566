from typing import Never

from tqdm.auto import tqdm


class LoadingBars:
    """A bar for each file that is downloaded, and one for loading the weights."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._bar: tqdm[Never] | None = None
        self._subject = ""

    def update(self, subject: str, done: int, total: int) -> None:
        if self._bar is None or subject != self._subject:
            self.close()
            self._subject = subject
            hidden = None if self._is_shown else True  # None hides it only off a terminal.
            self._bar = tqdm(desc=subject, total=total, unit="B", unit_scale=True, disable=hidden)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
