"""Columns are matched by name, whatever kind of table holds them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.base import clone

import mixtures
import pgm
import reduction
from mixtures import anomaly
from pgm import distances, predict
from tests.conventions import raw_rows

ROWS, TARGETS = raw_rows(60)
NUMBERS = ROWS[["age", "height"]].fillna(40.0).reset_index(drop=True)
TARGET = TARGETS["two"].to_numpy()
FORMS = {
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "records": lambda frame: frame.to_records(index=False),
    "dict": lambda frame: frame.to_dict("list"),
}


def backwards(frame):
    return frame.iloc[:, ::-1]


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


@pytest.mark.parametrize(
    ("model", "method"),
    [
        *((make(), "predict_proba") for make in predict.MODELS.values()),
        (predict.Tuned(predict.KNeighbors(), {"n_neighbors": [3]}), "predict_proba"),
        (mixtures.GaussianMixture(2), "score_samples"),
        (mixtures.Mixture(2), "score_samples"),
        (mixtures.NetworkMixture(), "score_samples"),
        (mixtures.TopicModel(2, max_iter=3), "transform"),
        (mixtures.KMeans(3), "transform"),
        (mixtures.KMedoids(3), "predict"),
        (mixtures.KModes(2), "predict"),
        (mixtures.KernelDensity(), "score_samples"),
        (mixtures.Histogram(), "score_samples"),
        (anomaly.NeighborDistance(), "anomaly_scores"),
        (anomaly.Likelihood(), "anomaly_scores"),
        (anomaly.ClusterDistance(), "anomaly_scores"),
        (anomaly.RobustMahalanobis(), "anomaly_scores"),
        (reduction.PCA(), "transform"),
        (reduction.MDS(n_init=1), "transform"),
        (reduction.Isomap(), "transform"),
        (reduction.SOM((2, 2)), "transform"),
        (reduction.Standardize(), "transform"),
        (reduction.InformationGainSelector(1), "transform"),
    ],
    ids=lambda own: type(own).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_estimators(model, method):
    expected = np.asarray(getattr(clone(model).fit(NUMBERS, TARGET), method)(NUMBERS))
    fitted = clone(model).fit(FORMS["arrow"](NUMBERS), TARGET)
    for form in FORMS.values():
        assert np.asarray(getattr(fitted, method)(form(backwards(NUMBERS)))) == approx(expected)
    with pytest.raises(pgm.PGMError, match="lack columns"):
        getattr(fitted, method)(FORMS["arrow"](NUMBERS.rename(columns={"age": "years"})))


def test_a_target_among_the_columns(form):
    rows = NUMBERS.assign(y=TARGET)
    found, expected = (predict.cross_predict("logistic", own, "y") for own in (form(rows), rows))
    assert found.equals(expected)


def test_distances(form):
    found = distances.pairwise(form(backwards(NUMBERS)), form(NUMBERS))
    points = NUMBERS.to_numpy()
    assert np.asarray(found) == approx(np.linalg.norm(points[:, None] - points, axis=2))


@pytest.mark.parametrize("form", [FORMS["arrow"], pd.DataFrame])
def test_options_and_coordinates(form):
    pca = reduction.PCA().fit(NUMBERS)
    restored = pca.inverse_transform(form(backwards(pca.transform(NUMBERS))))
    assert np.asarray(restored) == approx(NUMBERS.to_numpy())
    means = mixtures.KMeans(2, init=form(backwards(NUMBERS[:2])), max_iter=0).fit(NUMBERS)
    assert means.cluster_centers_ == approx(NUMBERS[:2].to_numpy())
    metric = distances.Mahalanobis(form(backwards(NUMBERS).cov().reset_index(drop=True)))
    found, expected = (distances.pairwise(NUMBERS, metric=own) for own in (metric, "mahalanobis"))
    assert found.to_numpy() == approx(expected.to_numpy())
    shares = form(pd.DataFrame({"b": [0.1, 0.8], "a": [0.9, 0.2]}))
    assert predict.metrics.log_loss(["a", "b"], shares) == approx(-np.log(0.9 * 0.8) / 2)


def test_repeated_names_are_taken_only_in_the_same_order():
    rows = NUMBERS.assign(third=0.0).set_axis(["a", "b", "a"], axis="columns")
    pca = reduction.PCA().fit(rows)
    assert pca.transform(rows).to_numpy() == approx(pca.transform(rows.to_numpy()))
    with pytest.raises(pgm.PGMError, match="cannot be matched: 'a'"):
        pca.transform(rows.iloc[:, [1, 0, 2]])


def test_a_target_that_is_marked_as_a_gap_is_refused():
    with pytest.raises(pgm.PGMError, match="labelled rows"):
        predict.NaiveBayes(missing={"y": ["no"]}).fit(NUMBERS.assign(y=TARGET), "y")


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (predict.NaiveBayes(), "predict_proba"),
        (predict.TAN(), "predict_proba"),
        (predict.LogisticRegression(), "predict_proba"),
        (predict.DecisionTree(), "predict_proba"),
        (predict.Bagging(predict.DecisionTree(), 3), "predict_proba"),
        (predict.KNeighbors(metric=distances.Gower()), "predict_proba"),
        (mixtures.KModes(3), "predict"),
        (anomaly.ClusterDistance(), "anomaly_scores"),
    ],
    ids=lambda own: type(own).__name__,
)
def test_gap_markers_are_gaps_in_the_rows_and_not_in_the_target(model, method):
    marked, target = ROWS.fillna({"age": -1, "town": "?"}), np.where(TARGET == "yes", 1, -1)
    [key] = [key for key in model.get_params() if key.endswith("missing")]
    told = clone(model).set_params(**{key: [-1, "?"]}).fit(marked, target)
    expected = getattr(clone(model).fit(ROWS, target), method)(ROWS)
    assert np.asarray(getattr(told, method)(marked)) == approx(np.asarray(expected))
