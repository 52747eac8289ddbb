"""``rampsvm audit``."""

from typing import Any

import click

from rampsvm.cli.display import print_table, say
from rampsvm.cli.fitting import fit_and_report, fitting_options, read_for_fit
from rampsvm.cli.options import csv_path
from rampsvm.core.options import LOSSES


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "-o",
    "--output",
    metavar="CSV",
    callback=csv_path,
    help="Write CSV in place of the table; - for stdout.",
)
@click.option(
    "--threshold", type=float, help="List all rows with a lower margin, not the outliers."
)
@fitting_options
def audit(path: str, output: str | None, threshold: float | None, **given: Any) -> None:
    """List the rows whose labels are most likely wrong, the worst first."""
    from rampsvm.data.output import check_writable, csv_text, write_text
    from rampsvm.learn.suspects import rank_suspects

    if given["loss"] not in LOSSES.that(capped=True):
        raise click.UsageError("audit needs a loss that can give rows up: ramp or step")
    if output not in (None, "-"):
        check_writable(str(output), [path])
    dataset, recipe = read_for_fit(path, given)
    suspects = rank_suspects(fit_and_report(path, dataset, recipe), threshold)
    rows = suspects["row"].to_numpy()
    own = {name: suspects[name].tolist() for name in ("given", "predicted")}
    own["margin"] = [f"{margin:.4g}" for margin in suspects["margin"]]
    ids = {c.name + " (id)" * (c.name in (*own, "line")): c.spelling()[rows] for c in dataset.ids}
    columns = {"line": dataset.table.lines[rows].tolist(), **ids, **own}
    cells = list(zip(*columns.values(), strict=True))
    if output == "-":
        click.echo(csv_text(list(columns), cells), nl=False)
    elif output:
        write_text(output, csv_text(list(columns), cells))
    elif cells:
        print_table([dict(zip(columns, row, strict=True)) for row in cells], left=list(ids))
    say(f"{len(cells):,} of {len(dataset.labels):,} rows are suspect")
