"""What identifies a model on the hub."""

from tests.checkpoint.sample import CONFIG, FILES, MODEL, WEIGHTS


def fingerprint(driver):
    return driver.answers("get", CONFIG, "fingerprint", "")[-1]


def test_is_that_of_a_folder_with_the_same_files_and_needs_no_weights(driver, hub, tmp_path):
    for file in (CONFIG, WEIGHTS):
        (tmp_path / file).write_bytes(FILES[file])
    expected = fingerprint(driver.on(tmp_path))
    assert fingerprint(driver) == expected
    assert [request.host for request in hub.downloads()] == ["hub"]
    driver.get(WEIGHTS)
    assert fingerprint(driver.given(HF_HUB_OFFLINE=1)) == expected


def test_follows_the_files_and_not_the_commit(driver, hub):
    first = fingerprint(driver)
    hub.publish(MODEL, FILES | {"README.md": b"A new model card."})
    assert fingerprint(driver) == first
    hub.publish(MODEL, FILES | {WEIGHTS: b"new weights"})
    assert fingerprint(driver) != first
