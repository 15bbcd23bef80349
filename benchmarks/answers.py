"""How well one network, learned with no options, answers questions about a real table."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pgm
from benchmarks import samples
from benchmarks.harness import SHARED_DATA, Figure, duration, timed

POPULATIONS = {
    "tables/adult": ["fnlwgt", "native-country", "education-num", "capital-gain", "capital-loss"],
    "real/credit_data": [],
    "real/telco": ["customerID", "State"],
}
TARGETS = {
    "real/telco": ("Churn", ["customerID", "State"]),
    "real/german": ("default", []),
    "real/heart918": ("HeartDisease", []),
    "real/credit_data": ("Status", []),
    "real/perth": ("raintomorrow", ["risk_mm"]),
    "real/bfi": ("gender", ["age"]),
}
SAMPLE_SIZE, N_SAMPLES, N_QUESTIONS, LEAST_SHARE = 1500, 5, 60, 0.04

Question = tuple[str, Any, dict[str, Any]]  # a column, a state of it, and the subgroup


def run() -> Iterator[Figure]:
    if SHARED_DATA.is_dir():
        yield from subgroups()
        yield from prediction()
        yield from speed()
    yield from sparse_networks()


def complete_rows(name: str, dropped: list[str]) -> pd.DataFrame:
    rows = pd.read_csv(SHARED_DATA / f"{name}.csv.gz", na_values=["?", " "])
    rows = rows.drop(columns=["rownames", *dropped], errors="ignore")
    return rows.dropna().reset_index(drop=True)


def population(name: str) -> pd.DataFrame:
    rows = complete_rows(name, POPULATIONS[name])
    for column in rows.select_dtypes("number"):
        if rows[column].nunique() > 12:
            rows[column] = pd.qcut(rows[column], 4, labels=False, duplicates="drop")
    return rows.astype("category")


def members(rows: pd.DataFrame, given: dict[str, Any]) -> np.ndarray:
    return np.logical_and.reduce([(rows[name] == own).to_numpy() for name, own in given.items()])


def questions(people: pd.DataFrame, rng: np.random.Generator) -> Iterator[Question]:
    """One column given one or two others, at a random member's values."""
    while True:
        target, *names = rng.choice(people.columns, rng.integers(2, 4), replace=False).tolist()
        member = people.iloc[rng.integers(len(people))]
        given = {name: member[name] for name in names}
        if members(people, given).mean() >= LEAST_SHARE:
            yield target, member[target], given


def trials(people: pd.DataFrame, learner: Any) -> pd.DataFrame:
    """A row for each question: the errors and widths of the network and of the raw rate."""
    found = []
    for seed in range(N_SAMPLES):
        sample = people.sample(SAMPLE_SIZE, replace=True, random_state=seed)
        bn, asked = learner(sample), questions(people, np.random.default_rng(seed))
        for _ in range(N_QUESTIONS):
            target, state, given = next(asked)
            truth, seen = ((own[target] == state)[members(own, given)] for own in (people, sample))
            answer, low, high = bn.interval(target, given).loc[state]
            true, raw = truth.mean(), seen.mean()
            found.append(
                {
                    "error": abs(answer - true),
                    "raw error": abs(raw - true),
                    "covers": low - 1e-4 <= true <= high + 1e-4,
                    "width": high - low,
                    "raw width": 2 * 1.96 * np.sqrt(raw * (1 - raw) / len(seen)),
                }
            )
    return pd.DataFrame(found)


def _figures(task: str, found: list[pd.DataFrame]) -> Iterator[Figure]:
    mean = pd.concat(found).mean()
    for what, shown in (("error", "mean error"), ("width", "width of the 95% intervals")):
        ours, raw = mean[what], mean[f"raw {what}"]
        yield Figure(f"{task}: {shown}", f"{ours:.4f}", f"raw rate {raw:.4f}", raw / ours)
    each = ", ".join(f"{own['covers'].mean():.0%}" for own in found)
    yield Figure(f"{task}: intervals that cover", f"{mean['covers']:.1%} ({each})")


def subgroups() -> Iterator[Figure]:
    found = [trials(population(name), pgm.learn) for name in POPULATIONS]
    yield from _figures("Subgroups of adult, credit_data and telco", found)


def sparse_networks() -> Iterator[Figure]:
    names = ["child", "insurance", "alarm"]
    learned, fitted = [], []
    for truth in map(samples.network, names):
        people = truth.sample(300_000, random_state=0)
        learned.append(trials(people, pgm.learn))
        fitted.append(trials(people, lambda rows, graph=truth.graph: pgm.fit(graph, rows)))
    task = f"Subgroups of {', '.join(names)}"
    yield from _figures(f"{task}; learned", learned)
    yield from _figures(f"{task}; true graph", fitted)


def prediction() -> Iterator[Figure]:
    losses = {}
    for name, (target, dropped) in TARGETS.items():
        rows, found = complete_rows(name, dropped), []
        inputs, classes = pd.get_dummies(rows.drop(columns=target)).to_numpy(float), rows[target]
        for train, test in KFold(3, shuffle=True, random_state=0).split(rows):
            with warnings.catch_warnings(action="ignore"):  # of labels that a fold has not seen
                ours = pgm.learn(rows.iloc[train]).predict_proba(
                    rows.iloc[test], target, unknown="gap"
                )
            peers = (
                make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000)),
                HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05, random_state=0),
            )
            chances = [
                ours[sorted(ours)].to_numpy(),
                *(
                    own.fit(inputs[train], classes[train]).predict_proba(inputs[test])
                    for own in peers
                ),
            ]
            found.append([log_loss(classes[test], own) for own in chances])
        ours, logistic, _ = losses[name] = np.mean(found, axis=0)
        task = f"Log loss of {target} in {name.partition('/')[2]}, with no target given"
        yield Figure(task, f"{ours:.3f}", f"logistic regression {logistic:.3f}", logistic / ours)
    ours, *theirs = np.mean(list(losses.values()), axis=0)
    for peer, loss in zip(("logistic regression", "gradient boosting"), theirs, strict=True):
        yield Figure("Log loss, mean of the six", f"{ours:.3f}", f"{peer} {loss:.3f}", loss / ours)


def speed() -> Iterator[Figure]:
    for name, dropped in (("telco", ["customerID", "State"]), ("bfi", ["rownames"])):
        rows = pd.read_csv(SHARED_DATA / "real" / f"{name}.csv.gz").drop(columns=dropped)
        seconds, bn = timed(lambda rows=rows: pgm.learn(rows), 2)
        rng, people = np.random.default_rng(0), bn.sample(1000, random_state=0)
        asked = [own for own, _ in zip(questions(people, rng), range(30), strict=False)]
        query, interval = (
            timed(lambda ask=ask, asked=asked: [ask(t, given) for t, _, given in asked], 2)[0] / 30
            for ask in (bn.query, bn.interval)
        )
        task = f"{name}, {rows.shape[1]} columns, {len(bn.weak_edges)} weak edges"
        times = ", ".join(map(duration, (seconds, query, interval)))
        yield Figure(f"{task}: learn, a query, an interval", times)
