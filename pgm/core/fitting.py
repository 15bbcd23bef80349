"""Fitting an estimator or a metric whole or not at all."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Fit = TypeVar("Fit", bound=Callable[..., Any])


def is_learned(attribute: str) -> bool:
    """Whether an attribute is one that `fit` leaves, by scikit-learn's convention."""
    return attribute.endswith("_") and not attribute.startswith("_")


def all_or_nothing(fit: Fit) -> Fit:
    """A fit that fails leaves the model unfitted, and not a blend of the old one and the new."""

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        before = {name: own for name, own in vars(self).items() if not is_learned(name)}
        try:
            return fit(self, *args, **options)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(Fit, guarded)
