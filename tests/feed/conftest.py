import json
import subprocess

import pytest


class FeedError(Exception):
    pass


@pytest.fixture
def feed(bin_folder):
    """Runs feed_driver.cpp. The source "-" takes `piped`."""

    def feed(source, piped=None, **options):
        source = "/dev/stdin" if source == "-" else source
        command = [bin_folder / "feed_driver", source, json.dumps(options)]
        done = subprocess.run(command, input=piped, capture_output=True, timeout=120)
        if done.returncode == 1:
            raise FeedError(done.stderr.decode())
        assert (done.returncode, done.stderr) == (0, b"")
        played = json.loads(done.stdout)
        played["times"] = [round(sample["time"], 2) for sample in played["samples"]]
        played["changes"] = [round(s["time"], 2) for s in played["samples"] if s["changed"]]
        played["sums"] = [sample["sum"] for sample in played["samples"]]
        return played

    feed.Error = FeedError
    return feed
