import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

import pgm


def test_each_learner_has_its_mean_curve_and_a_band_of_one_standard_error():
    sizes, values = [1000, 10, 100], np.random.default_rng(0).random((2, 3, 5))
    levels = {"learner": ["z", "a"], "size": sizes, "repeat": range(5)}
    index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    trials = pd.DataFrame({"network": "one", "f1": values.ravel()}, index).reset_index()
    ax = pgm.plot_recovery(trials, "f1")
    assert (ax.get_xscale(), ax.get_xlabel(), ax.get_ylabel()) == ("log", "size", "f1")
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["z", "a"]
    colours = [line.get_color() for line in ax.lines]
    assert [key.get_color() for key in legend.legend_handles] == colours
    assert len(set(colours)) == 2
    for line, band, own in zip(ax.lines, ax.collections, values[:, np.argsort(sizes)], strict=True):
        means, errors = own.mean(axis=1), stats.sem(own, axis=1)
        assert line.get_xydata() == approx(np.column_stack([sorted(sizes), means]))
        edges = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
        assert edges.min().to_numpy() == approx(means - errors)
        assert edges.max().to_numpy() == approx(means + errors)
