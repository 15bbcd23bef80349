import numpy as np
import pytest
from pytest import approx
from sklearn import datasets, linear_model, model_selection, neighbors
from sklearn.base import clone

import mixtures
import pgm
import reduction
from pgm import predict
from pgm.estimators.folds import split_rows

X, Y = datasets.make_classification(120, 4, random_state=0)
FOLDS = model_selection.KFold(4)
GRID = {"n_neighbors": [90, 7, 60]}


def test_a_generator_of_folds_tunes_as_a_grid_search_does():
    peer = model_selection.GridSearchCV(neighbors.KNeighborsClassifier(), GRID, cv=FOLDS).fit(X, Y)
    made = predict.Tuned(predict.KNeighbors(), GRID, cv=FOLDS.split(X))
    changed = predict.Tuned(predict.KNeighbors(), GRID).set_params(cv=FOLDS.split(X))
    for tuned in (clone(made), made, made, changed):
        assert tuned.fit(X, Y).best_params_ == peer.best_params_ == {"n_neighbors": 7}
        assert tuned.results_["accuracy"].tolist() == approx(peer.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    "work",
    [
        lambda cv: predict.cross_validate("logistic", X, Y, cv=cv)["auc"],
        lambda cv: predict.cross_predict("logistic", X, Y, cv=cv),
        lambda cv: predict.compare(["logistic", "tree"], X, Y, cv=cv)["accuracy"],
        lambda cv: predict.permutation_test("logistic", X, Y, cv=cv, n_permutations=3),
        lambda cv: predict.learning_curve(["logistic", "tree"], X, Y, [20], cv=cv),
        lambda cv: predict.bias_variance("logistic", X, Y, cv=cv, repeats=2),
        lambda cv: clone(reduction.StepwiseSelector("logistic", cv=cv)).fit(X, Y).trace_,
        lambda cv: mixtures.select(X, n_clusters=2, criterion="held_out", cv=cv).table,
    ],
)
def test_a_generator_of_folds_is_as_good_as_its_splitter(work):
    folds = FOLDS.split(X)
    assert work(folds).equals(work(FOLDS))
    with pytest.raises(pgm.PGMError, match="no folds"):
        work(folds)


def test_folds_are_scikit_learns():
    model, folds = linear_model.RidgeClassifier(), model_selection.StratifiedKFold
    expected = model_selection.cross_val_score(
        model, X, Y, cv=folds(5, shuffle=True, random_state=3)
    )
    assert predict.cross_validate(model, X, Y, random_state=3)["accuracy"].tolist() == approx(
        expected
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [[0] * 9 + [1], [0, 1] * 5, [0, "a", (1,), 0, 0] * 2])
@pytest.mark.parametrize("count", [3, 10])
def test_few_rows_and_odd_labels_are_each_held_out_once(classes, count):
    target, rng = np.fromiter(classes, object), np.random.default_rng(0)
    splits = split_rows(count, X[:10], target, stratify=True, random_state=rng)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(10))


def test_folds_that_do_not_fit_the_rows_are_refused():
    with pytest.raises(pgm.PGMError, match="these 50 rows"):
        predict.cross_validate("logistic", X[:50], Y[:50], cv=FOLDS.split(X))
    with pytest.raises(pgm.PGMError, match="exactly once"):
        predict.cross_predict("logistic", X, Y, cv=model_selection.ShuffleSplit(random_state=0))


def test_tuning_weighs_the_held_out_rows():
    weights = np.where(Y == 1, 9.0, 1.0)
    tuned = predict.Tuned(predict.DecisionTree(), {"max_depth": [0]}, cv=FOLDS).fit(X, Y, weights)
    shares = [np.average(Y[test], weights=weights[test]) for _, test in FOLDS.split(X)]
    assert tuned.results_["accuracy"].item() == approx(np.mean(shares))
    assert tuned.predict_proba(X)[:, 1] == approx(0.9, abs=0.01)


def test_tuning_draws_rows_for_an_estimator_that_takes_no_weights():
    tuned = predict.Tuned(neighbors.KNeighborsClassifier(), {"n_neighbors": [60]}, cv=FOLDS)
    assert tuned.fit(X, Y, np.where(Y == 1, 99.0, 1.0)).predict(X).all()
