"""The likelihood, posteriors, draws and expected statistics of a matrix of rows."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pgm.core.errors import TooLarge, listing
from pgm.core.memory import memory_limit, require_memory
from pgm.core.types import Array
from pgm.factors.gaussian import GaussianCPD, MomentFit
from pgm.inference.gaussian import conditioning
from pgm.inference.gaussian.bucket_elimination import sum_out
from pgm.inference.gaussian.packing import draw_forward, joined, pack, score_whole_families
from pgm.inference.gaussian.pieces import Pieces, split_rows

# The log-density given to a point mass while cases are weighed. A case that hits a value exactly
# must outweigh every case that merely has a density there.
ATOM = 2.0**16

_MOST_CASES = 2**22  # in one row
_MOST_STEPS = 2**33  # multiplications, over the cases of one row
_CASE_STEPS = 64
_STEPS_PER_CALL = 2**27
_VALUES_PER_CHUNK = 2**16
_REMEDY = "Use bn.estimate, which samples and gives standard errors, or give more findings."


class Components(NamedTuple):
    """Weighted Gaussians. Those of one row are the joint posterior of a probe's parents."""

    rows: Array
    settings: Array  # of the discrete parents
    weights: Array
    means: Array  # by continuous parent
    covariances: Array


@dataclass(frozen=True)
class _Batch:
    """Some rows, split into pieces whose cases are few enough for one call of a kernel."""

    span: slice
    rows: Array
    pieces: Pieces
    work: conditioning.Workspace


class Engine:
    """Exact inference on bound CPDs, listed parents first. Threads can share it."""

    def __init__(self, cpds: Sequence[Any]) -> None:
        self.cpds = tuple(cpds)
        self.nodes = {cpd.name: node for node, cpd in enumerate(self.cpds)}
        self.net = pack(self.cpds, self.nodes)
        self.chunk_size = max(1, _VALUES_PER_CHUNK // (len(self.cpds) + 1))
        self._has_atoms = any(
            isinstance(cpd, GaussianCPD) and not np.all(cpd.variance) for cpd in self.cpds
        )

    def probed(self, probe: GaussianCPD) -> "Engine":
        """This engine with one more node, for `components`."""
        engine = copy.copy(self)
        engine.cpds, engine.nodes = (*self.cpds, probe), self.nodes | {probe.name: len(self.cpds)}
        engine.net = joined(self.net, pack([probe], engine.nodes))
        return engine

    def log_likelihood(self, rows: Array) -> Array:
        """For each row. A value that the others determine exactly counts as certain."""
        once = self.log_weights(rows)
        if not self._has_atoms:
            return once
        # Doubling what each point mass counts for shows how many there are.
        possible = once > -np.inf
        extra = self.log_weights(rows[possible], 2 * ATOM) - once[possible]
        once[possible] -= ATOM * np.round(extra / ATOM)
        return once

    def log_weights(self, rows: Array, atom: float = ATOM) -> Array:
        """Log-likelihoods that can be compared between rows: each point mass adds `atom`."""
        totals = score_whole_families(self.net, rows, atom)
        for batch in self._batches(rows):
            self._sum_out(batch, totals, atom=atom)
        return totals

    def components(self, rows: Array) -> tuple[Components, Array]:
        """The posterior of the last node's parents, and `log_weights`. That node is continuous."""
        totals, parts = score_whole_families(self.net, rows, ATOM), []
        for batch in self._batches(rows, wanted=len(self.cpds) - 1):
            chances = self._chances(batch, totals)
            indices, settings, records = conditioning.describe_last(*self._arrays(batch), chances)
            parts.append((indices + batch.span.start, settings, records))
        indices, settings, records = map(np.concatenate, zip(*parts, strict=True))
        weights, means, covariances = _split_records(records, self.cpds[-1])
        return Components(
            indices, settings, weights, means[:, :-1], covariances[:, :-1, :-1]
        ), totals

    def draw(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The rows with their gaps filled by a joint posterior draw, and `log_weights`."""
        totals, filled = score_whole_families(self.net, rows, ATOM), rows.copy()
        uniform, normal = rng.random(rows.shape), rng.standard_normal(rows.shape)
        for batch in self._batches(rows):
            drawn, pieces = uniform[batch.span], batch.pieces
            self._sum_out(batch, totals, drawn=drawn)
            owners = np.repeat(
                np.arange(len(drawn)), np.diff(pieces.scope_starts[pieces.piece_starts])
            )
            gaps = owners, pieces.scopes[: len(owners)]
            filled[batch.span][gaps] = drawn[gaps]
        for batch in self._batches(filled):
            conditioning.draw_blocks(*self._arrays(batch), normal[batch.span])
            filled[batch.span] = batch.work.means
        draw_forward(self.net, filled, uniform, normal)  # the gaps on which nothing known depends
        return filled, totals

    def gap_statistics(self, rows: Array, weights: Array) -> tuple[list[list[Any]], Array]:
        """The expected statistics of the families with gaps, in parts by node; and `log_weights`.

        A gap on which nothing known depends tells nothing about its family, and is not counted.
        """
        totals, parts = score_whole_families(self.net, rows, ATOM), []
        offsets = np.cumsum([0, *map(_n_statistics, self.cpds)], dtype=np.int64)
        for batch in self._batches(rows):
            n_cases = np.diff(batch.pieces.case_starts[batch.pieces.piece_starts])
            chances = self._chances(batch, totals) * np.repeat(weights[batch.span], n_cases)
            sums = conditioning.sum_families(*self._arrays(batch), chances, offsets)
            parts.append(list(map(_as_statistics, np.split(sums, offsets[1:-1]), self.cpds)))
        return parts, totals

    def _arrays(self, batch: _Batch) -> tuple[Any, Pieces, Array, conditioning.Workspace]:
        return self.net, batch.pieces, batch.rows, batch.work

    def _batches(self, rows: Array, wanted: int = -1) -> Iterator[_Batch]:
        if wanted < 0 and not _gaps_matter(rows):
            return
        start, size = 0, self.chunk_size
        while start < len(rows):
            span = slice(start, min(start + size, len(rows)))
            *arrays, n_cases, n_gaps = split_rows(self.net, rows[span], wanted)
            n_members = np.diff(arrays[1])
            steps = n_cases * (_CASE_STEPS + (n_members - n_gaps + 1.0) * (n_gaps + 1.0) ** 2)
            if steps.sum() > _STEPS_PER_CALL and span.stop - start > 1:
                size = (span.stop - start) // 2
                continue
            pieces = Pieces._make([*arrays, None])
            self._check_size(pieces, n_cases, n_gaps, steps)
            pieces = pieces._replace(case_starts=np.append(0, n_cases.cumsum()).astype(np.int64))
            yield _Batch(
                span, rows[span], pieces, conditioning.workspace(rows[span], n_gaps.max(initial=0))
            )
            start = span.stop

    def _check_size(self, pieces: Pieces, n_cases: Array, n_gaps: Array, steps: Array) -> None:
        most_gaps = int(n_gaps.max(initial=0))
        what = f"A block of {most_gaps} unknown continuous variables"
        require_memory(8 * most_gaps**2, what, "Give values for some of them.")
        if n_cases.max(initial=0) <= 1:
            return
        worst = steps.argmax()
        scope = pieces.scopes[pieces.scope_starts[worst] : pieces.scope_starts[worst + 1]]
        names = listing((self.cpds[node].name for node in scope), most=5)
        what = f"An exact answer, with a case for each setting of {names},"
        if n_cases.sum() > _MOST_CASES or steps.sum() > _MOST_STEPS:
            raise TooLarge(f"{what} has {n_cases.sum():.3g} cases, which is too many. {_REMEDY}")
        if len(pieces.piece_starts) == 2:
            require_memory(96 * n_cases.sum(), what, _REMEDY)

    def _chances(self, batch: _Batch, totals: Array) -> Array:
        chances = np.zeros(batch.pieces.case_starts[-1])
        self._sum_out(batch, totals, chances=chances)
        return chances

    def _sum_out(
        self,
        batch: _Batch,
        totals: Array,
        *,
        atom: float = ATOM,
        chances: Array | None = None,
        drawn: Array | None = None,
    ) -> None:
        logs = conditioning.weigh_cases(*self._arrays(batch), atom)
        outputs = (
            totals[batch.span],
            np.empty(0) if chances is None else chances,
            np.empty((0, 0)) if drawn is None else drawn,
        )
        done, cell_bytes = 0, 32
        while done < len(batch.rows):
            most_cells = memory_limit() / cell_bytes
            done, cells = sum_out(self.net.sizes, batch.pieces, logs, done, most_cells, *outputs)
            require_memory(cell_bytes * cells, "Summing out the discrete variables", _REMEDY)


def _gaps_matter(rows: Array) -> bool:
    """False if no row has a gap before a known value, so that none can be its ancestor."""
    gaps = np.isnan(rows)
    return bool((gaps[:, :-1] & ~gaps[:, 1:]).any())


def _n_statistics(cpd: Any) -> int:
    if not isinstance(cpd, GaussianCPD):
        return int(cpd.values.size)
    width = len(cpd.continuous_parents) + 1
    return math.prod(np.shape(cpd.variance)) * (1 + width + width**2)


def _as_statistics(sums: Array, cpd: Any) -> Array | MomentFit:
    if not isinstance(cpd, GaussianCPD):
        return sums.reshape(cpd.values.shape)
    return MomentFit(*_split_records(sums.reshape(*np.shape(cpd.variance), -1), cpd))


def _split_records(records: Array, cpd: GaussianCPD) -> tuple[Array, Array, Array]:
    width = len(cpd.continuous_parents) + 1
    products = records[..., 1 + width :].reshape(*records.shape[:-1], width, width)
    return records[..., 0], records[..., 1 : 1 + width], products
