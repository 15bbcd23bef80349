"""Random findings on mixed networks, and their meaning in terms that the twins take."""

import numpy as np

import pgm


def random_case(seed):
    """A network, findings, and the variables that they leave open. Some finding is always soft."""
    rng = np.random.default_rng(seed)
    bn = pgm.examples.random_network(8, n_edges=12, kind="mixed", strength=0.7, random_state=seed)
    row = bn.sample(1, random_state=seed).iloc[0].to_dict()
    names = rng.permutation(bn.variables).tolist()
    reported, narrowed, fixed, _ = (name for name in names if isinstance(bn.cpds[name], pgm.CPD))
    measured, moved, *_ = (name for name in names if not isinstance(bn.cpds[name], pgm.CPD))
    soft = {reported: {state: rng.uniform(0.05, 1) for state in bn.states(reported)[::-1]}}
    findings = {"given": {measured: row[measured]}, "do": {}, "soft": soft}
    if seed % 2:
        findings["given"][narrowed] = set(bn.states(narrowed)[1:])
    for name in (fixed, moved):
        if kind := ("given", "do", "do", None)[rng.integers(4)]:
            findings[kind][name] = row[name]
    targets = [name for name in bn.variables if name not in findings["given"] | findings["do"]]
    return bn, findings, targets


def as_plain_evidence(bn, given, do, soft):
    """A network and plain values that give the same posteriors as these findings.

    An intervention is a seen variable without parents. A likelihood is a seen child.
    """
    cpds, seen, likelihoods = dict(bn.cpds), dict(do), dict(soft)
    for name in do:
        if isinstance(cpds[name], pgm.CPD):
            states = bn.states(name)
            cpds[name] = pgm.CPD(name, states, np.full(len(states), 1 / len(states)))
        else:
            cpds[name] = pgm.GaussianCPD(name)
    for name, value in given.items():
        if isinstance(value, set):
            likelihoods[name] = {state: float(state in value) for state in bn.states(name)}
        else:
            seen[name] = value
    for name, chances in likelihoods.items():
        rows = [[1 - chances[state], chances[state]] for state in bn.states(name)]
        cpds[f"{name} report"] = pgm.CPD(f"{name} report", ["n", "y"], rows, [name])
        seen[f"{name} report"] = "y"
    return pgm.BayesianNetwork(cpds.values()), seen
