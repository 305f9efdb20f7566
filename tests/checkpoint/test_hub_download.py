"""Getting a file whole, however the transfer goes."""

import hashlib
import json

import pytest

from tests.checkpoint.mock_hub import Fault
from tests.checkpoint.sample import CONFIG, FILES, MIB, MODEL, WEIGHTS


def ranges(hub):
    return [request.range for request in hub.downloads()]


def start_stalled(driver, hub):
    """A run that has saved the first mebibyte of the weights, and is waiting for more."""
    hub.faults = [Fault(stall_after=MIB)]
    process = driver.start("get", WEIGHTS)
    while json.loads(process.stdout.readline())["done"] < MIB:
        pass
    return process


def interrupt_download(driver, hub):
    with start_stalled(driver, hub) as process:
        process.kill()


@pytest.mark.quick
@pytest.mark.parametrize("file", FILES)
def test_downloads_a_file(driver, file):
    assert driver.get(file).read_bytes() == FILES[file]


def test_reports_progress_from_nothing_to_the_whole(driver):
    *reports, _ = driver.lines("get", WEIGHTS)
    size = len(FILES[WEIGHTS])
    done = [report["done"] for report in reports]
    assert {(report["file"], report["total"]) for report in reports} == {(WEIGHTS, size)}
    assert done == sorted(done)
    assert 0 == done[0] < done[1] < done[-1] == size


def test_contains_downloads_nothing(driver, hub):
    assert driver.answers("contains", WEIGHTS, "contains", "absent.json") == [True, False]
    assert hub.downloads() == []


def test_resumes_as_often_as_the_connection_breaks(driver, hub):
    hub.faults = [Fault(cut_after=1000)] * 5
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert ranges(hub) == [None] + [f"bytes={n}000-" for n in range(1, 6)]


def test_resumes_after_a_stall(driver, hub):
    hub.faults = [Fault(stall_after=0)]
    assert driver.given(HF_HUB_DOWNLOAD_TIMEOUT=1).get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert len(hub.downloads()) == 2


@pytest.mark.quick
def test_resumes_what_a_killed_run_left(driver, hub):
    interrupt_download(driver, hub)
    assert "is not in the cache" in driver.given(HF_HUB_OFFLINE=1).error("get", WEIGHTS)
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert ranges(hub) == [None, f"bytes={MIB}-"]


@pytest.mark.parametrize("size", [MIB, len(FILES[WEIGHTS]), 4 * MIB])
def test_starts_again_if_what_was_left_is_damaged(driver, hub, cached_model, size):
    interrupt_download(driver, hub)
    (partial,) = cached_model.glob("blobs/*.incomplete")
    partial.write_bytes(bytes(size))
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_starts_again_if_the_server_ignores_ranges(driver, hub):
    hub.faults = [Fault(cut_after=MIB), Fault(ignore_range=True)]
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_waits_out_a_busy_server(driver, hub):
    hub.statuses = [429]
    hub.faults = [Fault(status=503)]
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_gives_up_when_no_try_advances(driver, hub, cached_model):
    hub.faults = [Fault(cut_after=1000, ignore_range=True)] * 10
    assert driver.error("get", WEIGHTS).startswith(f"{MODEL}: {WEIGHTS} is not in the cache")
    assert [blob.suffix for blob in cached_model.glob("blobs/*")] == [".incomplete"]


def test_keeps_nothing_of_a_file_that_arrives_damaged(driver, hub, cached_model):
    hub.faults = [Fault(corrupt=True)]
    assert "does not match its checksum" in driver.error("get", WEIGHTS)
    assert list(cached_model.glob("blobs/*")) == []


def test_two_runs_share_one_download(driver, hub):
    first = start_stalled(driver, hub)
    second = driver.start("get", WEIGHTS)
    assert json.loads(second.stdout.readline())["done"] == MIB
    hub.release()
    driver.finish(first)
    driver.finish(second)
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert len(hub.downloads()) == 1


def test_leaves_another_tools_download_alone(driver, cached_model):
    etag = hashlib.sha256(FILES[WEIGHTS]).hexdigest()
    theirs = cached_model / "blobs" / f"{etag}.incomplete"
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(FILES[WEIGHTS][:MIB])
    with theirs.open("ab") as still_open:
        ours = driver.get(WEIGHTS)
        still_open.write(FILES[WEIGHTS][MIB:])
    assert ours.read_bytes() == theirs.read_bytes() == FILES[WEIGHTS]


def test_names_a_cache_that_cannot_be_written(driver, home):
    home.write_text("A file where the folder should be.")
    assert f"cannot save {CONFIG} in {home}" in driver.error("get", CONFIG)
