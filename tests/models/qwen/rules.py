"""Plain implementations of token pruning and of M-RoPE positions, for the oracle.

A grid is (groups, rows, columns), counted in tokens. Features have one row per token, in the
grid's order.
"""

import itertools

import torch


def evs_scores(features, grid):
    """How much each token differs from the one at its place in the group before."""
    groups = features.double().reshape(grid[0], -1, features.shape[1])
    changes = 1 - torch.cosine_similarity(groups[1:], groups[:-1], dim=2)
    return [float("inf")] * groups.shape[1] + changes.flatten().tolist()


def evs_kept(features, grid, rate):
    """The indices of the tokens that Efficient Video Sampling keeps, in order."""
    groups, rows, columns = grid
    count = max(rows * columns, int(groups * rows * columns * (1 - rate)))
    scores = evs_scores(features, grid)
    ranking = sorted(range(len(scores)), key=lambda index: (-scores[index], index))
    return sorted(ranking[:count])


def pool_2x2(features, grid):
    """The index of each cell's first token, and each cell's mean, for an image with even sides."""
    _, rows, columns = grid
    firsts = [y * columns + x for y in range(0, rows, 2) for x in range(0, columns, 2)]
    cells = features.reshape(rows // 2, 2, columns // 2, 2, -1)
    return firsts, cells.mean(dim=(1, 3)).flatten(0, 1)


def mrope_positions(is_visual, blocks):
    """The (time, row, column) of each token of an unpruned prompt, as a (3, tokens) tensor.

    Each run of visual tokens takes the next of `blocks`: (each group's time, rows, columns).
    Whatever follows starts one past the largest position so far, on any axis.
    """
    blocks = iter(blocks)
    positions = []
    for visual, run in itertools.groupby(is_visual):
        start = max(map(max, positions), default=-1) + 1
        if visual:
            times, rows, columns = next(blocks)
            offsets = itertools.product(times, range(rows), range(columns))
        else:
            offsets = ((index, index, index) for index, _ in enumerate(run))
        positions += [(start + t, start + y, start + x) for t, y, x in offsets]
    assert len(positions) == len(is_visual)
    return torch.tensor(positions).T
