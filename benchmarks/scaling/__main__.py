"""`python -m benchmarks.scaling` writes docs/scaling.md. With a suite's name, it only prints."""

import sys

from benchmarks.pages import write_page

SUITES = {
    "searches": "Searches on tall and weighted tables",
    "wide": "Wide tables",
    "gaps": "Gaps and mixed tables",
    "reading": "Reading",
    "gaussian": "Gaussian and mixed answers",
    "hard": "Hard inference",
    "anytime": "Inference under a time limit",
    "estimators": "Estimators",
    "first_run": "The first run",
}
METHOD = """# Scaling

`python -m benchmarks.scaling` writes this page in one run, by the method of
[the benchmarks](benchmarks.md). It holds the awkward cases: tall, wide, weighted, mixed and gappy
tables, files, hard networks and the first run. Where no peer does the job, the yardstick is a
simpler or smaller job. The ratio is the yardstick's time over ours, so 0.1 means ten times as long.
pandas reads a CSV of over 5 MB on all cores, and pgmkit on one.

The hard problems are from the UAI 2014 competition, under the default memory limit. pyAgrum's
junction tree gets 20 seconds and 8 GiB. The published marginals of linkage_15 are not exact: they
give probability 0 to states that are possible.
"""

if __name__ == "__main__":
    write_page("scaling.md", METHOD, "benchmarks.scaling", SUITES, sys.argv[1:])
