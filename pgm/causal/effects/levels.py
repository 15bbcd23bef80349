"""Which label is the baseline, when the user has not said."""

from collections.abc import Sequence

from pgm.core.types import Label
from pgm.data.spelling import folded

_NO = frozenset(
    {"0", "no", "n", "false", "none", "never", "off", "absent", "negative", "failure", "baseline"}
    | {"control", "controls", "ctrl", "placebo", "sham", "untreated", "unexposed", "usual care"}
)
_LESSER = frozenset({"without", "before", "pre", "old", "low", "standard", "usual", "vehicle"})
_YES = frozenset(
    {"yes", "y", "true", "on", "present", "positive", "success"}
    | {"treated", "treatment", "exposed", "intervention", "drug", "active"}
    | {"with", "after", "post", "new", "experimental"}
)
_NEGATIONS = ("no ", "no_", "not ", "not_", "non-", "non_", "non ")
_PREFIXES = ("un", "non", "in")  # which negate only if the rest is another label


def default_reference(labels: Sequence[Label]) -> Label:
    """A label that means "no" or "control". Failing that, the first that does not mean "yes".

    >>> default_reference(["drug", "placebo"]), default_reference(["exposed", "other"])
    ('placebo', 'other')
    >>> default_reference([1, 2]), default_reference([-1, 0, 1]), default_reference(["a", "b"])
    (1, 0, 'a')
    """

    words = set(map(folded, labels))

    def rank(label: Label) -> int:
        word = folded(label)
        if label == 0 or word in _NO:
            return 0
        if word.startswith(_NEGATIONS) or word in {no + own for no in _PREFIXES for own in words}:
            return 1
        return 2 if word in _LESSER else 4 if word in _YES else 3

    return min(labels, key=rank)


def default_event(labels: Sequence[Label]) -> Label:
    """Of two labels, the one that is not the reference."""
    return labels[1 - labels.index(default_reference(labels))]
