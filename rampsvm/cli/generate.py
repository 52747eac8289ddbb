"""``rampsvm generate``."""

import click

from rampsvm.cli.options import choice
from rampsvm.core.options import RECIPES

_SHARE = click.FloatRange(0, 1)


@click.command()
@click.option("-n", "--rows", default=100, type=click.IntRange(2), help="Rows.")
@click.option("-d", "--features", default=2, type=click.IntRange(1), help="Features.")
@choice("--recipe", RECIPES, "Outliers spread widely, in one far cluster, or none.")
@click.option("--outliers", default=0.1, type=_SHARE, help="Share of rows that are outliers.")
@click.option("--flip", default=0.0, type=_SHARE, help="Share of labels flipped at random.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Seed.")
@choice("--format", ("brooks", "csv", "libsvm"), "Else by extension, or brooks.", default=None)
@click.option("-o", "--output", metavar="FILE", default="-", help="Where to write; - is stdout.")
def generate(
    rows: int,
    features: int,
    recipe: str,
    outliers: float,
    flip: float,
    seed: int,
    format: str | None,
    output: str,
) -> None:
    """Write a seeded instance: two Gaussian classes, with outliers and flipped labels."""
    from rampsvm.core.errors import check_number
    from rampsvm.data import generate as recipes
    from rampsvm.data.output import check_writable, write_text

    check_number("--outliers", outliers)
    check_number("--flip", flip)
    check_writable(output)
    X, y = recipes.generate(rows, features, recipe, outliers, flip, seed)
    text = recipes.instance_text(X, y, format or output.rpartition(".")[2].lower())
    write_text(output, text)
