"""``rampsvm predict``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say

if TYPE_CHECKING:
    from rampsvm.data.table import Table


@click.command()
@click.argument("model", metavar="MODEL")
@click.argument("path", metavar="FILE")
@click.option(
    "-o",
    "--output",
    metavar="CSV",
    callback=options.csv_path,
    default="-",
    help="Where to write; - is stdout.",
)
@options.file_options
def predict(model: str, path: str, output: str, **given: Any) -> None:
    """Apply a model to a file, and write CSV. If the file has labels, score against them."""
    from rampsvm.data.output import check_writable, csv_text, write_text
    from rampsvm.data.reader import naming_file
    from rampsvm.learn.model_file import load

    check_writable(output, [model, path])
    predictor, reading = load(model), options.take_reading(given)
    with naming_file(path):
        table = predictor.schema.parse(path, reading)
        found = predictor.predict(_without(table, reading.ignore), reading.day_first)
        if reading.label is not None:
            found = found._replace(given=table.columns[table.find(reading.label, "--label")])
    columns = [("line", table.lines), *((c.name, c.spelling()) for c in found.ids)]
    columns.append(("predicted", found.labels))
    if (classes := predictor.function.classes) is not None:
        by_class = {"score": found.decisions, "probability": found.probabilities}
        if found.decisions.ndim == 1:
            columns.append(("decision", found.decisions))
            del by_class["score"]
        for kind, values in by_class.items():
            if values is not None:
                columns += zip([f"{kind}_{label}" for label in classes], values.T, strict=True)
    rows = zip(*(values.tolist() for _, values in columns), strict=True)
    write_text(output, csv_text([name for name, _ in columns], rows))
    say("; ".join([f"{path}: {len(table.lines):,} rows", *found.notes, *predictor.score(found)]))


def _without(table: "Table", ignored: tuple[str, ...]) -> "Table":
    """Columns that are matched by position are counted without those to ignore."""
    left_out = table.find_all(ignored, "--ignore")
    return replace(table, columns=[c for j, c in enumerate(table.columns) if j not in left_out])
