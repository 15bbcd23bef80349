"""The compiled loops behind the metrics and the neighbour search."""

import numpy as np

from pgm.core.jit.kernels import helper, kernel
from pgm.core.types import Array

# Targets are taken a tile at a time and transposed, so that the inner loops vectorise without
# reordering any sum: equal pairs of rows then give equal distances, bit for bit.
_TILE = 256


@helper
def _transpose_tile(targets: Array, start: int, width: int, tile: Array) -> None:
    for target in range(width):
        for column in range(targets.shape[1]):
            tile[column, target] = targets[start + target, column]


@kernel
def minkowski(points: Array, targets: Array, squares: bool) -> Array:
    """Euclidean distances if `squares`, and Manhattan otherwise, from the differences."""
    result = np.empty((len(points), len(targets)))
    tile = np.empty((points.shape[1], _TILE))
    sums = np.empty(_TILE)
    for start in range(0, len(targets), _TILE):
        width = min(_TILE, len(targets) - start)
        _transpose_tile(targets, start, width, tile)
        for point in range(len(points)):
            for target in range(width):
                sums[target] = 0.0
            for column in range(points.shape[1]):
                value = points[point, column]
                if squares:
                    for target in range(width):
                        sums[target] += (value - tile[column, target]) ** 2
                else:
                    for target in range(width):
                        sums[target] += abs(value - tile[column, target])
            row = result[point, start:]
            for target in range(width):
                row[target] = np.sqrt(sums[target]) if squares else sums[target]
    return result


@kernel
def gower(points: Array, targets: Array, nominal: Array, weights: Array, usual: Array) -> Array:
    """The weighted mean difference over the columns that count; 1 if there is none.

    A gap against a value counts as the column's `usual` difference, unless that is NaN.
    """
    result = np.empty((len(points), len(targets)))
    tile = np.empty((points.shape[1], _TILE))
    sums, shared = np.empty(_TILE), np.empty(_TILE)
    for start in range(0, len(targets), _TILE):
        width = min(_TILE, len(targets) - start)
        _transpose_tile(targets, start, width, tile)
        for point in range(len(points)):
            for target in range(width):
                sums[target] = shared[target] = 0.0
            for column in range(points.shape[1]):
                value, weight = points[point, column], weights[column]
                cap, cells = 1.0 if nominal[column] else np.inf, tile[column]
                # What a gap adds, against a value and against a gap. The loops must not branch.
                lone = weight if usual[column] == usual[column] else 0.0
                apart = lone * min(usual[column], cap) if lone else 0.0
                if value == value:
                    for target in range(width):
                        difference = abs(value - cells[target])
                        known = difference == difference
                        difference = difference if difference < cap else cap
                        sums[target] += weight * difference if known else apart
                        shared[target] += weight if known else lone
                else:
                    for target in range(width):
                        known = cells[target] == cells[target]
                        sums[target] += apart if known else 0.0
                        shared[target] += lone if known else 0.0
            row = result[point, start:]
            for target in range(width):
                row[target] = sums[target] / shared[target] if shared[target] > 0 else 1.0
    return result


@kernel
def levenshtein(letters: Array, starts: Array, other_letters: Array, other_starts: Array) -> Array:
    """Edit distances between two lists of strings, each packed end to end."""
    result = np.empty((len(starts) - 1, len(other_starts) - 1))
    for word in range(len(starts) - 1):
        first, length = starts[word], starts[word + 1] - starts[word]
        edits = np.empty(length + 1, np.int64)
        for other in range(len(other_starts) - 1):
            for prefix in range(length + 1):
                edits[prefix] = prefix
            for position in range(other_starts[other], other_starts[other + 1]):
                letter, diagonal = other_letters[position], edits[0]
                edits[0] += 1
                for prefix in range(length):
                    replaced = diagonal + (letters[first + prefix] != letter)
                    diagonal = edits[prefix + 1]
                    edits[prefix + 1] = min(replaced, diagonal + 1, edits[prefix] + 1)
            result[word, other] = edits[length]
    return result


@kernel
def smallest(distances: Array, count: int) -> tuple[Array, Array]:
    """Each row's `count` smallest values in order, and their positions. The earlier wins a tie."""
    values = np.empty((len(distances), count))
    positions = np.empty((len(distances), count), np.int64)
    for row in range(len(distances)):
        worst = np.inf
        for position in range(distances.shape[1]):
            value = distances[row, position]
            if value < worst or position < count:
                slot = min(position, count - 1)
                while slot > 0 and values[row, slot - 1] > value:
                    values[row, slot] = values[row, slot - 1]
                    positions[row, slot] = positions[row, slot - 1]
                    slot -= 1
                values[row, slot], positions[row, slot] = value, position
                worst = values[row, min(position, count - 1)]
    return values, positions
