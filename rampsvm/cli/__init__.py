"""The command line. Commands import the numerical libraries only when they run."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from rampsvm.cli.audit import audit
from rampsvm.cli.bench import bench
from rampsvm.cli.check import check
from rampsvm.cli.compile import compile_all
from rampsvm.cli.export import export
from rampsvm.cli.fit import fit
from rampsvm.cli.generate import generate
from rampsvm.cli.plot import plot
from rampsvm.cli.predict import predict
from rampsvm.cli.report import report
from rampsvm.cli.solve import solve
from rampsvm.cli.solvers import solvers
from rampsvm.cli.verify import verify
from rampsvm.core.errors import InputError
from rampsvm.core.version import VERSION
from rampsvm.runtime.child import COLLECT_AFTER


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise  # Click ends quietly when the reader of a pipe has left
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[
        *(solve, solvers, export, generate, compile_all),
        *(fit, predict, audit, plot),
        *(bench, report, verify, check),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(VERSION, prog_name="rampsvm")
def main() -> None:
    """Support vector machines that wrong labels cannot bend, solved to proven optimality."""
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)  # spares the exit a last collection, of half a second or more
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
