"""Small jobs that between them call every kernel of `reduction`, for `pgm compile`."""

import numpy as np

import reduction


def _reductions() -> None:
    """Reducing dimensions"""
    points = np.random.default_rng(0).normal(size=(60, 3))
    reduction.PCA(2).fit(points)
    reduction.Isomap().fit(points)
    reduction.MDS(n_init=1).fit(points).transform(points[:5] + 1)


JOBS = (_reductions,)
