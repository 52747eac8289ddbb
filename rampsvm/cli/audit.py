"""``rampsvm audit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import fitting, options
from rampsvm.cli.display import print_table, say
from rampsvm.cli.flags import as_usage
from rampsvm.core.errors import InputError
from rampsvm.core.options import LOSSES

if TYPE_CHECKING:
    from rampsvm.data.dataset import Dataset
    from rampsvm.data.table import ReadOptions
    from rampsvm.learn.pipeline import Recipe
    from rampsvm.learn.verdicts import Verdicts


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
@click.option("--model", metavar="MODEL", help="Judge new rows by this model file.")
@click.option(
    "--probabilities",
    metavar="FILE",
    help="Judge by your own model's held-out probabilities: a row for each row, a column a class.",
)
@fitting.fitting_options
def audit(
    path: str, output: str | None, threshold: float | None, all_rows: bool, **given: Any
) -> None:
    """List the rows whose labels are most likely wrong, the worst first.

    Each row is judged by models that did not see it, with a kernel of their own choice. With -C,
    the list is of the rows that the ramp-loss SVM gives up, and those that every optimum gives up
    are marked as proved. With --loss ramp-regression it is of
    the wrong values in a numeric target.
    """
    from rampsvm.data.output import check_writable
    from rampsvm.learn.answers.listing import suspect_columns

    if output:
        inputs = path, given["model"], given["probabilities"], *given["corrections"]
        check_writable(output, options.inputs(*inputs))
        _check_not_edited(output)
    dataset, verdicts = _judge(path, given)
    suspects = verdicts.ranked(threshold, all_rows)
    _write(suspect_columns(dataset, suspects, is_for_answers=bool(output)), output)
    count = suspects["suspect"].sum() if all_rows else len(suspects)
    say(f"{count:,} of {len(dataset.labels):,} rows are suspect")


def _judge(path: str, given: dict[str, Any]) -> "tuple[Dataset, Verdicts]":
    from rampsvm.data.reader import read
    from rampsvm.learn import verdicts
    from rampsvm.learn.model_file import load

    reading, lists = options.take_reading(given), given.pop("corrections")
    model, jobs, loss = given.pop("model"), given.pop("jobs"), given["loss"]
    if (probabilities := given.pop("probabilities")) and model:
        raise click.UsageError("give either --model or --probabilities")
    recipe = fitting.take_recipe(given)
    with as_usage():
        verdicts.check_audit(
            recipe.options, recipe.settings, has_model=bool(model or probabilities)
        )
    if probabilities:
        return _by_probabilities(path, reading, lists, recipe, probabilities)
    predictor = load(model) if model else None
    if predictor:
        dataset = predictor.read(path, reading)
    else:
        dataset = read(path, reading, LOSSES[loss].regression, learning=True)
    dataset = fitting.settle_labels(path, dataset, loss, lists)
    with fitting.working(path, jobs) as workers:
        found = verdicts.judge(dataset, recipe, predictor, workers)
    fitting.tell(found.notes, found.warnings)
    return dataset, found


def _by_probabilities(
    path: str, reading: "ReadOptions", lists: tuple[str, ...], recipe: "Recipe", theirs: str
) -> "tuple[Dataset, Verdicts]":
    import numpy as np

    from rampsvm.data import source
    from rampsvm.data.dataset import assign_roles
    from rampsvm.data.reader import naming_file, parse
    from rampsvm.data.table import ReadOptions
    from rampsvm.learn.verdicts import by_given_probabilities

    with naming_file(path):
        data = parse(source.load(path), reading, path)
        dataset = assign_roles(data, reading, regression=False, learning=True)
    dataset = fitting.settle_labels(path, dataset, recipe.options["loss"], lists)
    with naming_file(theirs):
        # A header may be numbers, as the classes are. So the count of the rows shows if it has one.
        content = source.load(theirs)
        table = parse(content, ReadOptions(header=True), theirs)
        if len(table.lines) + 1 == len(data.lines):
            table = parse(content, ReadOptions(header=False), theirs)
        columns = [column for column in table.columns if column.role != "id"]
        cells = np.column_stack([column.values for column in columns])
        names = [column.name for column in columns] * table.named
        rows = np.searchsorted(data.lines, dataset.table.lines), len(data.lines)
        return dataset, by_given_probabilities(dataset, recipe, cells, names, *rows)


def _check_not_edited(output: str) -> None:
    from rampsvm.data.ownership import check_own

    try:
        check_own(output)
    except InputError:
        raise InputError(
            f"will not replace {output}, which may hold your answers or notes. Give it as "
            "--corrections, and write the new list to another file"
        ) from None


def _write(columns: list[tuple[str, list[Any]]], output: str | None) -> None:
    from rampsvm.data.output import csv_text, write_text, write_xlsx
    from rampsvm.data.ownership import owning

    header, cells = zip(*columns, strict=True)
    rows = list(zip(*cells, strict=True))
    if output:
        _check_not_edited(output)  # again, for what was typed in the meantime
        with owning(output):
            if Path(output).suffix.lower() == ".xlsx":
                write_xlsx(output, header, rows)
            else:
                write_text(output, csv_text(header, rows))
    elif rows:
        table = [dict(zip(header, row, strict=True)) for row in rows]
        print_table(table, left=[name for name, cells in columns if isinstance(cells[0], str)])
