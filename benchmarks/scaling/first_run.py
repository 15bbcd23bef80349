"""Commands with nothing compiled, and their start-up once everything is."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pgm
from benchmarks.harness import ROOT, Figure, duration, race, timed
from benchmarks.samples import network

FIRST = ("demo", "query asia lung --given xray=yes", "learn alarm.csv -o model.json")
LATER = (
    "--help",
    "query alarm.bif HR",
    "query pigs.bif",
    "convert alarm.bif alarm.json",
    "convert pigs.bif pigs.json",
    "show alarm.bif -o alarm.png",
    "learn alarm.csv -o model.json",
    "learn alarm-tenfold.csv -o model.json",
    "predict model.json alarm.csv HR -o found.csv",
    "predict model.json alarm-tenfold.csv HR -o found.csv",
)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for own in ("alarm", "pigs"):
            pgm.save(network(own), folder / f"{own}.bif")
        for file, n_rows in (("alarm.csv", 2000), ("alarm-tenfold.csv", 20_000)):
            network("alarm").sample(n_rows, random_state=0).to_csv(folder / file, index=False)

        def seconds(arguments: list[str], cache: str, repeats: int = 1) -> float:
            settings = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(ROOT)}
            process = partial(subprocess.run, cwd=folder, env=settings, capture_output=True)
            return timed(lambda: process([sys.executable, *arguments], check=True), repeats)[0]

        for number, line in enumerate(FIRST):
            command = partial(seconds, ["-m", "pgm", *line.split()], f"cache{number}")
            yield race(f"The first `pgm {line}`", command(), "the second", command())
        yield Figure("`pgm compile`", duration(seconds(["-m", "pgm", "compile"], "whole")))
        imports = seconds(["-c", "import networkx, numba, pandas"], "whole", 2)
        for line in LATER:
            ours = seconds(["-m", "pgm", *line.split()], "whole", 2)
            yield race(f"Then `pgm {line}`", ours, "importing pandas, numba and networkx", imports)
