"""The two files of `stillframe run-batch`, and runs on them."""

import json
import subprocess
from contextlib import contextmanager

from tests.server.calling import FETCH_FROM_MOCK
from tests.support.command import PROGRAM
from tests.support.server import CHAT, PATIENCE, question


def line(custom_id, body=None, **fields):
    body = body or question(f"Tell me of {custom_id}", max_tokens=3)
    request = {"custom_id": custom_id, "method": "POST", "url": CHAT, "body": body}
    return json.dumps(request | fields, ensure_ascii=False)


def outcomes(results):
    return [(result["custom_id"], result["response"]["status_code"]) for result in results]


class Batch:
    def __init__(self, model, folder):
        self.model = model
        self.input = folder / "in.jsonl"
        self.output = folder / "out.jsonl"
        self.old = folder / "out.jsonl.old"
        self.log = ""

    def write(self, *lines):
        self.input.write_text("".join(f"{line}\n" for line in lines))

    def command(self, *flags):
        files = ["-i", self.input, "-o", self.output, "--model", self.model]
        words = [PROGRAM, "run-batch", *files, *FETCH_FROM_MOCK, "--threads", 1, *flags]
        return list(map(str, words))

    def attempt(self, *flags):
        """The exit status. Standard error goes to `log`."""
        ended = subprocess.run(
            self.command(*flags), capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        self.log = ended.stderr
        return ended.returncode

    def run(self, *flags):
        assert self.attempt(*flags) == 0, self.log
        return self.results()

    @contextmanager
    def running(self, *flags):
        """Leaving the context kills it."""
        with subprocess.Popen(self.command(*flags), stderr=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()

    def results(self):
        """Of the lines that are whole so far."""
        text = self.output.read_bytes() if self.output.exists() else b""
        return [json.loads(result) for result in text.split(b"\n")[:-1]]
