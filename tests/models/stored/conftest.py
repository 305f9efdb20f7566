import pytest

from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    return [
        save_photo(folder / "photo.png", (150, 100)),
        save_clip(folder / "clip.mp4", drifting(30, seed=2)),
    ]
