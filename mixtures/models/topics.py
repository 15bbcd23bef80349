"""Latent Dirichlet allocation, by variational EM."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln
from sklearn.utils import Tags

from pgm.core.em import EMResult, run_em
from pgm.core.errors import PGMError, check_count, check_number
from pgm.core.jit.kernels import helper, summing_kernel
from pgm.core.labels import by_column
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array, Name, RandomState
from pgm.data.estimator import Rows, labelled
from pgm.estimators import Transformer, parametrized

_BLOCK_DOCUMENTS, _MOST_UPDATES, _SETTLED = 512, 100, 1e-3


@parametrized
class TopicModel(Transformer):
    """Each row of term counts is a blend of topics, and each topic a distribution over terms.

    Parameters
    ----------
    n_components
        The number of topics.
    doc_topic_prior, topic_word_prior
        The Dirichlet concentrations of blends and of topics. None is 1 / `n_components`.
    n_init
        The number of starts, of which the best is kept.
    tol
        A run stops when the bound gains less than this for each word.

    Attributes
    ----------
    components_
        Each topic's pseudo-count of each term.
    trace_
        The variational bound after each iteration.

    >>> counts = pd.DataFrame({"cat": [9, 0], "dog": [7, 0], "tax": [0, 8], "law": [0, 6]})
    >>> sorted(TopicModel(2).fit(counts).top_terms(2).to_numpy().T.tolist())
    [['cat', 'dog'], ['tax', 'law']]
    """

    _takes_sparse = True

    n_components: int = 10
    _: KW_ONLY
    doc_topic_prior: float | None = None
    topic_word_prior: float | None = None
    n_init: int = 1
    max_iter: int = 100
    tol: float = 1e-5
    random_state: RandomState = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the topics."""
        counts = self._counts(self._rows(X, fitting=True))
        n_topics = check_count("n_components", self.n_components, least=1)
        if not counts.sum():
            raise PGMError("Every count is zero, so there are no topics to find.")
        self._blend_prior = _prior("doc_topic_prior", self.doc_topic_prior, n_topics)
        self._term_prior = _prior("topic_word_prior", self.topic_word_prior, n_topics)
        blends = np.empty((counts.shape[0], n_topics))

        def start(rng: np.random.Generator) -> Array:
            blends[:] = 1.0
            return rng.gamma(100.0, 0.01, (n_topics, counts.shape[1]))

        result: EMResult[Array, Array] = run_em(
            start,
            lambda topics: self._expect(topics, counts, blends),
            lambda expected: expected + self._term_prior,
            n_rows=counts.sum(),
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=check_number("tol", self.tol),
            random_state=self.random_state,
        )
        self.components_ = result.parameters
        self.converged_, self.n_iter_, self.trace_ = result.converged, result.n_iter, result.trace
        return self

    def transform(self, X: Any) -> Any:
        """Each topic's share of each row."""
        rows = self._rows(X)
        blends = self._infer(self._counts(rows))[0]
        return labelled(blends / blends.sum(axis=1, keepdims=True), rows)

    def score(self, X: Any, y: Any = None) -> float:
        """The variational lower bound on the log-likelihood of the rows."""
        return self._infer(self._counts(self._rows(X)))[1]

    def perplexity(self, X: Any) -> float:
        """exp(-`score` per word). Lower is better."""
        counts = self._counts(self._rows(X))
        return math.exp(-self._infer(counts)[1] / counts.sum())

    def top_terms(self, n_terms: int = 10, terms: Any = None) -> pd.DataFrame:
        """A column for each topic, with its likeliest terms.

        Parameters
        ----------
        n_terms
            How many to list.
        terms
            A name for each column of the counts. None takes the table's own.
        """
        self._check_fitted()
        terms = by_column("terms", terms, self._input_names)
        names = pd.Index(self._column_names() if terms is None else terms).to_numpy()
        if len(names) != self.n_features_in_:
            raise PGMError(f"There are {self.n_features_in_} columns, but {len(names)} terms.")
        order = np.argsort(-self.components_, axis=1, kind="stable")[:, :n_terms]
        return pd.DataFrame(names[order].T).rename_axis(columns="topic")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _names_out(self, names: Array) -> list[Name]:
        return [f"topic{at}" for at in range(len(self.components_))]

    def _counts(self, rows: Rows) -> csr_array:
        counts = csr_array(self._numbers(rows))
        if (counts.data < 0).any():
            name = self._column_names()[counts.indices[counts.data.argmin()]]
            raise PGMError(f"Negative values in data: column {name!r} does not hold counts.")
        return counts

    def _infer(self, counts: csr_array) -> tuple[Array, float]:
        blends = np.ones((counts.shape[0], len(self.components_)))
        return blends, self._expect(self.components_, counts, blends)[1]

    def _expect(self, topics: Array, counts: csr_array, blends: Array) -> tuple[Array, float]:
        """The expected counts by topic and term, and the bound. Improves `blends` in place."""
        logs = digamma(topics) - digamma(topics.sum(axis=1, keepdims=True))
        peaks = logs.max(axis=0)
        affinities = np.ascontiguousarray(np.exp(logs - peaks).T)
        starts, terms = counts.indptr.astype(np.int64), counts.indices.astype(np.int64)

        def work(rows: slice) -> tuple[Array, float]:
            own = starts[rows.start : rows.stop + 1]
            return _update(own, terms, counts.data, affinities, self._blend_prior, blends[rows])

        expected, bound = np.zeros_like(affinities), float(counts.sum(axis=0) @ peaks)
        for more, part in thread_results(work, chunks(len(blends), _BLOCK_DOCUMENTS), self.n_jobs):
            expected += more
            bound += part
        prior, n_terms = self._term_prior, topics.shape[1]
        bound += ((prior - topics) * logs + gammaln(topics) - gammaln(prior)).sum()
        bound += (gammaln(prior * n_terms) - gammaln(topics.sum(axis=1))).sum()
        return expected.T, float(bound)


def _prior(name: str, value: float | None, n_topics: int) -> float:
    return 1 / n_topics if value is None else check_number(name, value, positive=True)


@summing_kernel
def _update(
    starts: Array, terms: Array, counts: Array, affinities: Array, prior: float, blends: Array
) -> tuple[Array, float]:
    """Infer each document's blend afresh, which escapes poor optima, but never for the worse."""
    n_topics = blends.shape[1]
    expected, total = np.zeros(affinities.shape), 0.0
    pulls, fresh = np.empty(n_topics), np.empty(n_topics)
    for document, blend in enumerate(blends):
        span = slice(starts[document], starts[document + 1])
        own, amounts = affinities[terms[span]], counts[span]
        fresh[:] = 1.0
        for _ in range(_MOST_UPDATES):
            _fill_pulls(fresh, pulls)
            updated = prior + pulls * np.dot(amounts / (np.dot(own, pulls) + 1e-300), own)
            change = np.abs(updated - fresh).mean()
            fresh[:] = updated
            if change < _SETTLED:
                break
        if _bound(own, amounts, fresh, prior, pulls) > _bound(own, amounts, blend, prior, pulls):
            blend[:] = fresh
        total += _bound(own, amounts, blend, prior, pulls)
        scaled = amounts / (np.dot(own, pulls) + 1e-300)
        for at, term in enumerate(terms[span]):
            for topic in range(n_topics):
                expected[term, topic] += scaled[at] * own[at, topic] * pulls[topic]
    return expected, total


@helper
def _bound(own: Array, amounts: Array, blend: Array, prior: float, pulls: Array) -> float:
    _fill_pulls(blend, pulls)
    whole = blend.sum()
    bound = np.dot(amounts, np.log(np.dot(own, pulls) + 1e-300))
    for share in blend:
        bound += (prior - share) * (_digamma(share) - _digamma(whole))
        bound += math.lgamma(share) - math.lgamma(prior)
    return bound + math.lgamma(prior * len(blend)) - math.lgamma(whole)


@helper
def _fill_pulls(blend: Array, pulls: Array) -> None:
    """exp E[log share] of each topic."""
    whole = _digamma(blend.sum())
    for topic in range(len(blend)):
        pulls[topic] = math.exp(_digamma(blend[topic]) - whole)


@helper
def _digamma(value: float) -> float:
    shift = 0.0
    while value < 8.0:
        shift -= 1.0 / value
        value += 1.0
    square = 1.0 / (value * value)
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return shift + math.log(value) - 0.5 / value - series
