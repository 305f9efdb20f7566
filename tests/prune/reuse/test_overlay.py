"""The picture of what was reused and pruned."""

import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.models.qwen.asking import ask
from tests.models.qwen.oracle import MERGE
from tests.prune.reuse.asking import UNPRUNED, probe, report
from tests.prune.reuse.rule import tokens_over
from tests.prune.reuse.scenes import SLICES
from tests.support.command import refusal, run

GAP = 4  # Pixels around each picture of the sheet.

one_family = pytest.mark.parametrize("family", ["qwen2_5_vl"])


def sheet_of(reply):
    header, data = reply["stillframe"]["overlay"].split(",")
    assert header == "data:image/png;base64"
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"), dtype=int)


def patch_centres(sheet, stage):
    """(slices, rows, columns, 3), from a sheet of one row."""
    pictures = np.stack(np.split(sheet[GAP:-GAP, GAP:], SLICES, axis=1))[:, :, :-GAP]
    rows, columns = (
        ((np.arange(count) + 0.5) * length / count).astype(int)
        for count, length in zip((stage.rows, stage.columns), pictures.shape[1:3], strict=True)
    )
    return pictures[:, rows][:, :, columns]


def test_reused_patches_are_blue_and_pruned_tokens_dark(server, oracle, stage, clip_of):
    clip = clip_of("moving")
    plain, tinted, darkened = (
        patch_centres(sheet_of(server.chat(probe(clip, return_overlay=True, **fields))), stage)
        for fields in ({"video_reuse": False}, UNPRUNED, {})
    )
    expected = oracle.expect(clip)
    reused = ~expected.encoded.numpy()
    pruned = ~expected.shown.numpy().repeat(MERGE, 1).repeat(MERGE, 2)
    assert np.array_equal((tinted != plain).any(axis=3), reused)
    red, _, blue = (tinted - plain)[reused].mean(axis=0)
    assert red < 0 < blue
    assert np.array_equal(darkened[~pruned], tinted[~pruned])
    assert (darkened.sum(axis=3) < 0.7 * tinted.sum(axis=3))[pruned].all()


def test_without_reuse_only_changed_tokens_stay_bright(server, oracle, stage, clip_of):
    clip = clip_of("moving")
    whole = {"video_reuse": False, "return_overlay": True}
    plain, darkened = (
        patch_centres(sheet_of(server.chat(probe(clip, **whole, **fields))), stage)
        for fields in ({}, {"video_pruning_method": "changed"})
    )
    changed = tokens_over(oracle.expect(clip).changed, MERGE).numpy()
    assert np.array_equal((darkened == plain).all(axis=3)[:, ::MERGE, ::MERGE], changed)


@one_family
def test_the_overlay_comes_whatever_is_cached(server, clip_of):
    body = probe(clip_of("moving"))
    assert "overlay" not in server.chat(body)["stillframe"]
    first, again = (server.chat({**body, "return_overlay": True}) for _ in range(2))
    assert report(again)["patches_encoded"] == 0
    assert np.array_equal(sheet_of(again), sheet_of(first))
    fresh = server.chat(probe(clip_of("moving"), return_overlay=True))
    assert np.array_equal(sheet_of(first), sheet_of(fresh))
    assert "overlay" not in server.chat(body)["stillframe"]


@one_family
def test_the_saved_overlay_is_the_returned_one(model, server, clip_of, tmp_path):
    clip, file = clip_of("moving"), tmp_path / "skipped.png"
    ask(model, [clip], "--threads", 1, "--video-reuse", "--save-overlay", file)
    returned = sheet_of(server.chat(probe(clip, return_overlay=True)))
    assert np.array_equal(Image.open(file).convert("RGB"), returned)


@one_family
def test_overlays_that_cannot_be_saved(model, photo, tmp_path):
    picture = shutil.copy(photo, tmp_path / "photo.png")
    flags = ("Why?", "--model", model, "--threads", 1, "--max-tokens", 1, "--save-overlay")
    assert ".png" in refusal("ask", picture, *flags, tmp_path / "skipped.jpg", status=2)
    assert "an image or a video" in refusal("ask", *flags, tmp_path / "skipped.png", status=2)
    assert "write over" in refusal("ask", picture, *flags, picture, status=2)

    result = run("ask", picture, *flags, tmp_path / "missing" / "skipped.png")
    assert result.returncode != 0
    assert "skipped.png" in result.stderr
    assert list(tmp_path.iterdir()) == [picture]
    assert picture.read_bytes() == photo.read_bytes()
