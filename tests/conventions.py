"""Running scikit-learn's estimator checks, with a reason for each that does not apply."""

import warnings

import numpy as np
import pandas as pd
import sklearn
from sklearn.utils import estimator_checks as checks

RANDOM_ROWS = "Starts or folds are drawn among the rows, so repeated and weighted rows draw others."
ALWAYS_EXCUSED = {}
if sklearn.__version__ == "1.6.0":
    ALWAYS_EXCUSED["check_sample_weight_equivalence_on_sparse_data"] = (
        "This version runs it even on estimators that declare that they take no sparse data."
    )
# `check_estimator` leaves these out.
NAMING_CHECKS = [
    checks.check_get_feature_names_out_error,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
]


def assert_follows_conventions(estimator, **excused):
    with warnings.catch_warnings(action="ignore"):
        results = checks.check_estimator(estimator, on_fail=None, on_skip=None)
        for check in NAMING_CHECKS if hasattr(estimator, "transform") else ():
            check(type(estimator).__name__, estimator)
    failed = {
        result["check_name"]: repr(result["exception"])[:250]
        for result in results
        if result["status"] == "failed" and result["check_name"] not in excused | ALWAYS_EXCUSED
    }
    assert not failed, "\n".join(map(str, failed.items()))


def raw_rows(size=150):
    """Numbers, text and gaps under a shuffled index, and three targets for them."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"age": rng.normal(40, 9, size), "town": rng.choice(list("abc"), size)},
        index=rng.permutation(size) + 1000,
    ).assign(height=rng.normal(170, 8, size))
    amount = rows["age"] + 12 * (rows["town"] == "c") + rng.normal(0, 3, size)
    targets = {
        "amount": amount,
        "two": (amount > amount.median()).map({True: "yes", False: "no"}),
        "three": pd.qcut(amount, 3, ["low", "middle", "high"]).astype(str),
    }
    rows.iloc[::17, 0], rows.iloc[::23, 1] = np.nan, None
    return rows, pd.DataFrame(targets)
