"""``rampsvm audit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import fitting, options
from rampsvm.cli.display import print_table, say
from rampsvm.core.options import AUTO, LOSSES

if TYPE_CHECKING:
    from rampsvm.data.dataset import Dataset
    from rampsvm.learn.verdicts import Verdicts

_SHOWN_FEATURES = 6  # which leave a terminal room for the rest


def _list_path(_context: Any, _parameter: Any, path: str | None) -> str | None:
    if path and path.lower().endswith((".xls", ".parquet")):
        raise click.BadParameter("name it .csv or .xlsx")
    return path


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "-o",
    "--output",
    metavar="LIST",
    callback=_list_path,
    help="Write CSV or xlsx in place of the table; - for stdout.",
)
@click.option(
    "--threshold", type=float, help="Suspect all rows of a lower margin, or a larger residual."
)
@click.option("--all-rows", is_flag=True, help="List every row, and mark the suspects.")
@click.option("--model", metavar="MODEL", help="Judge by this model file, and fit nothing.")
@fitting.fitting_options
def audit(
    path: str, output: str | None, threshold: float | None, all_rows: bool, **given: Any
) -> None:
    """List the rows whose labels are most likely wrong, the worst first.

    Each row is judged by models that did not see it, with a kernel of their own choice. With -C,
    the list is of the rows that the ramp-loss SVM gives up. With --loss ramp-regression it is of
    the wrong values in a numeric target.
    """
    from rampsvm.data.output import check_writable
    from rampsvm.learn.corrections import suspect_columns

    if given["loss"] not in LOSSES.that(capped=True):
        raise click.UsageError(
            "audit needs a loss that can give rows up: ramp, step or ramp-regression"
        )
    if output not in (None, "-"):
        check_writable(str(output), options.inputs(path, given["model"], *given["corrections"]))
    dataset, verdicts = _judge(path, given)
    suspects = verdicts.ranked(threshold, all_rows)
    _write(suspect_columns(dataset, suspects, None if output else _SHOWN_FEATURES), output)
    count = suspects["suspect"].sum() if all_rows else len(suspects)
    say(f"{count:,} of {len(dataset.labels):,} rows are suspect")


def _judge(path: str, given: dict[str, Any]) -> "tuple[Dataset, Verdicts]":
    from rampsvm.data.reader import read
    from rampsvm.learn import verdicts
    from rampsvm.learn.model_file import load

    reading, lists = options.take_reading(given), given.pop("corrections")
    predictor, jobs = load(model) if (model := given.pop("model")) else None, given.pop("jobs")
    by_outliers, regression = verdicts.needs_a_fit(given), LOSSES[given["loss"]].regression
    if predictor and (by_outliers or options.was_typed("kernel")):
        raise click.UsageError("with --model nothing is fitted, so a fit's options have no use")
    if not by_outliers and not options.was_typed("kernel"):
        given["kernel"] = AUTO
    recipe = fitting.take_recipe(given)
    dataset = predictor.read(path, reading) if predictor else read(path, reading, regression, True)
    dataset = fitting.settle_labels(path, dataset, given["loss"], lists)
    if by_outliers:
        return dataset, verdicts.by_outliers(fitting.fit_and_report(path, dataset, recipe, jobs))
    with fitting.working(path, jobs) as workers:
        if predictor:
            found = verdicts.by_model(dataset, predictor)
        else:
            found = verdicts.by_evidence(dataset, recipe, workers)
    for note in found.notes:
        say(f"  {note}")
    return dataset, found


def _write(columns: list[tuple[str, list[Any]]], output: str | None) -> None:
    from rampsvm.data.output import csv_text, write_text, write_xlsx
    from rampsvm.learn.corrections import ANSWERS

    header, cells = zip(*columns, strict=True)
    rows = list(zip(*cells, strict=True))
    if output == "-":
        click.echo(csv_text(header, rows), nl=False)
    elif output and Path(output).suffix.lower() == ".xlsx":
        write_xlsx(output, header, rows)
    elif output:
        write_text(output, csv_text(header, rows))
    elif rows:
        table = [
            {k: v for k, v in zip(header, row, strict=True) if k not in ANSWERS} for row in rows
        ]
        print_table(table, left=[name for name, cells in columns if isinstance(cells[0], str)])
