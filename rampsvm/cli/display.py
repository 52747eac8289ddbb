"""What people see. Names and labels are printed as plain text, never as markup."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import click

from rampsvm.data.printing import Lines, as_text, printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_table(table: Lines, left: Sequence[str] = ()) -> None:
    for k, line in enumerate(as_text(table, left)):
        click.secho(line, bold=k == 0)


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

    @property
    def is_shown(self) -> bool:
        return self._bar is not None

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
