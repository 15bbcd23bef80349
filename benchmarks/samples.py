"""Networks and samples: the standard ones if they are at hand, or else generated ones."""

from collections.abc import Iterator

import networkx as nx
import pandas as pd

import pgm
from benchmarks.harness import SHARED_DATA

SIZES = {
    "child": 20,
    "insurance": 27,
    "alarm": 37,
    "hailfinder": 56,
    "hepar2": 70,
    "win95pts": 76,
    "andes": 223,
    "pigs": 441,
}
HAS_STANDARD = SHARED_DATA.is_dir()


def label(name: str) -> str:
    """What the table calls a network."""
    return name if HAS_STANDARD else f"a random stand-in for {name}"


def network(name: str) -> pgm.BayesianNetwork:
    if HAS_STANDARD:
        return pgm.load(SHARED_DATA / "networks" / f"{name}.bif.gz")
    return pgm.examples.random_network(SIZES.get(name, 50), random_state=len(name))


def sample(name: str) -> tuple[pd.DataFrame, nx.DiGraph]:
    """10,000 rows as categoricals, and the true graph."""
    if not HAS_STANDARD:
        return network(name).sample(10_000, random_state=0), network(name).graph
    path = SHARED_DATA / "recovery" / f"{name}.csv.gz"
    rows = pd.read_csv(path, dtype="category", keep_default_na=False)
    return rows, _graph(rows, path.with_name(f"{name}.edges.csv"))


def published() -> Iterator[pgm.BayesianNetwork]:
    """Networks from applied papers."""
    if not HAS_STANDARD:
        for size in range(10, 50, 4):
            yield pgm.examples.random_network(size, random_state=size)
    for path in sorted((SHARED_DATA / "published").glob("*.json.gz")):
        yield pgm.load(path)


def gaussian_samples() -> Iterator[tuple[pd.DataFrame, nx.DiGraph]]:
    if not HAS_STANDARD:
        for size in (45, 45, 65, 105):
            bn = pgm.examples.random_network(size, kind="gaussian", random_state=size)
            yield bn.sample(2000, random_state=0), bn.graph
    for path in sorted((SHARED_DATA / "gaussian").glob("*.csv.gz")):
        rows = pd.read_csv(path)
        yield rows, _graph(rows, path.with_name(path.name.replace(".csv.gz", ".edges.csv")))


def _graph(rows: pd.DataFrame, edges: object) -> nx.DiGraph:
    graph = nx.empty_graph(rows.columns, nx.DiGraph)
    graph.add_edges_from(pd.read_csv(edges, dtype=str).to_numpy())
    return graph
