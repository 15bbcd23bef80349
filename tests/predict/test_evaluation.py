import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import datasets, linear_model, model_selection, pipeline, svm
from sklearn import metrics as peer

import pgm
import reduction
from pgm import predict
from pgm.predict import metrics

X, Y = datasets.make_classification(200, 5, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_scikit_learn(n_classes, seed):
    rng = np.random.default_rng(seed)
    truth, counts = rng.integers(n_classes, size=80), rng.integers(1, 4, (80, n_classes))
    shares = counts / counts.sum(axis=1, keepdims=True)
    guess, average = shares.argmax(axis=1), "binary" if n_classes == 2 else "macro"
    for name in ("precision", "recall", "f1"):
        expected = getattr(peer, f"{name}_score")(truth, guess, average=average)
        assert getattr(metrics, name)(truth, guess) == approx(expected)
    assert metrics.specificity(truth, guess, 1) == approx(peer.recall_score(truth != 1, guess != 1))
    assert metrics.zero_one_loss(truth, guess) == approx(peer.zero_one_loss(truth, guess))
    assert metrics.log_loss(truth, shares) == approx(peer.log_loss(truth, shares))
    scores = shares[:, 1] if n_classes == 2 else shares
    assert metrics.auc(truth, shares) == approx(
        peer.roc_auc_score(truth, scores, multi_class="ovr")
    )
    assert metrics.rmse(truth, guess) == approx(peer.root_mean_squared_error(truth, guess))
    assert metrics.absolute_loss(truth, guess) == approx(peer.mean_absolute_error(truth, guess))


def test_cross_validation_matches_scikit_learn():
    folds, model = model_selection.StratifiedKFold(4), svm.SVC()
    found = predict.cross_validate(model, X, Y, cv=folds, scoring=["accuracy", "auc"])
    expected = model_selection.cross_validate(
        model, X, Y, cv=folds, scoring=["accuracy", "roc_auc"]
    )
    assert found["accuracy"].to_numpy() == approx(expected["test_accuracy"])
    assert found["auc"].to_numpy() == approx(expected["test_roc_auc"])


def test_folds_are_stratified():
    targets = np.arange(200) < 20
    found = predict.cross_validate(predict.DecisionTree(max_depth=0), X, targets)
    assert found["accuracy"].to_numpy() == approx(0.9)


def test_selection_among_noise_stays_at_chance():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(100, 1000)), np.arange(100) % 2
    selector, model = reduction.InformationGainSelector(20), predict.TAN()
    honest = predict.cross_validate(pipeline.make_pipeline(selector, model), noise, labels)
    assert honest["accuracy"].mean() == approx(0.5, abs=0.12)


def test_nested_cross_validation():
    tuned = predict.Tuned(predict.KNeighbors(), {"n_neighbors": [7, 200]})
    assert tuned.fit(X, Y).best_params_ == {"n_neighbors": 7}
    assert predict.cross_validate(tuned, X, Y)["accuracy"].mean() > 0.8


def test_comparison_and_its_tests():
    models = {"guess": predict.DecisionTree(max_depth=0), "linear": "logistic", "svm": "svm"}
    table = predict.compare(models, X, Y)
    assert table.index[-1] == "guess"
    assert table.loc["guess", "p_value"] <= table.loc["guess", "p_adjusted"] < 0.01
    first, second = X[:8, 0], X[:8, 1]
    assert predict.corrected_t_test(first, second, 0) == approx(
        stats.ttest_rel(first, second).pvalue
    )
    assert predict.corrected_t_test([2, 4], [1, 1], 0.5) == approx(2 * stats.t.sf(2**0.5, 1))
    assert predict.randomization_test([1] * 4, [0] * 4) == approx(2 / 16, abs=0.01)
    assert predict.permutation_test("logistic", X, Y, n_permutations=19)["p_value"] == 0.05


def test_bias_variance_of_least_squares():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(900, 10))
    means = rows[:, 0] + rows[:, 1] ** 2 / 2
    model = linear_model.LinearRegression()
    parts = predict.bias_variance(model, rows, means + rng.normal(size=900), truth=means)
    assert parts[["noise", "bias"]].tolist() == approx([1, 0.5], abs=0.15)
    assert parts["variance"] == approx(1.5 * 11 / 600, rel=0.3)
    rows = pd.DataFrame({"a": rng.choice(list("uv"), 900)})
    parts = predict.bias_variance(
        "naive_bayes", rows, (rows["a"] == "u") ^ (rng.random(900) < 0.2), repeats=3
    )
    assert parts.tolist() == approx([0.2, 0.16, 0.04, 0], abs=0.03)


def test_curves_and_pictures():
    curves = predict.learning_curve("logistic", X, Y, [10, 1.0])
    means = curves[curves["rows"] == "held out"].groupby("size")["accuracy"].mean()
    assert means[10] < means[160]
    assert len(predict.plot_learning_curve(curves).lines) == 2
    held_out = predict.cross_predict("logistic", X, Y)
    assert f"{peer.roc_auc_score(Y, held_out[1]):.3f}" in str(
        predict.plot_roc(Y, held_out).legend_.texts
    )
    assert len(predict.plot_calibration(Y, held_out).lines[1].get_xdata()) == 10


def test_votes(shared_data):
    rows = pgm.read_table(shared_data / "tables" / "votes.csv")
    target = next(name for name in rows if "democrat" in set(rows[name]))
    assert predict.cross_validate("network", rows, target)["accuracy"].mean() >= 0.94


@pytest.mark.parametrize("name", predict.MEASURES)
def test_a_weight_repeats_a_row(name):
    rng = np.random.default_rng(0)
    truth, shares, weights = (
        rng.integers(3, size=40),
        rng.dirichlet([1] * 3, 40),
        rng.integers(4, size=40),
    )
    guess, measure = (
        shares if name in ("auc", "log_loss") else shares.argmax(1),
        getattr(metrics, name),
    )
    expected = measure(truth.repeat(weights), guess.repeat(weights, axis=0))
    assert measure(truth, guess, sample_weight=weights) == approx(expected)


def test_the_positive_class_odd_labels_and_infinite_scores():
    truth, guess = ["no", "yes", "yes", "yes"], ["no", "no", "yes", "yes"]
    assert (metrics.recall(truth, guess), metrics.recall(truth, guess, "no")) == approx((2 / 3, 1))
    assert metrics.confusion([1, "a", "a"], [1, 1, "a"]).to_numpy().tolist() == [[1, 0], [1, 1]]
    assert metrics.f1(["a"], ["a"]) == 1
    curve = metrics.roc([0, 1, 0, 1], [-np.inf, 2, 3, np.inf])
    assert curve["threshold"].tolist() == [np.inf, np.inf, 3, 2, -np.inf]
    assert metrics.auc([0, 1, 0, 1], [-np.inf, 2, 3, np.inf]) == 0.75


def test_a_label_that_a_fold_never_saw_is_a_gap():
    rows = pd.DataFrame({"x": X[:, 0], "town": ["rare"] + ["a", "b"] * 99 + ["a"]})
    found, expected = (
        predict.cross_predict("naive_bayes", own, Y).iloc[0]
        for own in (rows, rows.mask(rows == "rare"))
    )
    assert found.tolist() == approx(expected.tolist())
    tuned = predict.Tuned(predict.NaiveBayes(), {"alpha": [1]}).fit(rows, Y)
    with pytest.raises(pgm.PGMError, match="town"):
        tuned.predict(rows.assign(town="new"))


def test_measures_worked_by_hand():
    truth, guess = list("nnnnyyy"), list("nnnyyyy")
    names = ("precision", "recall", "specificity", "f1", "accuracy")
    assert [getattr(metrics, name)(truth, guess) for name in names] == approx(
        [3 / 4, 1, 3 / 4, 6 / 7, 6 / 7]
    )
    assert (metrics.absolute_loss([0, 0], [1, -3]), metrics.squared_loss([0, 0], [1, -3])) == (2, 5)


SHARES = np.array([[0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [0.1, 0.1, 0.8]])


@pytest.mark.parametrize("truth", [list("abc"), [1, 2, 3], [0, 1, 2]])
def test_unnamed_columns_are_in_the_order_of_the_classes(truth):
    assert metrics.log_loss(truth, pd.DataFrame(SHARES)) == approx(-np.log(0.5 * 0.5 * 0.8) / 3)
    assert metrics.auc(truth, pd.DataFrame(SHARES)) == 1


@pytest.mark.parametrize("measure", [metrics.log_loss, metrics.auc, metrics.roc])
def test_columns_that_cannot_be_matched_to_classes_are_refused(measure):
    for scores in (SHARES, pd.DataFrame(SHARES), pd.DataFrame(SHARES, columns=list("xyz"))):
        with pytest.raises(pgm.PGMError, match=r"model\.classes_"):
            measure(list("acc"), scores)


def test_labelled_columns_when_the_truth_or_the_model_lacks_a_class():
    table = pd.DataFrame(SHARES, columns=list("abc"))
    assert metrics.log_loss(list("acc"), table) == approx(-np.log(0.5 * 0.25 * 0.8) / 3)
    assert metrics.auc(list("acc"), table) == 0.75
    assert metrics.log_loss(list("abd"), table) == approx(-np.log(0.25 * 2.0**-52) / 3)


def test_scores_that_are_not_probabilities():
    for scores in ([-3, 4], [[0.5, np.nan], [0.5, 0.5]]):
        with pytest.raises(pgm.PGMError, match="from 0 to 1"):
            metrics.log_loss([0, 1], scores)
    assert metrics.auc([0, 1], [[0, -np.inf], [-np.inf, 0]]) == 1
    with pytest.raises(pgm.PGMError, match="needs numbers"):
        metrics.rmse(["a"], ["b"])


def test_an_unused_category_is_not_a_rare_class():
    assert "auc" in predict.cross_validate("logistic", X, pd.Categorical(Y, [0, 1, 2]))


def test_a_truth_of_the_wrong_shape():
    with pytest.raises(pgm.PGMError, match=r"shape \(200, 2\)"):
        predict.bias_variance("logistic", X, Y, truth=[0.5, 0.5], repeats=2)


def test_a_regression_has_no_accuracy():
    classes = np.arange(250) % 25
    rows = classes[:, None] + 0.5
    with pytest.raises(pgm.PGMError, match='task="classification"'):
        predict.cross_validate("neighbors", rows, classes, scoring="accuracy")
    model = predict.KNeighbors(task="classification")
    assert predict.cross_validate(model, rows, classes, scoring="accuracy")["accuracy"].min() == 1


@pytest.mark.parametrize("second", [[1, 1], [1], [1, 1, np.nan]])
def test_paired_tests_need_whole_pairs(second):
    with pytest.raises(pgm.PGMError, match="same rows or folds"):
        predict.corrected_t_test([1, 2, 4], second, 0.25)
    with pytest.raises(pgm.PGMError, match="same rows or folds"):
        predict.randomization_test([1, 2, 4], second)
