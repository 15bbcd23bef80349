import numpy as np
from pytest import approx

from pgm.core.acceleration import Accelerated


def step_from(start, objective):
    """Each plain step goes a tenth of the way to zero."""
    steps = Accelerated(lambda x: (x, objective(x)), lambda x: 0.9 * x, np.array, np.array, 100.0)
    return steps.maximise(steps.expect(np.array([start]))[0]).item()


def test_a_leap_reaches_the_end_of_a_geometric_path():
    assert step_from(1.0, lambda x: -(x @ x)) == approx(0)


def test_a_leap_that_loses_is_not_taken():
    assert step_from(1.0, lambda x: -abs(x.item() - 0.8)) == approx(0.81)
