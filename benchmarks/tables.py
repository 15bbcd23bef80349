"""Raw tables with no options, binning methods on held-out rows, large files and the command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pgm
from benchmarks import samples
from benchmarks.harness import SHARED_DATA, Figure, duration, in_new_process, timed
from pgm.data.prepare import encode, prepare

TABLES = SHARED_DATA / "tables"
BINNINGS = {"default": None, "quantile": "quantile", "width": "width", "3 quantiles": 3}


def run() -> Iterator[Figure]:
    if TABLES.is_dir():
        yield from raw_tables()
    yield from binning()
    yield from thresholds()
    with tempfile.TemporaryDirectory() as folder:
        yield from large_files(Path(folder))
        yield from command(Path(folder))


def raw_tables() -> Iterator[Figure]:
    for name in ("titanic.csv", "penguins.csv", "votes.csv", "adult.csv.gz"):
        seconds, network = timed(lambda name=name: pgm.learn(TABLES / name), repeats=2)
        size = f"{len(network.variables)} variables, {network.graph.number_of_edges()} arcs"
        yield Figure(f"`learn` on raw {name}, no options", f"{duration(seconds)}; {size}")
    network = pgm.learn(TABLES / "titanic.csv")
    rates = pd.read_csv(TABLES / "titanic.csv").groupby(["Sex", "Pclass"])["Survived"].mean()
    worst = max(
        abs(network.query("Survived", given={"Sex": sex, "Pclass": travel_class})[1] - rate)
        for (sex, travel_class), rate in rates.items()
    )
    yield Figure("Titanic: largest error in the six rates of survival", f"{worst:.3f}")
    fares = pd.read_csv(TABLES / "titanic.csv").query("Pclass == 1")["Fare"]
    mean = network.mean("Fare", given={"Pclass": 1})
    yield Figure("Titanic: mean fare of first class", f"{mean:.1f}", f"the rows {fares.mean():.1f}")


def labelled_tables() -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Tables with numbers in them, and the column to predict."""
    from sklearn import datasets

    for name in ("iris", "wine", "breast_cancer"):
        yield name, getattr(datasets, f"load_{name}")(as_frame=True).frame, "target"
    diabetes = datasets.load_diabetes(as_frame=True).frame
    yield "diabetes", diabetes.assign(target=diabetes["target"] > 140), "target"
    shared = {
        "tables/titanic.csv": "Survived",
        "tables/penguins.csv": "sex",
        "tables/clgaussian.test.csv.gz": "B",
        "tables/adult.csv.gz": "income",
    }
    for name, target in shared.items() if TABLES.is_dir() else ():
        yield Path(name).name.split(".")[0], pgm.read_table(SHARED_DATA / name), target


def held_out_loss(rows: pd.DataFrame, target: str, bins: Any) -> float:
    """The log loss of `target` given the rest, over five folds. Binning is not told the target.

    A small table is dealt into folds several times, as one deal says little.
    """
    rows = rows.dropna(subset=target)
    rng, losses = np.random.default_rng(0), []
    deals = [rng.permutation(len(rows)) % 5 for _ in range(max(1, 2000 // len(rows)))]
    for folds, fold in product(deals, range(5 if len(rows) < 5000 else 1)):
        network = pgm.learn(rows[folds != fold], bins=bins)
        test = encode(rows[folds == fold], network.columns.values(), unknown="gap")
        shares = network.predict_proba(test.to_frame().drop(columns=target), target).to_numpy()
        losses += list(-np.log(shares[np.arange(test.n_rows), test.values[test.position(target)]]))
    return float(np.mean(losses))


def binning() -> Iterator[Figure]:
    for name, rows, target in labelled_tables():
        losses = {method: held_out_loss(rows, target, bins) for method, bins in BINNINGS.items()}
        ours = losses.pop("default")
        others = ", ".join(f"{method} {loss:.3f}" for method, loss in losses.items())
        task = f"Binning: held-out log loss on {name}"
        yield Figure(task, f"{ours:.3f}", others, losses["quantile"] / ours)


def effect_kept(rng: np.random.Generator, n_rows: int, low: float, high: float) -> float:
    """The share of an outcome's jump, from 10% to 70% between two quantiles, that the bins keep.

    Three other columns depend on the binned one far more than the outcome does.
    """
    x = rng.permutation(n_rows) / n_rows
    is_inside = (x >= low) & (x < high)
    chances = np.where(is_inside, 0.7, 0.1)
    others = {f"other {k}": x + rng.normal(0, k / 10, n_rows) for k in (1, 2, 3)}
    bins = prepare({"x": x, "outcome": rng.random(n_rows) < chances, **others}).values[0]
    answers = (np.bincount(bins, chances) / np.bincount(bins))[bins]
    return float(answers[is_inside].mean() - 0.1) / 0.6


def thresholds() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    stretches = {"top 1%": (0.99, 1), "bottom 2%": (0, 0.02), "a band of 2%": (0.55, 0.57)}
    for name, ends in stretches.items():
        kept = [[effect_kept(rng, n, *ends) for _ in range(20)] for n in (500, 2000, 10_000)]
        task = f"Binning: effect kept in {name} of 500, 2,000 and 10,000 rows"
        yield Figure(task, ", ".join(f"{share:.0%}" for share in np.mean(kept, axis=1)))
    noise = [prepare(dict(enumerate([*x[1:], x[0] < 0.3]))) for x in rng.random((50, 11, 1000))]
    fitted = ["equal counts" not in own.reason for table in noise for own in table.columns[:10]]
    yield Figure("Binning: columns of noise that get fitted cuts", f"{np.mean(fitted):.1%}")


def learn_file(path: str) -> tuple[float, float, int]:
    """The seconds taken to read the file and to learn from it, and the SHD."""
    started = time.perf_counter()
    table = prepare(path)
    read = time.perf_counter()
    network = pgm.learn(table)
    return (
        read - started,
        time.perf_counter() - read,
        int(pgm.compare(network, samples.network("alarm"))["shd"]),
    )


def write_parquet(path: Path, millions: int) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema([(name, pa.string()) for name in samples.network("alarm").variables])
    with parquet.ParquetWriter(path, schema) as writer:
        for part in range(millions):
            rows = samples.network("alarm").sample(10**6, random_state=part)
            texts = rows.apply(lambda column: column.cat.rename_categories(str))
            writer.write_table(pa.table(texts[schema.names]).cast(schema))


def large_files(folder: Path) -> Iterator[Figure]:
    from pgm.data.io.write import write_table

    files = {f"{size:,} rows from CSV": folder / f"{size}.csv" for size in (10**5, 10**6)}
    for path in files.values():
        write_table(samples.network("alarm").sample(int(path.stem), random_state=0), path)
    files["10,000,000 rows from Parquet"] = folder / "alarm.parquet"
    write_parquet(folder / "alarm.parquet", millions=10)
    for task, path in files.items():
        (reading, learning, shd), megabytes = in_new_process(learn_file, str(path))
        times = f"{duration(reading)} to read, {duration(learning)} to learn"
        yield Figure(f"alarm, {task}", f"{times}; peak {megabytes:.0f} MB; SHD {shd}")


def command(folder: Path) -> Iterator[Figure]:
    pgm.examples.asia().sample(2000, random_state=0).to_csv(folder / "small.csv", index=False)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    arguments = [sys.executable, "-m", "pgm", "learn", "small.csv", "-o", "model.json"]

    def learn() -> None:
        subprocess.run(arguments, cwd=folder, env=settings, check=True, capture_output=True)

    yield Figure("`pgm learn` process, first ever run", duration(timed(learn, repeats=1)[0]))
    yield Figure("`pgm learn` process, once compiled", duration(timed(learn, budget=5)[0]))
