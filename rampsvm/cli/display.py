"""What people see. Names and labels are printed as plain text, never as markup."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Self

import click


def printable(text: Any) -> str:
    """The text with control characters, which a terminal would obey, spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def number(value: float | None, pattern: str = ".7g") -> str:
    return "-" if value is None or value == float("inf") else format(value, pattern)


def print_table(rows: Sequence[Mapping[str, Any]], left: Sequence[str] = ()) -> None:
    """Aligned columns that are never cut or wrapped. Those not named in `left` align right."""
    columns = []
    for name in rows[0]:
        cells = [printable(cell) for cell in (name, *(row[name] for row in rows))]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if name in left else cell.rjust(width) for cell in cells])
    for k, line in enumerate(zip(*columns, strict=True)):
        click.secho("  ".join(line).rstrip(), bold=k == 0)


class LiveLine:
    """A progress bar with a line of status, shown on stderr if that is a terminal."""

    def __init__(self, total: int) -> None:
        self._bar: Any = None
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
            from rich.table import Column

            rest = Column(ratio=1, no_wrap=True)  # on a narrow terminal, the status is cut short
            status = TextColumn("{task.description}", markup=False, table_column=rest)
            columns = [BarColumn(8), MofNCompleteColumn(), status] if total > 1 else [status]
            self._bar = Progress(
                *columns,
                console=Console(stderr=True),
                transient=True,
                expand=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, status: str | None = None, **counts: int) -> None:
        if self._bar:
            text = None if status is None else printable(status)
            self._bar.update(self._task, description=text, **counts)
