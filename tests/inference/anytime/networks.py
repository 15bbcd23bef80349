"""Kinds of network on which samplers go wrong. Each function gives one, and findings."""

import itertools

import numpy as np

import pgm


def _edges(side):
    for i, j in itertools.product(range(side), range(side - 1)):
        yield side * i + j, side * i + j + 1
        yield side * j + i, side * j + i + side


def spin_glass(side, strength, seed, least=-1):
    """A grid with couplings up to `strength`. With `least` 0, they all favour agreement."""
    rng, same = np.random.default_rng(seed), np.array([[1, -1], [-1, 1]])
    fields = rng.uniform(-1, 1, (side**2, 1)) * same[0] / (1 if least else side)
    factors = [pgm.Factor({own: [0, 1]}, np.exp(logs)) for own, logs in enumerate(fields)]
    for a, b in _edges(side):
        logs = strength * rng.uniform(least, 1) * same
        factors.append(pgm.Factor({a: [0, 1], b: [0, 1]}, np.exp(logs)))
    return pgm.MarkovNetwork(factors), {}


def gates(side, seed):
    """A directed grid, in which three rows of four are certain, seen at a tenth of its nodes."""
    rng, cpds = np.random.default_rng(seed), []
    for own in range(side**2):
        parents = [own - side] * (own >= side) + [own - 1] * (own % side > 0)
        chances = rng.random(2 ** len(parents))
        chances = np.where(rng.random(len(chances)) < 0.75, chances.round(), chances)
        rows = np.stack([1 - chances, chances], axis=1)
        cpds.append(pgm.CPD(own, [0, 1], rows if parents else rows[0], parents))
    return _seen(pgm.BayesianNetwork(cpds), rng.permutation(side**2)[: side**2 // 10], seed)


def pedigree(n_people, n_loci, seed):
    """Linkage in an inbred family, the younger half of whom have their genotypes read."""
    rng, alleles, cpds, typed = np.random.default_rng(seed), range(3), [], []
    eye = np.eye(3)
    passed = np.stack(np.broadcast_arrays(eye[:, None], eye[None, :]), axis=2).reshape(-1, 3)
    unordered = np.eye(6)[[0, 1, 2, 1, 3, 4, 2, 4, 5]]
    for person in range(n_people):
        parents = rng.permutation(person)[:2] if person >= n_people // 4 + 1 else [None, None]
        for locus in range(n_loci):
            for side, parent in zip("fm", parents, strict=True):
                name, choice = f"{side}{person}_{locus}", f"s{side}{person}_"
                if parent is None:
                    cpds.append(pgm.CPD(name, alleles, [0.5, 0.3, 0.2]))
                    continue
                linked = ([[0.9, 0.1], [0.1, 0.9]], [f"{choice}{locus - 1}"])
                cpds.append(
                    pgm.CPD(f"{choice}{locus}", [0, 1], *(linked if locus else [[0.5] * 2]))
                )
                sources = [f"f{parent}_{locus}", f"m{parent}_{locus}", f"{choice}{locus}"]
                cpds.append(pgm.CPD(name, alleles, passed, sources))
            if person >= n_people // 2:
                typed.append(f"g{person}_{locus}")
                pair = [f"f{person}_{locus}", f"m{person}_{locus}"]
                cpds.append(pgm.CPD(typed[-1], range(6), unordered, pair))
    return _seen(pgm.BayesianNetwork(cpds), typed, seed)


def _seen(bn, names, seed):
    row = bn.sample(1, random_state=seed).iloc[0]
    return bn, {name: row[name] for name in np.asarray(names).tolist()}
