import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats
from sklearn import decomposition, feature_extraction

import mixtures
import pgm
import reduction
from reduction import LSI, PCA


def low_rank(n_rows=200, n_columns=8, rank=3, noise=0.1):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, n_columns))
    return signal + noise * rng.normal(size=signal.shape)


@pytest.mark.parametrize("shape", [(200, 8), (12, 40)])
@pytest.mark.parametrize("solver", ["exact", "truncated"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_pca_matches_scikit_learn(shape, solver, form):
    points = low_rank(*shape).clip(0)
    ours, theirs = PCA(3, svd_solver=solver).fit(form(points)), decomposition.PCA(3).fit(points)
    assert ours.explained_variance_ratio_ == approx(theirs.explained_variance_ratio_)
    assert ours.transform(form(points)) == approx(theirs.transform(points), abs=1e-6)
    errors = ((theirs.inverse_transform(theirs.transform(points)) - points) ** 2).sum(axis=1)
    assert ours.reconstruction_error(form(points)) == approx(errors, abs=1e-6)
    if shape[0] > shape[1]:
        assert ours.score_samples(points) == approx(theirs.score_samples(points))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_offsets_and_unequal_units_lose_nothing(form):
    cross = np.tile([[2, 0], [-2, 0], [0, 1], [0, -1]], (10, 1))
    assert PCA().fit(form(cross + 1e9)).explained_variance_ == approx([80 / 39, 20 / 39])
    turned = cross * [1e6, 1e-3] @ [[0.6, 0.8], [-0.8, 0.6]]
    assert PCA().fit(form(turned)).explained_variance_ == approx([80e12 / 39, 20e-6 / 39], rel=1e-5)


def test_the_number_of_components():
    assert PCA("bic").fit(low_rank()).n_components_ == 3
    assert (
        PCA(0.9).fit(low_rank()).n_components_
        == decomposition.PCA(0.9).fit(low_rank()).n_components_
    )
    scaled = PCA(standardize=True).fit(low_rank() * np.geomspace(1e-9, 1e9, 8))
    assert scaled.explained_variance_ == approx(np.linalg.eigvalsh(np.corrcoef(low_rank().T))[::-1])


def test_gaps():
    points = low_rank()
    gappy = np.where(np.random.default_rng(1).random(points.shape) < 0.2, np.nan, points)
    model = PCA("bic").fit(gappy)
    assert model.n_components_ == 3
    assert (model.trace_["objective"].diff()[1:] > -1e-8).all()
    assert np.median(abs(model.impute(gappy) - points)[np.isnan(gappy)]) < 0.15
    widths = model.explained_variance_ - model.noise_variance_
    covariance = model.components_.T * widths @ model.components_ + model.noise_variance_ * np.eye(
        8
    )
    for row, log in zip(gappy[:20], model.score_samples(gappy), strict=False):
        seen = ~np.isnan(row)
        law = stats.multivariate_normal(model.mean_[seen], covariance[np.ix_(seen, seen)])
        assert log == approx(law.logpdf(row[seen]))
    assert PCA().fit(gappy).transform(gappy).shape == (200, 8)


def test_lsi_matches_scikit_learn():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.05, (1500, 1100)))
    weighted = feature_extraction.text.TfidfTransformer().fit_transform(counts)
    expected = decomposition.TruncatedSVD(3, algorithm="arpack").fit_transform(weighted)
    assert abs(LSI(3, weighting="tfidf").fit_transform(counts)) == approx(abs(expected), abs=1e-6)


def test_clusters_in_two_of_a_hundred_dimensions():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    points = rng.normal(size=(300, 100))
    points[:, :2] += np.array([[0, 0], [7, 0], [3, 6]])[truth]
    labels = mixtures.Agglomerative(3, linkage="average").fit_predict(PCA(2).fit_transform(points))
    assert mixtures.validity.adjusted_rand(truth, labels) > 0.95


TRANSFORMS = [
    (reduction.Standardize(), lambda x: stats.zscore(x, nan_policy="omit"), np.inf),
    (reduction.Log(), np.log, 0),
    (reduction.Sqrt(), np.sqrt, -1),
    (reduction.Reciprocal(), np.reciprocal, 0),
    (reduction.Power(2), np.square, -1),
    (reduction.Logit(), lambda x: np.log(x / (1 - x)), 1),
]


@pytest.mark.parametrize(("transform", "expected", "outside"), TRANSFORMS)
def test_transforms_invert_and_name_the_column(transform, expected, outside):
    rows = pd.DataFrame({"share": [0.2, np.nan, 0.7, 0.4], "name": list("abcd")})
    changed = transform.fit_transform(rows)
    assert changed["share"].to_numpy() == approx(expected(rows["share"].to_numpy()), nan_ok=True)
    pd.testing.assert_frame_equal(transform.inverse_transform(changed), rows)
    with pytest.raises(pgm.PGMError, match="'share' has"):
        transform.transform(rows.assign(share=outside))


def test_pictures():
    rows = pd.DataFrame(low_rank(), columns=list("abcdefg$"))
    model = PCA(3).fit(rows)
    assert model.loadings_.index.equals(rows.columns)
    assert len(reduction.plot_scree(model).patches) == 3
    assert "PC1" in reduction.plot_biplot(model, rows).get_xlabel()
    assert len(reduction.plot_correlations(rows).texts) == 64
    assert reduction.plot_eigenimages(model, (2, 4)).images[0].get_array().shape == (3, 30)
    assert reduction.plot_reconstructions(model, rows, (2, 4)).images[0].get_array().shape == (
        6,
        40,
    )


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_standardizing_in_any_unit(unit):
    found = reduction.Standardize().fit_transform([[unit, np.nan], [3 * unit, np.nan]])
    assert found[:, 0] == approx([-1, 1])
    assert np.isnan(found[:, 1]).all()


def test_a_duration_has_no_unit_to_take_the_log_in():
    with pytest.raises(pgm.PGMError, match="'wait' is not numeric"):
        reduction.Log(["wait"]).fit(pd.DataFrame({"wait": pd.to_timedelta([1, 2], unit="D")}))


def test_gaps_with_more_components_than_the_rank_settle_at_a_maximum():
    points = low_rank(300, 12, rank=1, noise=1.0)
    points[np.random.default_rng(1).random(points.shape) < 0.1] = np.nan
    model = PCA(3, max_iter=40, tol=1e-10).fit(points)
    assert model.n_iter_ < 40
    assert (model.trace_["objective"].diff()[1:] > -1e-8).all()
    loadings = model.components_.T * np.sqrt(model.explained_variance_ - model.noise_variance_)
    covariance = loadings @ loadings.T + model.noise_variance_ * np.eye(12)
    slope = np.zeros((12, 12))  # of the log-likelihood, by the covariance
    for row in points - model.mean_:
        seen = np.ix_(~np.isnan(row), ~np.isnan(row))
        precision = np.linalg.inv(covariance[seen])
        pull = precision @ row[~np.isnan(row)]
        slope[seen] += np.outer(pull, pull) - precision
    assert abs(slope @ loadings).max() < 0.01
    assert abs(np.trace(slope)) < 0.01


@pytest.mark.parametrize("exponent", [3, -1, -3, 1])
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_odd_powers_keep_the_sign_and_leave_the_rows_alone(exponent, form):
    values = np.array([[-2.0, 0.5], [np.nan, 1e100]])
    rows, model = form(values), reduction.Power(exponent)
    changed = model.fit_transform(rows)
    assert np.asarray(changed) == approx(values**exponent, nan_ok=True)
    assert np.asarray(model.inverse_transform(changed)) == approx(values, nan_ok=True)
    assert not np.shares_memory(changed, rows)
    with pytest.raises(pgm.PGMError, match="Column 0 has inf in row 1"):
        model.fit_transform(form([[1.0], [np.inf]]))
    with pytest.raises(pgm.PGMError, match="not fitted"):
        model.transform(rows)


@pytest.mark.parametrize("unit", [1.0, 1e-100, 0.0])
@pytest.mark.parametrize("shape", [(60, 30), (30, 60)])
def test_a_truncated_fit_finds_every_copy_of_a_variance_in_any_unit(unit, shape):
    block = sparse.random(*shape, 0.2, random_state=0)
    matrix = sparse.csr_array(sparse.block_diag([block] * 10))
    expected = np.linalg.eigvalsh(np.cov(matrix.toarray().T))[::-1][:6]
    model = PCA(6, svd_solver="truncated").fit(matrix * unit)
    assert model.explained_variance_ == approx(expected * unit**2, abs=0, rel=1e-6)
    assert model.components_ @ model.components_.T == approx(np.eye(6), abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_leaps_never_lower_the_likelihood_of_a_table_that_is_mostly_gaps(seed):
    points = low_rank(60, 8, rank=2, noise=0.5)
    points[np.random.default_rng(seed).random(points.shape) < 0.6] = np.nan
    assert (PCA(4, max_iter=60).fit(points).trace_["objective"].diff()[1:] > -1e-4).all()
