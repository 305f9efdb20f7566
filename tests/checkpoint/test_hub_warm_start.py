"""A model that is already in the cache."""

import time

import pytest

from tests.checkpoint.mock_hub import Fault
from tests.checkpoint.sample import CONFIG, FILES, MODEL, WEIGHTS

LOAD = ("get", CONFIG, "get", WEIGHTS)
OPTIONAL = ("find", "a.json", "find", "b.json", "contains", "c.json")


def test_downloads_nothing_and_asks_only_for_the_commit(driver, hub):
    first = driver.answers(*LOAD, *OPTIONAL)
    hub.requests.clear()
    assert driver.answers(*LOAD, *OPTIONAL) == first
    assert [(r.method, r.path) for r in hub.requests] == [
        ("HEAD", f"/{MODEL}/resolve/main/{CONFIG}")
    ]


def test_a_pinned_commit_needs_no_request(driver, hub):
    pinned = driver.at(hub.publish(MODEL, FILES))
    first = pinned.answers(*LOAD, *OPTIONAL)
    hub.requests.clear()
    assert pinned.answers(*LOAD, *OPTIONAL) == first
    assert hub.requests == []


@pytest.mark.parametrize("value", ["1", "TRUE"])
def test_offline_makes_no_request(driver, hub, value):
    paths = driver.answers(*LOAD)
    hub.requests.clear()
    offline = driver.given(HF_HUB_OFFLINE=value)
    assert offline.answers(*LOAD, *OPTIONAL) == [*paths, None, None, False]
    assert "HF_HUB_OFFLINE forbids a download" in offline.error("get", "empty.txt")
    assert "HF_HUB_OFFLINE forbids a download" in offline.on("owner/other").error()
    assert hub.requests == []


def test_works_when_the_hub_is_down(driver, hub):
    paths = driver.answers(*LOAD)
    hub.stop()
    assert driver.answers(*LOAD, *OPTIONAL) == [*paths, None, None, False]
    assert f"fetching it from {hub.url} failed" in driver.error("get", "empty.txt")
    assert f"fetching it from {hub.url} failed" in driver.on("owner/other").error()


@pytest.mark.parametrize("pinned", [False, True])
def test_waits_once_and_briefly_on_a_silent_mirror(driver, hub, pinned):
    hub.bare_errors = 404
    driver = driver.at(hub.publish(MODEL, FILES) if pinned else "main")
    first = driver.answers(*LOAD, *OPTIONAL)
    hub.requests.clear()
    hub.silent = True
    start = time.monotonic()
    answers = driver.given(HF_HUB_ETAG_TIMEOUT=3600).answers(*LOAD, *OPTIONAL)
    assert time.monotonic() - start < 8
    assert answers == first
    assert len(hub.requests) == 1


def test_follows_a_new_commit_and_reuses_unchanged_files(driver, hub):
    driver.answers(*LOAD)
    hub.publish(MODEL, FILES | {CONFIG: b"second"})
    hub.requests.clear()
    driver.answers(*LOAD, "mark_whole", "")
    assert len(hub.downloads()) == 1
    offline = driver.given(HF_HUB_OFFLINE=1)
    assert offline.get(CONFIG).read_bytes() == b"second"
    assert offline.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_an_update_that_fails_leaves_the_old_commit_in_use(driver, hub):
    paths = driver.answers(*LOAD)
    hub.publish(MODEL, {CONFIG: b"second", WEIGHTS: b"new weights"})
    hub.faults = [Fault(status=403)]
    assert "HTTP 403" in driver.error(*LOAD)
    assert driver.given(HF_HUB_OFFLINE=1).answers(*LOAD) == paths


def test_reading_only_the_settings_leaves_the_old_commit_in_use(driver, hub):
    paths = driver.answers(*LOAD)
    hub.publish(MODEL, FILES | {CONFIG: b"second"})
    assert driver.get(CONFIG).read_bytes() == b"second"
    assert driver.given(HF_HUB_OFFLINE=1).answers(*LOAD) == paths
