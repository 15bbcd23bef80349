"""Summing out each row's discrete gaps, on logs, in an order chosen for that row.

In every table here, the first variable of the scope is the fastest.
"""

import math

import numpy as np

from pgm.core.jit.kernels import bare_helper, helper, kernel
from pgm.core.types import Array
from pgm.inference.gaussian.pieces import Pieces

_CELLS_PER_CALL = 2**24


@kernel
def sum_out(
    sizes: Array,
    pieces: Pieces,
    logs: Array,
    start: int,
    most_cells: float,
    totals: Array,
    chances: Array,
    drawn: Array,
) -> tuple[int, float]:
    """Add to `totals` the log-likelihood of the pieces of some rows, from `start` on.

    Unless it is empty, `chances` gets each case's posterior probability, and `drawn`, which holds
    uniform numbers by row and node, gets a joint draw in the places of the discrete gaps.
    Returns the next row, and the cells that it needs if they are more than `most_cells`.
    """
    spent = 0.0
    for index in range(start, len(totals)):
        if spent > _CELLS_PER_CALL:
            return index, 0.0
        first, end = pieces.piece_starts[index], pieces.piece_starts[index + 1]
        scopes = [
            pieces.scopes[pieces.scope_starts[piece] : pieces.scope_starts[piece + 1]]
            for piece in range(first, end)
        ]
        tables = [
            logs[pieces.case_starts[piece] : pieces.case_starts[piece + 1]]
            for piece in range(first, end)
        ]
        cliques, cells = _plan(sizes, scopes)
        if cells > most_cells:
            return index, cells
        spent += cells
        conditionals, taken_by = _collect(sizes, cliques, scopes, tables)
        for factor in range(len(tables)):
            if len(scopes[factor]) == 0:
                totals[index] += tables[factor][0]
        if len(drawn):
            _draw(sizes, cliques, conditionals, drawn[index])
        if len(chances) and totals[index] > -np.inf:
            _distribute(sizes, cliques, conditionals, taken_by, scopes, tables)
            for piece in range(first, end):
                for cell, chance in enumerate(tables[piece - first]):
                    chances[pieces.case_starts[piece] + cell] = chance
    return len(totals), 0.0


@helper
def _plan(sizes: Array, scopes: list[Array]) -> tuple[list[Array], float]:
    """The cliques, smallest first, each led by the variable it sums out; and all their cells."""
    places, nodes, n_gaps = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64), 0
    for scope in scopes:
        for node in scope:
            if n_gaps == 0 or nodes[places[node]] != node:
                places[node], nodes[n_gaps] = n_gaps, node
                n_gaps += 1
    linked, costs = np.zeros((n_gaps, n_gaps), np.int64), np.zeros(n_gaps)
    for scope in scopes:
        _link(sizes, scope, places, linked, costs)
    cliques, cells = [], 0.0
    for _ in range(n_gaps):
        best = 0
        for place in range(n_gaps):
            if costs[place] < costs[best]:
                best = place
        cells += math.exp(costs[best])
        clique, width = np.zeros(n_gaps, np.int64), 1
        clique[0], costs[best] = nodes[best], np.inf
        for place in range(n_gaps):
            if linked[best, place] and costs[place] < np.inf:
                clique[width] = nodes[place]
                width += 1
                costs[place] -= math.log(sizes[nodes[best]])
        _link(sizes, clique[1:width], places, linked, costs)
        cliques.append(clique[:width])
    return cliques, cells


@bare_helper
def _link(sizes: Array, scope: Array, places: Array, linked: Array, costs: Array) -> None:
    """Join the variables of a scope. A variable's cost is the log of its clique's size."""
    for one in scope:
        for other in scope:
            if not linked[places[one], places[other]]:
                linked[places[one], places[other]] = 1
                costs[places[one]] += math.log(sizes[other])


@helper
def _collect(
    sizes: Array, cliques: list[Array], scopes: list[Array], tables: list[Array]
) -> tuple[list[Array], Array]:
    """Append each clique's message to the factors.

    Returns each leading variable's distribution given the rest, and the step, from 1, that took
    each factor.
    """
    conditionals, taken_by = [], np.zeros(len(tables) + len(cliques), np.int64)
    for step, clique in enumerate(cliques):
        joint, size = np.zeros(_n_cells(sizes, clique)), sizes[clique[0]]
        for factor in range(len(tables)):
            for node in scopes[factor]:
                if node == clique[0] and not taken_by[factor]:
                    taken_by[factor], table = step + 1, tables[factor]
                    for cell, source in enumerate(_projection(sizes, clique, scopes[factor])):
                        joint[cell] += table[source]
        message = np.zeros(len(joint) // size)
        for rest in range(len(message)):
            peak, total = -np.inf, 0.0
            for cell in range(rest * size, (rest + 1) * size):
                peak = max(peak, joint[cell])
            for cell in range(rest * size, (rest + 1) * size):
                joint[cell] = math.exp(joint[cell] - peak) if peak > -np.inf else 1.0
                total += joint[cell]
            for cell in range(rest * size, (rest + 1) * size):
                joint[cell] /= total
            message[rest] = peak + math.log(total)
        conditionals.append(joint)
        scopes.append(clique[1:])
        tables.append(message)
    return conditionals, taken_by


@helper
def _distribute(
    sizes: Array,
    cliques: list[Array],
    conditionals: list[Array],
    taken_by: Array,
    scopes: list[Array],
    tables: list[Array],
) -> None:
    """Replace each factor by the posterior of its scope."""
    for factor in range(len(tables) - 1, -1, -1):
        posterior, step = np.zeros(len(tables[factor])), taken_by[factor] - 1
        if step < 0:
            posterior[0] = 1.0
        else:
            clique, conditional = cliques[step], conditionals[step]
            rest = tables[len(tables) - len(cliques) + step]
            for cell, target in enumerate(_projection(sizes, clique, scopes[factor])):
                posterior[target] += conditional[cell] * rest[cell // sizes[clique[0]]]
        tables[factor] = posterior


@helper
def _draw(sizes: Array, cliques: list[Array], conditionals: list[Array], drawn: Array) -> None:
    for step in range(len(cliques) - 1, -1, -1):
        clique, rest = cliques[step], 0
        for position in range(len(clique) - 1, 0, -1):
            rest = rest * sizes[clique[position]] + int(drawn[clique[position]])
        node = clique[0]
        left = drawn[node]
        for state in range(sizes[node]):
            chance = conditionals[step][rest * sizes[node] + state]
            if left >= 0 and chance > 0:
                left, drawn[node] = left - chance, state + 0.0


@bare_helper
def _n_cells(sizes: Array, scope: Array) -> int:
    cells = 1
    for node in scope:
        cells *= sizes[node]
    return cells


@helper
def _projection(sizes: Array, clique: Array, scope: Array) -> Array:
    """For each cell of a clique's table, the matching cell of a table over part of it."""
    cells, filled = np.zeros(_n_cells(sizes, clique), np.int64), 1
    for node in clique:
        stride, passed = 0, 1
        for other in scope:
            if other == node:
                stride = passed
            passed *= sizes[other]
        for cell in range(filled, filled * sizes[node]):
            cells[cell] = cells[cell - filled] + stride
        filled *= sizes[node]
    return cells
