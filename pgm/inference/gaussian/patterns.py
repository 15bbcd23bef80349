"""Rows that share a pattern: the same gaps and the same states, as far as the targets can tell.

In such rows a mean is one linear function of the known values. A few made-up rows reveal that
function, and a matrix product then answers all the others.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgm.core.jit.kernels import kernel
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import starts_of
from pgm.inference.discrete.layouts import UNSEEN
from pgm.inference.gaussian.model import LinearModel

_LEAST_ROWS = 48
_ROWS_PER_PROBE = 2
_MOST_PATTERNS = 2**15 - 1
_LONGEST_STEP = 1e100  # A probe that overflowed would spoil every row.
_MIXTURE = -1  # the label of a row in which a discrete gap bears on the targets


class Pattern(NamedTuple):
    """Some rows, and the made-up ones that stand for them."""

    rows: Array | slice
    example: int
    inputs: Array  # the places in `values` of what is known, and bears on the targets
    steps: Array  # The first probe has 0 for each input, and each other has one input's step.

    def probes(self, values: Array) -> Array:
        """The made-up rows' values."""
        probes = values[:, [self.example] * (1 + len(self.inputs))]
        probes[self.inputs] = (
            np.eye(len(self.inputs), len(self.inputs) + 1, 1) * self.steps[:, None]
        )
        return probes

    def means(self, values: Array, of_probes: Array) -> Array:
        """By target and row, from the probes' means by target."""
        slopes = (of_probes[:, 1:] - of_probes[:, :1]) / self.steps
        inputs = self.inputs if isinstance(self.rows, slice) else self.inputs[:, None]
        return np.asarray(slopes @ values[inputs, self.rows] + of_probes[:, :1])


def common_patterns(
    model: LinearModel, codes: Array, values: Array, targets: Sequence[int]
) -> list[Pattern]:
    """Those with enough rows to repay their probes. A point mass could rule a probe out."""
    n_rows, linear = values.shape[1], model.linear
    if n_rows < _LEAST_ROWS or model.has_atoms:
        return []
    owners = np.repeat(np.arange(linear.end), np.diff(linear.family_start))
    user_start = starts_of(np.bincount(linear.family, minlength=linear.end))
    users = owners[np.argsort(linear.family, kind="stable")]
    graph = linear.family_start, linear.family, user_start, users
    arrays = np.ascontiguousarray(codes), np.ascontiguousarray(values), np.array(targets, np.int64)

    def label(start: int, stop: int) -> tuple[Array, Array]:
        labels, marks = np.empty(stop - start, np.int64), np.full((3, linear.end), -1, np.int64)
        _label_rows(*graph, *arrays, start, labels, marks)
        return labels, marks[0, linear.first :] == start

    kinds, labels = pd.factorize(label(0, n_rows)[0])
    sizes = np.where(labels == _MIXTURE, 0, np.bincount(kinds))
    common = np.flatnonzero(sizes >= _LEAST_ROWS)[:_MOST_PATTERNS]
    groups: list[Array | slice] = [slice(None)] * len(common)
    if len(common) and len(labels) > 1:
        ranks = np.full(len(labels), len(common), np.int16)  # which numpy sorts in linear time
        ranks[common] = np.arange(len(common))
        groups = [*np.split(np.argsort(ranks[kinds], kind="stable"), np.cumsum(sizes[common]))]
    patterns, reach = [], np.full(len(values), np.nan)
    for rows, size in zip(groups, sizes[common], strict=False):
        example = 0 if isinstance(rows, slice) else int(rows[0])
        inputs = np.flatnonzero(label(example, example + 1)[1] & ~np.isnan(values[:, example]))
        if size >= _ROWS_PER_PROBE * len(inputs):
            for own in inputs[np.isnan(reach[inputs])]:  # A step this long loses no digits.
                reach[own] = max(np.fmax.reduce(values[own]), -np.fmin.reduce(values[own])) or 1
            if (reach[inputs] < _LONGEST_STEP).all():
                patterns.append(Pattern(rows, example, inputs, reach[inputs]))
    return patterns


@kernel
def _label_rows(
    family_start: Array,
    family: Array,
    user_start: Array,
    users: Array,
    codes: Array,
    values: Array,
    targets: Array,
    start: int,
    labels: Array,
    marks: Array,
) -> None:
    """Walk from each row's missing targets through its gaps, and hash what is met on the way."""
    first, met, opened, waiting = len(codes), marks[0], marks[1], marks[2]
    for row in range(start, start + len(labels)):
        label = n_waiting = 0
        for target in targets:
            if math.isnan(values[target - first, row]):
                met[target], waiting[n_waiting], n_waiting = row, target, n_waiting + 1
                label = (label - target - 2) * 6364136223846793005  # unlike any code below
                label ^= label >> 29
        while n_waiting and label != _MIXTURE:
            n_waiting -= 1
            gap = waiting[n_waiting]
            for use in range(user_start[gap], user_start[gap + 1]):
                child = users[use]
                for place in range(family_start[child], family_start[child + 1]):
                    member = family[place]
                    if opened[child] == row or label == _MIXTURE:
                        break
                    if met[member] == row:
                        continue
                    met[member], code = row, 0
                    if member < first:
                        code = codes[member, row]
                    elif math.isnan(values[member - first, row]):
                        waiting[n_waiting], n_waiting, code = member, n_waiting + 1, 1
                    label = (label + code + 1) * 6364136223846793005
                    label = _MIXTURE if code == UNSEEN else label ^ label >> 29
                opened[child] = row
        labels[row - start] = label
