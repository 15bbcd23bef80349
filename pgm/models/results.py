"""The answers that are more than one pandas object."""

import html
import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pgm.core.types import Label, Name

_MOST_ROWS_SHOWN = 60


class Marginals(dict[Name, Any]):
    """Each variable's posterior: a Series or, for a continuous variable, a `Density`."""

    def to_frame(self) -> pd.DataFrame:
        """One row for each state, and for each continuous variable's mean and variance."""
        rows: list[tuple[Name, Label, float]] = []
        for name, marginal in self.items():
            if not isinstance(marginal, pd.Series):
                marginal = {"mean": marginal.mean, "variance": marginal.variance}
            rows += [(name, state, value) for state, value in marginal.items()]
        return pd.DataFrame(rows, columns=["variable", "state", "value"])

    def _repr_html_(self) -> str:
        return html_table(self.to_frame())


@dataclass(frozen=True)
class Explanation:
    """The most probable states of some variables, and their probability given the evidence."""

    assignment: dict[Name, Label]
    probability: float
    log_probability: float

    @property
    def summary(self) -> str:
        """In words, how probable the states are."""
        if self.probability:
            return f"Probability {self.probability:.4g}."
        return f"Log probability {self.log_probability:.6g}."

    def _repr_html_(self) -> str:
        states = pd.DataFrame(self.assignment.items(), columns=["variable", "state"], dtype=object)
        return html_text(self.summary) + html_table(states)


@dataclass(frozen=True)
class BoundedExplanation(Explanation):
    """The best states that were found within a time limit.

    `log_joint` is the log of their probability together with the evidence or, in a Markov network,
    of the factors' product. No states have one above `log_joint_bound`, and `is_proven` says that
    none beat these. `probability` is NaN if that of the evidence did not fit the time.
    """

    log_joint: float
    log_joint_bound: float
    is_proven: bool

    @property
    def summary(self) -> str:
        """In words, how probable the states are, and how far from the best they may be."""
        verdict = "These states are proven best."
        if not self.is_proven:
            verdict = f"The best is at most {self.log_joint_bound:.6g}, and may not be this one."
        known = "" if math.isnan(self.probability) else f"{super().summary} "
        return f"{known}Log joint {self.log_joint:.6g}. {verdict}"


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """How an exact query would be worked out.

    `steps` has a row per table: the variable it eliminates, its variables, and its cells. If the
    query is `sliced`, the steps are run once for each setting of those variables, which are listed
    with their numbers of possible states.
    """

    steps: pd.DataFrame
    n_bytes: int
    sliced: dict[Name, int]

    @property
    def order(self) -> list[Name]:
        """The variables that are summed out, in turn."""
        return self.steps["eliminates"].iloc[:-1].tolist()

    @property
    def cost(self) -> int:
        """The cells in all the tables, to which the time is proportional."""
        return int(self.steps["cells"].sum()) * math.prod(self.sliced.values())

    @property
    def largest_table(self) -> int:
        """The cells in the largest table."""
        return int(self.steps["cells"].max())

    def _headline(self) -> str:
        slices = f" Slices: {math.prod(self.sliced.values()):,}." if self.sliced else ""
        return (
            f"Steps: {len(self.steps):,}.{slices} Cost: {self.cost:,} cells. "
            f"Largest table: {self.largest_table:,} cells. Memory: {self.n_bytes:,} bytes."
        )

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.steps.to_string(index=False, max_rows=_MOST_ROWS_SHOWN)}"

    def _repr_html_(self) -> str:
        return html_text(self._headline()) + html_table(self.steps)


def html_text(text: str) -> str:
    """A paragraph that a notebook shows as it is, with no markup and no formulas."""
    return f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</p>'


def html_table(frame: pd.DataFrame) -> str:
    """A table without its index, whose text a notebook shows as it is."""
    classes = ["tex2jax_ignore", "mathjax_ignore"]
    return str(frame.to_html(index=False, max_rows=_MOST_ROWS_SHOWN, classes=classes))
