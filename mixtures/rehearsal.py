"""Small jobs that between them call every kernel of `mixtures`, for `pgm compile`."""

import numpy as np

import mixtures


def _mixtures() -> None:
    """Clusters, mixtures and densities"""
    rng = np.random.default_rng(0)
    points, counts = rng.normal(size=(60, 3)), rng.integers(3, size=(60, 5))
    mixtures.KMeans(2).fit(points).transform(points)
    mixtures.KMedoids(2).fit(points)
    mixtures.KernelDensity().fit(points)
    for shape in ("full", "diag"):
        mixtures.GaussianMixture(2, covariance_type=shape, n_init=1).fit(points)
    mixtures.NetworkMixture(2).fit(counts)
    mixtures.TopicModel(2).fit(counts)


JOBS = (_mixtures,)
