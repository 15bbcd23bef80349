"""GeNIe's equations, as far as they are linear with normal noise. Nothing in them is run."""

import math
import re
from dataclasses import dataclass, field

from pgm.core.errors import PGMError, unknown
from pgm.core.types import Name
from pgm.factors.gaussian import GaussianCPD
from pgm.formats.parsing.scanner import NUMBER

_TOKEN = re.compile(rf"{NUMBER}|\w+|\S")


@dataclass(frozen=True)
class _Linear:
    """A constant, plus multiples of the parents, plus noise of its own."""

    constant: float = 0.0
    slopes: dict[str, float] = field(default_factory=dict)
    variance: float = 0.0

    @property
    def is_constant(self) -> bool:
        return not self.slopes and not self.variance

    def __add__(self, other: "_Linear") -> "_Linear":
        shared = {name: self.slopes.get(name, 0) + slope for name, slope in other.slopes.items()}
        constant, variance = self.constant + other.constant, self.variance + other.variance
        return _Linear(constant, self.slopes | shared, variance)

    def __mul__(self, factor: float) -> "_Linear":
        slopes = {name: slope * factor for name, slope in self.slopes.items()}
        return _Linear(self.constant * factor, slopes, self.variance * factor * factor)


def gaussian(name: str, parents: list[str], equation: str) -> GaussianCPD:
    """The CPD that an equation in continuous parents defines.

    >>> cpd = gaussian("Y", ["X"], "Y = (X - 1) / 2 + Normal(0, 3)")
    >>> cpd.intercept, cpd.coefficients, cpd.variance
    (-0.5, {'X': 0.5}, 9.0)
    """
    try:
        found = _Parser(name, parents, equation).equation()
    except RecursionError:
        raise PGMError(f"The equation of {name!r} is nested too deeply.") from None
    slopes: dict[Name, float] = {parent: found.slopes.get(parent, 0.0) for parent in parents}
    return GaussianCPD(name, found.constant, slopes, found.variance)


def not_linear(name: str, fault: str) -> PGMError:
    """The error for an equation that no Gaussian CPD equals."""
    return PGMError(
        f"The equation of {name!r} {fault}. Only linear equations in continuous parents, with "
        "Normal() noise, can be read. Rewrite it, or make it a chance node with a table."
    )


class _Parser:
    def __init__(self, name: str, parents: list[str], equation: str) -> None:
        self._name, self._parents = name, parents
        self._tokens = ["", *reversed(_TOKEN.findall(equation))]  # the next one last

    def equation(self) -> _Linear:
        self._expect(self._name, "=")
        found = self._sum()
        self._expect("")
        return found

    def _sum(self) -> _Linear:
        total = self._product()
        while self._tokens[-1] in ("+", "-"):
            total += self._product()  # which takes the sign
        return total

    def _product(self) -> _Linear:
        left = self._factor()
        while self._tokens[-1] in ("*", "/"):
            operator, right = self._tokens.pop(), self._factor()
            if operator == "/":
                if not (right.is_constant and right.constant):
                    raise not_linear(self._name, "divides by a variable or by 0")
                left *= 1 / right.constant
            elif left.is_constant or right.is_constant:
                left = left * right.constant if right.is_constant else right * left.constant
            else:
                raise not_linear(self._name, "multiplies two variables")
        return left

    def _factor(self) -> _Linear:
        token = self._tokens.pop()
        if token in ("+", "-"):
            return self._factor() * (1 if token == "+" else -1)
        if token == "(":
            inner = self._sum()
            self._expect(")")
            return inner
        if re.fullmatch(NUMBER, token):
            return _Linear(float(token))
        if not token.isidentifier():
            raise self._unexpected(token)
        if self._tokens[-1] == "(":
            return self._call(token)
        if token not in self._parents:
            raise unknown("parent", token, self._parents, f"of {self._name!r}")
        return _Linear(slopes={token: 1.0})

    def _call(self, function: str) -> _Linear:
        self._expect("(")
        if function.lower() == "sqrt":
            return _Linear(math.sqrt(self._last_argument(function)))
        if function.lower() != "normal":
            raise not_linear(self._name, f"calls {function}()")
        mean = self._sum()
        self._expect(",")
        return mean + _Linear(variance=1.0) * self._last_argument(function)

    def _last_argument(self, function: str) -> float:
        argument = self._sum()
        self._expect(")")
        if not argument.is_constant or argument.constant < 0:
            raise not_linear(self._name, f"ends {function}() with a variable or a negative number")
        return argument.constant

    def _expect(self, *tokens: str) -> None:
        for token in tokens:
            if (found := self._tokens.pop()) != token:
                raise self._unexpected(found)

    def _unexpected(self, token: str) -> PGMError:
        return not_linear(self._name, f"has an unexpected {repr(token[:40]) if token else 'end'}")
