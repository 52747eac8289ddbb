"""A table of constraints: one a row, with a column for each feature used, b, lower and upper."""

from rampsvm.core.constraints import ENDS
from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold
from rampsvm.data import source
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import ReadOptions

_OPEN = {"lower": ("-inf", "-infinity"), "upper": ("inf", "+inf", "infinity")}


def read_constraints(path: str) -> list[dict[str, float]]:
    """As `Constraints.of` takes them. A blank factor is 0, and a blank end is open."""
    with naming_file(path):
        table = parse(source.load(path), ReadOptions(header=True), path)
        names = [fold(column.name) for column in table.columns]
        if not {*names} & {*ENDS}:
            raise InputError("has neither a column 'lower' nor 'upper'")
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"has two columns {twice[0]!r}")
        rows: list[dict[str, float]] = [{} for _ in table.lines]
        for name, column in zip(names, table.columns, strict=True):
            for k, text in enumerate(column.texts()):
                if fold(text) not in ("", *_OPEN.get(name, ())):
                    rows[k][name] = _number(text, table.where(k, column))
        return rows


def _number(text: str, where: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{where}: {text!r} is not a number") from None
