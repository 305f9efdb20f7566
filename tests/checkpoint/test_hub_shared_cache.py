"""The cache, as `huggingface_hub` reads and writes it."""

import json
from pathlib import Path

import huggingface_hub as hf
import pytest
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils import WeakFileLock

from tests.checkpoint.mock_hub import Fault
from tests.checkpoint.sample import CONFIG, FILES, MODEL, WEIGHTS


@pytest.fixture
def source(hub, home):
    """Arguments that point `huggingface_hub` at the driver's hub and cache."""
    return {"repo_id": MODEL, "endpoint": hub.url, "cache_dir": home / "hub", "token": False}


def layout(folder):
    return {
        path.relative_to(folder): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_writes_the_same_files_and_links(driver, source, cached_model, tmp_path):
    elsewhere = source | {"cache_dir": tmp_path / "python"}
    for file in FILES:
        driver.get(file)
        hf.hf_hub_download(filename=file, **elsewhere)
    driver.find("absent.json")
    with pytest.raises(EntryNotFoundError):
        hf.hf_hub_download(filename="absent.json", **elsewhere)
    assert layout(cached_model) == layout(tmp_path / "python" / cached_model.name)


def test_python_uses_our_download(driver, hub, source):
    paths = {file: driver.get(file) for file in FILES}
    hub.requests.clear()
    for file, path in paths.items():
        assert Path(hf.hf_hub_download(filename=file, local_files_only=True, **source)) == path
    assert Path(hf.snapshot_download(**source)) == paths[CONFIG].parent
    assert hub.downloads() == []
    scan = hf.scan_cache_dir(source["cache_dir"])
    assert scan.warnings == []
    assert [(repo.repo_id, repo.nb_files) for repo in scan.repos] == [(MODEL, len(FILES))]


@pytest.mark.parametrize("offline", [0, 1])
def test_we_use_pythons_download(driver, hub, source, offline):
    snapshot = Path(hf.snapshot_download(**source))
    hub.requests.clear()
    for file in FILES:
        assert driver.given(HF_HUB_OFFLINE=offline).get(file) == snapshot / file
    assert hub.downloads() == []


def test_pythons_listing_tells_an_absent_file_from_one_left_out(driver, source):
    hf.snapshot_download(allow_patterns=[CONFIG], **source)
    offline = driver.given(HF_HUB_OFFLINE=1)
    assert offline.answers("contains", WEIGHTS, "find", "absent.json") == [True, None]
    assert f"{WEIGHTS} is not in the cache" in offline.error("find", WEIGHTS)
    assert driver.find(WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_our_unfinished_download_goes_once_python_has_the_file(driver, hub, source, cached_model):
    hub.faults = [Fault(cut_after=1000), Fault(status=403)]
    driver.error("get", WEIGHTS)
    Path(hf.hf_hub_download(filename=WEIGHTS, **source)).unlink()
    blob = driver.get(WEIGHTS).resolve()
    assert list(cached_model.glob("blobs/*")) == [blob]


def test_waits_for_pythons_lock(driver, hub, source, home):
    path = Path(hf.hf_hub_download(filename=WEIGHTS, **source))
    (lock,) = home.glob("hub/.locks/*/*.lock")
    blob = path.resolve()
    path.unlink()
    partial = blob.rename(blob.with_suffix(".incomplete"))
    with WeakFileLock(lock):
        process = driver.start("get", WEIGHTS)
        # Each look at the lock brings a report; a run that ignored it would be done after one.
        reports = [json.loads(process.stdout.readline()) for _ in range(3)]
        assert all("done" in report for report in reports)
        assert not path.exists()
        partial.rename(blob)
    driver.finish(process)
    assert path.read_bytes() == FILES[WEIGHTS]
    assert len(hub.downloads()) == 1
