"""What `effect` returns."""

import html
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pgm.core.options import documented
from pgm.core.types import Label, Name

_AMONG = {
    "ate": "on average",
    "att": "among the treated",
    "overlap": "where the groups overlap",
}


@documented()
@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """The effect of each level of a treatment, against the reference level.

    `estimate`, `standard_error`, `low` and `high` are numbers if the treatment has two levels, and
    Series by level if it has more.

    Parameters
    ----------
    treatment, outcome
        Their columns.
    reference
        The level that the others are compared with.
    event
        The outcome's label whose probability is compared, or None for a number.
    estimand
        "ate", "att" or "overlap".
    adjusted_for
        The covariates.
    table
        A row for each other level: the estimate, its standard error and 95% interval, and the mean
        outcomes under that level and under the reference.
    overlap
        A row for each level: its rows, what they are worth once weighted, and the chances that they
        had of that level.
    balance
        Each covariate's difference from the reference group in standard deviations, before and
        after weighting. Of several levels, the largest.
    propensities
        Each level's histogram of the chance of not having the reference.
    notes
        What the user should know.
    """

    treatment: Name
    outcome: Name
    reference: Label
    event: Label
    estimand: str
    adjusted_for: list[Name]
    table: pd.DataFrame
    overlap: pd.DataFrame
    balance: pd.DataFrame
    propensities: pd.DataFrame
    notes: tuple[str, ...]

    def _column(self, heading: str) -> Any:
        column = self.table[heading]
        return float(column.iloc[0]) if len(column) == 1 else column

    @property
    def estimate(self) -> Any:
        """The difference in the outcome's mean, or in its probability."""
        return self._column("estimate")

    @property
    def standard_error(self) -> Any:
        """That of the estimate."""
        return self._column("standard_error")

    @property
    def low(self) -> Any:
        """The lower end of the 95% interval."""
        return self._column("low")

    @property
    def high(self) -> Any:
        """The upper end of the 95% interval."""
        return self._column("high")

    def _headline(self) -> list[str]:
        what = self.outcome if self.event is None else f"P({self.outcome} = {self.event})"
        lines = [f"Effect of {self.treatment} on {what}, {_AMONG[self.estimand]}"]
        for level, row in zip(self.table.index, self.table.itertuples(), strict=True):
            estimate, low, high = (_shown(own) for own in (row.estimate, row.low, row.high))
            lines.append(
                f"  {level} against {self.reference}: {estimate} (95% interval {low} to {high})"
            )
        return lines

    def __repr__(self) -> str:
        adjusted = ", ".join(map(str, self.adjusted_for)) or "nothing"
        return "\n".join([*self._headline(), f"Adjusted for {adjusted}.", *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the overlap of the groups, and their balance before and after weighting.

        Parameters
        ----------
        ax
            The matplotlib Axes whose place the two panels take. None makes a new figure.
        """
        from pgm.plotting.effects import plot_effect

        levels = self.table.index
        had = f"= {levels[0]}" if len(levels) == 1 else f"other than {self.reference}"
        title = "\n".join(line.strip() for line in self._headline())
        return plot_effect(self.propensities, self.balance, f"{self.treatment} {had}", title, ax)


def _shown(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.3g}"
