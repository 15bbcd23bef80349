"""What is asked of the released files, and how the answers in `files/` were recorded.

Version 0.1.0 ran this script once, to write weighted.*, trials.csv and recorded.json. Those files
are frozen: if a test fails, mend the code, and do not run this again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import pgm

FILES = Path(__file__).parent / "files"
WEIGHTED = [f"weighted.{extension}" for extension in ("json", "bif", "net", "xdsl")]

# Raw rows, with numbers on and beside the bins' edges, gap markers and pooled labels.
ROWS = {
    "hidden": {"xray": ["yes", "no", "no"], "dysp": ["yes", "yes", "no"], "lung": ["yes"] * 3},
    "markov": {
        "Petal.Length": [2.99, 3.0, 4.8],
        "Petal.Width": [0.2, 1.79, 1.8],
        "Sepal.Length": [5.49, 5.5, 9.0],
        "Sepal.Width": [3.4, 2.0, None],
        "Species": ["setosa", "versicolor", "virginica"],
    },
    "noisy": {"Flu": ["no", "yes", None], "Cold": ["no", "yes", "no"], "Fever": ["yes"] * 3},
    "odd_columns": {
        "day": ["2020-03-10", "2020-03-11", "2020-08-13", "2020-06-01"],
        "x": [10.9, 11.0, -99, 31.9],
        "town": ["t0", "t290", "t299", "t24"],
        "flag": [False, False, True, True],
    },
    "penguins_mixed": {
        "species": ["Adelie", "Gentoo", "Chinstrap"],
        "island": ["Dream", "Biscoe", "NA"],
        "bill_length_mm": [38.5, 47.1, 50.2],
        "bill_depth_mm": [18.2, "NA", 19.0],
        "flipper_length_mm": [190.0, 215.0, 198.0],
        "body_mass_g": [3600.0, 5100.0, 3900.0],
        "sex": ["female", "NA", "male"],
        "year": [2007, 2008, 2009],
    },
    "titanic": {
        "Survived": [1, 0, 1],
        "Pclass": [1, 3, 2],
        "Sex": ["female", "male", "female"],
        "Age": [29.0, 11.9, None],
        "SibSp": [0, 4, 1],
        "Parch": [0, 2, 0],
        "Fare": [50.0, 24.99, 10.5],
        "Embarked": ["C", "S", "S"],
    },
    "weighted": {
        "age": [17.9, 18, 64.9, 65, -1],
        "smokes": ["no", "yes", "refused", "no", "yes"],
        "ill": ["no", "no", "yes", "yes", "yes"],
    },
}
INTERVALS = {
    "odd_columns.json": ("x", {"town": "t295"}),
    "penguins_mixed.json": ("flipper_length_mm", {"species": "Gentoo"}),
    "titanic.json": ("Survived", {"Sex": "female", "Age": 30}),
    "weighted.json": ("ill", {"age": 70, "smokes": "yes"}),
}
FITTED = ["hidden.json", *INTERVALS]


def rows_for(name):
    return pd.DataFrame(ROWS[Path(name).stem])


def marginals_of(model):
    """Each variable's probabilities, or its mean and variance."""
    return {
        name: [own.mean, own.variance] if isinstance(own, pgm.Density) else own.tolist()
        for name, own in model.marginals().items()
    }


def layout_of(model):
    """The variables with their states, if any, and the edges."""
    states = [
        [name, None if isinstance(own, pgm.Density) else list(map(repr, model.states(name)))]
        for name, own in model.marginals().items()
    ]
    ends = list if model.graph.is_directed() else sorted
    return {"states": states, "edges": sorted(map(ends, model.graph.edges))}


def report_of(bn):
    report = bn.report
    return {
        "n_rows": report.n_rows,
        "columns": report.columns[["kind", "reason"]].to_dict("index"),
        "notes": report.notes,
        "search": report.search,
        "traces": {name: list(trace.shape) for name, trace in report.traces.items()},
        "thin_settings": len(report.thin_settings),
    }


def interval_of(bn, name):
    return bn.interval(*INTERVALS[name])[["low", "high"]].to_numpy().tolist()


def updated(bn, name):
    rows = rows_for(name)
    return pgm.update(bn, rows, weights=np.arange(1, len(rows) + 1))


def run_trials(path, repeats):
    learners = ["hill_climb", "pc"]
    return pgm.recovery(pgm.examples.sprinkler(), [100, 400], repeats, learners, results=path)


def _survey():
    rng, size = np.random.default_rng(0), 600
    age, smokes = rng.integers(5, 90, size), rng.random(size) < 0.3
    ill = rng.random(size) < 0.05 + 0.4 * (age >= 65) + 0.4 * smokes
    words = np.array(["no", "yes"])
    rows = pd.DataFrame({"age": age, "smokes": words[1 * smokes], "ill": words[1 * ill]})
    rows.loc[::25, "age"], rows.loc[3::30, "smokes"] = -1, "refused"
    return rows.assign(n=rng.integers(1, 4, size))


def _record():
    missing = {"age": [-1], "smokes": ["refused"]}
    bn = pgm.learn(_survey(), weights="n", bins={"age": [18, 65]}, missing=missing)
    for name in WEIGHTED:
        pgm.save(bn, FILES / name)
    run_trials(FILES / "trials.csv", 2)
    recorded = {}
    for name in sorted({*WEIGHTED, *(f"{stem}.json" for stem in ROWS)}):
        model = pgm.load(FILES / name)
        own = recorded[name] = {"layout": layout_of(model), "marginals": marginals_of(model)}
        own["scores"] = model.score_samples(rows_for(name)).tolist()
        if name in FITTED:
            own |= {"report": report_of(model), "updated": marginals_of(updated(model, name))}
        if name in INTERVALS:
            own["interval"] = interval_of(model, name)
    files = (
        f"{json.dumps(name)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in own.items())
        + "\n}"
        for name, own in recorded.items()
    )
    (FILES / "recorded.json").write_text("{\n" + ",\n".join(files) + "\n}\n")


if __name__ == "__main__":
    _record()
