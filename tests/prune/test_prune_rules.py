"""Compares each pruning method with a plain statement of its rule.

A video is an array of [groups, rows, columns, width], and a rule sees [groups, tokens, width].
"""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

RATES = [0.01, 0.3, 0.5, 0.75, 0.9, 0.999]
SHAPES = [(8, 4, 5, 37), (5, 3, 3, 64), (2, 1, 7, 16), (1, 6, 4, 9), (9, 1, 1, 12)]


@pytest.fixture
def prune(bin_folder):
    def run(method, video, rate):
        request = {
            "method": method,
            "rate": rate,
            "grid": video.shape[:3],
            "values": video.ravel().tolist(),
        }
        output = subprocess.check_output(
            [bin_folder / "prune_driver"], input=json.dumps(request), text=True
        )
        reply = SimpleNamespace(**json.loads(output))
        assert reply.count == len(reply.kept)
        return reply

    return run


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def drifting_video(shape):
    """A scene that drifts at an uneven pace, so that groups earn different quotas."""
    rng = np.random.default_rng(shape)
    groups, _, _, width = shape
    drift = rng.normal(size=(groups, 1, 1, width)) * rng.exponential(size=(groups, 1, 1, 1))
    return (rng.normal(size=shape[1:]) + drift.cumsum(0) + noise(*shape) / 2).astype(np.float32)


def by_group(video):
    return video.astype(np.float64).reshape(len(video), -1, video.shape[-1])


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def cosine_distance(a, b):
    return 1 - (unit(a) * unit(b)).sum(-1)


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def descending(scores):
    return np.argsort(-scores.ravel(), kind="stable").tolist()


def best_of_each_group(scores, quotas):
    size = scores.shape[1]
    return [t * size + i for t, quota in enumerate(quotas) for i in descending(scores[t])[:quota]]


def evs(x, rate):
    groups, size, _ = x.shape
    scores = np.full((groups, size), 255.0)
    scores[1:] = cosine_distance(x[1:], x[:-1])
    return descending(scores)[: max(size, int(groups * size * (1 - rate)))]


def vidcom2(x, rate):
    groups, size, width = x.shape
    x = unit(x[..., np.argsort(x.var((0, 1)))[: width // 2]])

    def likeness(centre):
        return sum(np.exp(-((x - centre) ** 2).sum(-1) / (2 * a)) for a in 2.0 ** np.arange(-3, 2))

    like_video = likeness(x.mean((0, 1)))
    redundancy = like_video + likeness(x.mean(1, keepdims=True))
    p = softmax(-like_video.mean(1) / 0.01)
    quotas = np.rint(size * np.minimum(1, (1 - rate) * (1 + p - 1 / groups))).clip(1, size)
    kept = set(best_of_each_group(-redundancy, quotas.astype(int)))
    count = max(groups, int(groups * size * (1 - rate)))
    while len(kept) > count:
        kept.remove(max(kept, key=redundancy.item))
    while len(kept) < count:
        kept.add(min(set(range(groups * size)) - kept, key=redundancy.item))
    return kept


def vcast(x, rate):
    groups, size, _ = x.shape
    path = unit(x.mean(1))
    steps = np.diff(path, axis=0)
    bends = np.ones(groups)
    bends[1:-1] = cosine_distance(steps[:-1], steps[1:])

    count = max(groups, round((1 - rate) * groups * size))
    shares = (count - groups) * softmax(bends / 0.7)
    quotas = np.minimum(1 + shares.astype(int), size)
    while quotas.sum() < count:
        for group in descending(shares % 1):
            quotas[group] += quotas[group] < size and quotas.sum() < count

    lengths = np.linalg.norm(x, axis=-1)
    lengths -= lengths.min(1, keepdims=True)
    lengths /= np.maximum(lengths.max(1, keepdims=True), 1e-30)
    return best_of_each_group(cosine_distance(x, path[:, None]) + lengths, quotas)


def most_diverse(tokens, count):
    distances = cosine_distance(tokens[:, None], tokens[None])
    np.fill_diagonal(distances, np.inf)
    chosen = [int(distances.min(1).argmax())]
    while len(chosen) < count:
        gaps = distances[chosen].min(0)
        gaps[chosen] = -np.inf
        chosen.append(int(gaps.argmax()))
    return chosen


def diversity(x, rate):
    groups, size, _ = x.shape
    count = max(groups, round((1 - rate) * groups * size))
    quotas = np.diff(np.arange(groups + 1) * count // groups)
    return [t * size + i for t in range(groups) for i in most_diverse(x[t], quotas[t])]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("rule", [evs, vidcom2, vcast, diversity])
def test_a_method_keeps_what_its_rule_keeps(prune, rule, shape, rate):
    video = drifting_video(shape)
    reply = prune(rule.__name__, video, rate)
    assert reply.kept == sorted(rule(by_group(video), rate))
    assert reply.merged == []


@pytest.mark.quick
@pytest.mark.parametrize(
    ("method", "groups", "rate", "count"),
    [
        ("evs", 10, 0.8, 199),
        ("evs", 2, 0.75, 100),
        ("vidcom2", 10, 0.8, 199),
        ("vidcom2", 2, 0.75, 50),
        ("vidcom2", 10, 0.999, 10),
        ("vcast", 10, 0.8, 200),
        ("vcast", 1, 0.875, 12),
        ("diversity", 10, 0.999, 10),
        ("pooling", 10, 0.8, 200),
        ("random", 10, 0.8, 200),
        ("random", 10, 0.9999, 1),
        ("none", 10, 0.8, 1000),
    ],
)
def test_counts_for_groups_of_100(prune, method, groups, rate, count):
    assert prune(method, noise(groups, 10, 10, 4), rate).count == count


def test_evs_ranks_the_whole_video_at_once(prune):
    video = noise(1, 2, 2, 8).repeat(4, axis=0)
    for group, row, column in [(1, 0, 1), (2, 1, 0), (3, 0, 0), (3, 1, 1)]:
        video[group:, row, column] *= -1
    assert prune("evs", video, 0.5).kept == [0, 1, 2, 3, 5, 10, 12, 15]


@pytest.mark.parametrize("width", [1, 3, 50, 256])
def test_evs_gives_ties_to_the_lower_index_whatever_the_values(prune, width):
    scales = np.float32([0, *np.logspace(-40, 37, 23)]).reshape(1, 4, 6, 1)
    video = (noise(1, 4, 6, width) * scales).repeat(5, axis=0)
    video[4, 3, 0] *= -1
    assert prune("evs", video, 0.5).kept == [*range(59), 114]


def test_evs_ranks_a_faint_change_above_none(prune):
    video = noise(1, 2, 2, 64).repeat(2, axis=0)
    video[1, 1, 0, 0] += 1e-4
    assert prune("evs", video, 0.375).kept == [0, 1, 2, 3, 6]


@pytest.mark.parametrize("method", ["vidcom2", "vcast", "diversity"])
@pytest.mark.parametrize("value", [0, 0.3])
def test_a_blank_video_keeps_the_first_tokens_of_each_group(prune, method, value):
    assert prune(method, np.full((2, 2, 2, 6), value), 0.5).kept == [0, 1, 4, 5]


def test_diversity_treats_each_region_of_a_large_image_alone(prune):
    image = noise(1, 32, 32, 8)
    tokens = by_group(image)[0]
    regions = np.arange(1024).reshape(2, 16, 2, 16).swapaxes(1, 2).reshape(4, 256)
    expected = [region[i] for region in regions for i in most_diverse(tokens[region], 64)]
    assert prune("diversity", image, 0.75).kept == sorted(expected)


@pytest.mark.parametrize("side", [1, 2, 3])
def test_pooling_averages_squares_when_the_rate_allows(prune, side):
    video = noise(3, 6, 12, 5)
    reply = prune("pooling", video, 1 - 1 / side**2)
    assert reply.kept == np.arange(216).reshape(3, 6, 12)[:, ::side, ::side].ravel().tolist()
    means = video.reshape(3, 6 // side, side, 12 // side, side, 5).mean((2, 4))
    np.testing.assert_allclose(reply.merged, means.ravel(), atol=1e-6)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("grid", [(1, 7, 9), (3, 5, 4), (2, 1, 13), (1, 17, 2), (4, 1, 1)], ids=str)
def test_pooling_averages_rectangles_that_cover_each_group_once(prune, grid, rate):
    size = int(np.prod(grid))
    # With a channel for each token, a mean shows which tokens went into it.
    reply = prune("pooling", np.eye(size).reshape(*grid, size), rate)
    assert reply.count == max(grid[0], round((1 - rate) * size))

    means = np.reshape(reply.merged, (reply.count, *grid))
    assert (np.count_nonzero(means, axis=0) == 1).all()
    for first, mean in zip(reply.kept, means, strict=True):
        members = np.argwhere(mean)
        groups, rows, columns = np.ptp(members, axis=0) + 1
        assert (groups, rows * columns) == (1, len(members))
        assert first == np.flatnonzero(mean)[0]
        np.testing.assert_allclose(mean[mean > 0], 1 / len(members), rtol=1e-6)
