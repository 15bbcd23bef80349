"""Finding a smallest set of findings that cannot all hold."""

from collections.abc import Callable, Sequence

from pgm.core.threads import stop_if_abandoned

_MOST_TESTS = 2000
_MOST_BRANCHES = 100_000


class _OutOfEffort(Exception):
    pass


def smallest_conflict(n_findings: int, is_possible: Callable[[list[int]], bool]) -> list[int]:
    """Positions of findings that conflict, though they would not if any one were dropped.

    No smaller set conflicts either, unless showing that would take thousands of tests.
    """
    search = _Search(is_possible)
    everything = list(range(n_findings))
    best = search.shrink(everything)
    # Every conflict has a finding outside each possible set. So try a smaller set that does, and
    # if it is possible, grow it into one more possible set (Ignatiev et al. 2015).
    outsides: list[set[int]] = []
    try:
        while search.n_tests < _MOST_TESTS:
            guess = search.hitting_set(outsides, len(best) - 1)
            if guess is None:
                break
            if search.test(guess):
                outsides.append(set(everything) - set(search.grow(guess, everything)))
            else:
                best = search.shrink(guess)
    except _OutOfEffort:
        pass
    return sorted(best)


class _Search:
    def __init__(self, is_possible: Callable[[list[int]], bool]) -> None:
        self._is_possible = is_possible
        self.n_tests = self._n_branches = 0

    def test(self, findings: list[int]) -> bool:
        stop_if_abandoned()
        self.n_tests += 1
        return self._is_possible(findings)

    def shrink(self, conflict: list[int]) -> list[int]:
        """Drop findings, many at a time where that works, while the rest still conflict."""
        kept, runs = set(conflict), [conflict]
        while runs:
            run = runs.pop()
            if not self.test(sorted(kept.difference(run))):
                kept.difference_update(run)
            elif len(run) > 1:
                runs += _halves(run)
        return sorted(kept)

    def grow(self, possible: list[int], everything: list[int]) -> list[int]:
        """Add findings, many at a time where that works, while they are still possible."""
        runs = _halves(sorted(set(everything).difference(possible)))
        while runs:
            run = runs.pop()
            if self.test(possible + run):
                possible = possible + run
            elif len(run) > 1:
                runs += _halves(run)
        return possible

    def hitting_set(self, sets: Sequence[set[int]], most: int) -> list[int] | None:
        """At most `most` findings that include one from each set, if there are such."""
        partial: list[list[int]] = [[]] if most >= 0 else []
        while partial:
            self._n_branches += 1
            if self._n_branches > _MOST_BRANCHES:
                raise _OutOfEffort
            chosen = partial.pop()
            missed = [each for each in sets if each.isdisjoint(chosen)]
            if not missed:
                return chosen
            if len(chosen) < most:
                fewest = min(missed, key=len)
                partial += [[*chosen, finding] for finding in sorted(fewest)]
        return None


def _halves(run: list[int]) -> list[list[int]]:
    return [run[: len(run) // 2], run[len(run) // 2 :]]
