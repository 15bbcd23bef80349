import numpy as np
from numba import njit
from pytest import approx

from pgm.core.jit.lanes import N_LANES, exp, filled, lane, load, log
from pgm.core.jit.pointers import floats_from


@njit
def apply(address, results):
    for row in range(results.shape[1]):
        x = load(floats_from(address, 0), row)
        for place in range(N_LANES):
            results[0, row, place] = lane(log(x), place)
            results[1, row, place] = lane(exp(log(x)), place)
            results[2, row, place] = lane(exp(0.0 - x), place)
            results[3, row, place] = lane((x * 3 - filled(1.0)) / (2.0 + x), place)


def test_lanes_agree_with_numpy():
    x = np.concatenate([np.logspace(-300, 300, 400), np.linspace(0.5, 40, 400)])
    results = np.empty((4, len(x) // N_LANES, N_LANES))
    apply(x.ctypes.data, results)
    logs, same, decays, ratios = results.reshape(4, -1)
    assert logs == approx(np.log(x), rel=1e-15, abs=1e-16)
    assert same == approx(x, rel=1e-10, abs=0)
    assert decays == approx(np.exp(-x), rel=1e-10, abs=1e-300)
    assert (ratios == (x * 3 - 1) / (2 + x)).all()
