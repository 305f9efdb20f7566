"""A file counts as absent when the hub says 404, and never because a request failed."""

import subprocess

import pytest

from tests.checkpoint.sample import CONFIG, FILES, MODEL

SETTINGS = "generation_config.json"
OPTIONAL = "chat_template.json"


@pytest.fixture(autouse=True)
def model_with_settings(hub):
    hub.publish(MODEL, FILES | {SETTINGS: b"settings", OPTIONAL: b"template"})


@pytest.mark.parametrize("statuses", [[503], [429, 500], [None, 503]], ids=str)
def test_a_busy_hub_is_asked_again(driver, hub, statuses):
    driver.get(CONFIG)
    hub.statuses = list(statuses)
    assert driver.find(OPTIONAL).read_bytes() == b"template"


def test_a_slow_hub_is_waited_for(driver, hub):
    driver.get(CONFIG)
    hub.silent = True
    process = driver.given(HF_HUB_ETAG_TIMEOUT=1).start("contains", OPTIONAL)
    while process.poll() is None and not hub.requests[-1].path.endswith(OPTIONAL):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.05)
    hub.silent = False
    hub.release()
    assert driver.finish(process) == [{"answer": True}]


def test_a_hub_that_stays_busy_fails_by_the_files_name(driver, hub, cached_model):
    driver.get(CONFIG)
    hub.statuses = [503] * 100
    assert driver.error("find", OPTIONAL) == (
        f"{MODEL}: {OPTIONAL} is not in the cache, and fetching it from {hub.url} failed: HTTP 503"
    )
    assert list(cached_model.glob(".no*")) == []


def test_a_refusal_is_not_an_absence(driver, hub):
    hub.file_statuses[OPTIONAL] = [403]
    assert f"{OPTIONAL} is not in the cache" in driver.error("find", OPTIONAL)


@pytest.mark.parametrize(
    "headers", [{"Retry-After": "3600"}, {"RateLimit": '"resolvers";r=0;t=3600'}], ids=str
)
def test_a_hub_that_asks_for_a_long_pause_is_left_alone(driver, hub, headers):
    hub.statuses, hub.busy_headers = [429], headers
    assert driver.error().endswith("HTTP 429; try again in 3600 s")
    assert len(hub.requests) == 1


def test_a_short_pause_is_kept(driver, hub):
    hub.statuses, hub.busy_headers = [503], {"Retry-After": "2"}
    process = driver.start("contains", CONFIG)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    assert driver.finish(process) == [{"answer": True}]


def test_a_mirrors_404_counts_only_until_it_answers_otherwise(driver, hub, cached_model):
    driver.get(CONFIG)
    hub.file_statuses[SETTINGS] = [404]
    assert driver.find(SETTINGS) is None
    assert not (cached_model / ".no_exist").exists()
    hub.statuses = [503]
    assert driver.find(SETTINGS) is None
    assert driver.find(SETTINGS).read_bytes() == b"settings"


def test_no_network_is_no_reason_to_do_without_the_usual_settings(driver, hub):
    driver.get(CONFIG)
    hub.stop()
    assert f"{SETTINGS} is not in the cache" in driver.error("find", SETTINGS)


def test_a_file_whose_blob_was_deleted_is_not_absent(driver):
    driver.get(OPTIONAL).resolve().unlink()
    assert f"{OPTIONAL} is not in the cache" in driver.given(HF_HUB_OFFLINE=1).error(
        "find", OPTIONAL
    )
    assert driver.find(OPTIONAL).read_bytes() == b"template"
