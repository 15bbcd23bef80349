"""The commands that use a saved network: query, mpe, show, sample, predict, check and convert."""

from typing import Any

import click

import pgm
from pgm.cli import options
from pgm.cli.findings import finding_options, findings, name_in
from pgm.cli.learning import describe
from pgm.core.errors import PGMError

Texts = tuple[str, ...]

_time_limit = click.option(
    "--time-limit", type=float, metavar="SECONDS", help="Settle for the best answer by then."
)


@click.command()
@click.argument("network")
@click.argument("targets", nargs=-1)
@finding_options
@click.option("--by", multiple=True, metavar="NAME", help="One answer for each of its states.")
@click.option("--interval", is_flag=True, help="Add a 95% credible interval.")
@click.option("--estimate", metavar="METHOD", help="Sample: auto, likelihood_weighting or gibbs.")
@_time_limit
def query(
    network: str,
    targets: Texts,
    given: Texts,
    do: Texts,
    by: Texts,
    interval: bool,
    estimate: str,
    time_limit: float | None,
) -> None:
    """Print the posterior of TARGETS, or of every variable.

    \b
    pgm query model.json Survived --given Sex=female --given Age=30
    """
    model = options.open_network(network)
    evidence = {"given": findings(model, given), "do": findings(model, do)}
    names = [name_in(model, text) for text in targets]
    estimate = estimate or ("" if time_limit is None else "auto")
    if bool(by or interval) + bool(estimate) > bool(names):
        raise PGMError(
            "--by, --interval, --estimate and --time-limit need a target, and the first two do not "
            "go with the last two."
        )
    groups = [name_in(model, text) for text in by] or None
    asked = names[0] if len(names) == 1 else names
    if not names:
        answers = list(model.marginals(**evidence).items())
    elif estimate:
        method = None if estimate == "auto" else estimate
        answers = [(asked, model.estimate(asked, method=method, time_limit=time_limit, **evidence))]
    elif interval:
        if not hasattr(model, "interval"):
            raise PGMError("--interval needs a Bayesian network that was fitted to rows.")
        answers = [(asked, model.interval(asked, by=groups, **evidence))]
    else:
        answers = [(asked, model.query(asked, by=groups, **evidence))]
    click.echo("\n\n".join(_as_text(*answer) for answer in answers))


@click.command()
@click.argument("network")
@finding_options
@_time_limit
def mpe(network: str, given: Texts, do: Texts, time_limit: float | None) -> None:
    """Print the most probable states of all that is not given."""
    model = options.open_network(network)
    found = model.mpe(findings(model, given), do=findings(model, do), time_limit=time_limit)
    states = (f"{name}={state}" for name, state in found.assignment.items())
    click.echo("\n".join([*states, "", found.summary]))


def _as_text(name: Any, answer: Any) -> str:
    if hasattr(answer, "covariance"):
        answer = answer.covariance.add_prefix("covariance with ").assign(mean=answer.mean)
    if hasattr(answer, "to_string"):
        return answer.to_string(float_format="{:.6g}".format)
    return f"{name}\n{answer}"


@click.command()
@click.argument("network")
@click.argument("variables", nargs=-1)
@finding_options
@click.option("-o", "--output", metavar="FILE", help="Draw it in a .png, .svg or .pdf file.")
@options.weak
def show(
    network: str, variables: Texts, given: Texts, do: Texts, output: str | None, weak: Any
) -> None:
    """Describe or draw a network.

    With VARIABLES, print their tables, or draw only their Markov blankets. With findings, the
    picture shows posteriors.
    """
    model = options.open_network(network)
    names = [name_in(model, text) for text in variables]
    seen, forced = findings(model, given), findings(model, do)
    if output is not None:
        around = names or None
        options.save_picture(lambda: model.plot(seen, do=forced, around=around, weak=weak), output)
    elif seen or forced:
        raise PGMError("Findings are shown in a picture: add -o network.png, or use pgm query.")
    elif names and hasattr(model, "cpds"):
        for name in names:
            model.markov_blanket(name)  # Says why, if the column was left out.
            click.echo(f"{model.cpds[name]!r}\n{_as_text(name, model.cpds[name].to_frame())}\n")
    else:
        click.echo(describe(model))


@click.command()
@click.argument("network")
@click.option("-n", "--rows", default=1000, show_default=True, help="How many rows.")
@finding_options
@options.seed
@options.rows_output
def sample(network: str, rows: int, given: Texts, do: Texts, seed: int, output: str | None) -> None:
    """Draw rows from a network."""
    model = options.open_network(network)
    seen, forced = findings(model, given), findings(model, do)
    options.put_rows(model.sample(rows, seen, do=forced, random_state=seed), output)


@click.command()
@click.argument("network")
@options.table_argument
@click.argument("target")
@options.unknown
@options.rows_output
def predict(
    network: str, table: Any, target: str, missing: Any, unknown: str, output: str | None
) -> None:
    """Add a prediction of TARGET, with probabilities, to each row."""
    from pgm.data.io.read import PARQUET, read_table, read_with_copy
    from pgm.data.io.write import check_writable

    model = options.open_network(network)
    name = name_in(model, target)
    options.check_folder(output)
    if output is not None and check_writable(output) in PARQUET:  # It holds values, not text.
        rows = copy = read_table(table, missing, model.columns)
    else:
        rows, copy = read_with_copy(table, missing, model.columns)
    found = model.predict_proba(rows, name, unknown=unknown, missing=missing)
    if model.columns[name].is_discrete:
        added = {f"predicted {name}": found.idxmax(axis=1)}
        added |= {f"P({name}={state})": found.iloc[:, at] for at, state in enumerate(found.columns)}
    else:
        added = {f"predicted {name}": found["mean"], f"variance of {name}": found["variance"]}
    if taken := [heading for heading in added if heading in rows]:
        raise PGMError(f"The table already has a column {taken[0]!r}. Rename or remove it.")
    result = copy.assign(**{heading: values.array for heading, values in added.items()})
    options.put_rows(result, output, n_copied=copy.shape[1])


@click.command()
@click.argument("network")
@options.table_argument
@click.option("--top", default=10, show_default=True, help="The most subgroups to list.")
@options.weighing
@options.unknown
@options.seed
@click.option("-o", "--output", metavar="FILE", help="Also save them: .csv, .tsv or .parquet.")
def check(network: str, table: Any, seed: int, output: str | None, **given: Any) -> None:
    """List the subgroups in which a network and a table disagree most."""
    from pgm.models.findings import findings_in

    model = options.open_network(network)
    if not hasattr(model, "check"):
        raise PGMError("check needs a Bayesian network.")
    options.check_folder(output)
    if table.header is False and (given["weights"] or "").isdecimal():
        given["weights"] = int(given["weights"])
    found = model.check(table, random_state=seed, **given)
    subgroups = [", ".join(map(str, findings_in(given=own))) for own in found["given"]]
    found = found.assign(given=[own or "all rows" for own in subgroups])
    found = found.astype({"target": str, "state": str})
    if output is not None:
        options.put_rows(found, output)
    shown = found.drop(columns=["flagged", "exact"] if found["exact"].all() else "flagged")
    formats: Any = {"rows": "{:,.0f}".format, "z": "{:+.1f}".format, "p_adjusted": "{:.2g}".format}
    click.echo(shown.to_string(index=False, formatters=formats, float_format="{:.4g}".format))
    n_flagged = found["flagged"].sum()
    which = {0: "None of these is", 1: "The first is"}.get(n_flagged, f"The first {n_flagged} are")
    click.echo(f"\n{which} beyond chance, given how many subgroups were looked at.")


@click.command()
@click.argument("network")
@click.argument("output")
@options.weak
def convert(network: str, output: str, weak: Any) -> None:
    """Save a network in another format.

    The extension says which: .json, .bif, .xmlbif, .net, .xdsl, .dsc, .uai or .dot, and then
    perhaps .gz.
    """
    pgm.save(options.open_network(network), output, weak=weak)


COMMANDS = (query, mpe, show, sample, predict, check, convert)
