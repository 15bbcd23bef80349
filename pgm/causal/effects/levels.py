"""Which label is the baseline, when the user has not said."""

from collections.abc import Sequence

from pgm.core.types import Label
from pgm.data.spelling import folded

_NO = frozenset(
    {"0", "no", "n", "false", "none", "never", "off", "absent", "negative", "failure", "baseline"}
    | {"control", "controls", "ctrl", "placebo", "sham", "untreated", "unexposed", "usual care"}
)
_YES = frozenset(
    {"yes", "y", "true", "on", "present", "positive", "success"}
    | {"treated", "treatment", "exposed", "intervention", "drug", "active"}
)
_NEGATIONS = ("no ", "no_", "not ", "not_", "non-", "non_", "non ")


def default_reference(labels: Sequence[Label]) -> Label:
    """A label that means "no" or "control". Failing that, the first that does not mean "yes".

    >>> default_reference(["drug", "placebo"]), default_reference(["exposed", "other"])
    ('placebo', 'other')
    >>> default_reference([1, 2]), default_reference([-1, 0, 1]), default_reference(["a", "b"])
    (1, 0, 'a')
    """

    def rank(label: Label) -> int:
        word = folded(label)
        if label == 0 or word in _NO or word.startswith(_NEGATIONS):
            return 0
        return 2 if word in _YES else 1

    return min(labels, key=rank)


def default_event(labels: Sequence[Label]) -> Label:
    """Of two labels, the one that is not the reference."""
    return labels[1 - labels.index(default_reference(labels))]
