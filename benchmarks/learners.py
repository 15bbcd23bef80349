"""`python -m benchmarks.learners` compares every structure learner, and writes docs/learners.md."""

from functools import partial
from typing import Any

import networkx as nx
import pandas as pd

import pgm
from benchmarks import samples
from benchmarks.harness import ROOT, SHARED_DATA, duration, timed
from benchmarks.pages import machine
from pgm.learning.learn import SEARCHES

NETWORKS = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")
PAGE = """# The learners compared

`python -m benchmarks.learners` writes this page, from the data of the [benchmarks](benchmarks.md).
Each learner has its default options, but `exact_search` has at most 3 parents. A dash marks work
that it refuses. Measured on {machine}.

## Known networks

Each cell is the structural Hamming distance to the true CPDAG, from 10,000 rows, and the time.

{networks}
"""
SACHS = """
## The Sachs data

Protein levels in single cells (Sachs et al., 2005), against 20 known edges. The rows pool several
interventions, which these learners are not told of. Each cell gives the known edges found, the
other edges found, and the structural Hamming distance between the CPDAGs.

{}
"""


def learned(name: str, rows: Any, **options: Any) -> tuple[float, Any]:
    search = partial(SEARCHES[name], rows, **options)
    try:
        return timed(partial(search, max_parents=3) if name == "exact_search" else search, 2, 20)
    except pgm.TooLarge:
        return 0.0, None


def markdown(columns: dict[str, list[str]]) -> str:
    lines = [["Learner", *columns], ["---"] * (len(columns) + 1)]
    lines += zip((f"`{name}`" for name in SEARCHES), *columns.values(), strict=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def against_network(network: str) -> list[str]:
    rows, truth = samples.sample(network)
    return [
        f"{pgm.compare(found, truth)['shd']:.0f} ({duration(seconds)})" if found else "-"
        for seconds, found in (learned(name, rows) for name in SEARCHES)
    ]


def against_sachs(file: str, kind: str) -> list[str]:
    rows = pgm.read_table(SHARED_DATA / "tables" / file)
    truth = nx.DiGraph(pd.read_csv(SHARED_DATA / "tables" / "sachs_edges.csv").to_numpy().tolist())
    results = (pgm.compare(learned(name, rows, kind=kind)[1], truth) for name in SEARCHES)
    return [f"{20 - own['missing']:.0f}, {own['extra']:.0f}, {own['shd']:.0f}" for own in results]


def main() -> None:
    networks = markdown({name: against_network(name) for name in NETWORKS})
    page = PAGE.format(machine=machine(), networks=networks)
    if samples.HAS_SHARED:
        columns = {
            "In three levels": against_sachs("sachs_discrete.csv", "discrete"),
            "Continuous": against_sachs("sachs_continuous.csv.gz", "gaussian"),
        }
        page += SACHS.format(markdown(columns))
    (ROOT / "docs" / "learners.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
