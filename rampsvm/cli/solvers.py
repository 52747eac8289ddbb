"""``rampsvm solvers``."""

import click

from rampsvm.cli.display import print_table
from rampsvm.core.errors import InputError
from rampsvm.core.options import BACKENDS
from rampsvm.core.version import VERSION

_OURS = {
    "native": "every loss and kernel; variants of ramp and step; proofs, checkpoints, clusters",
    "heuristic": "the same problems, with no bound on a ramp or step problem",
}


@click.command()
def solvers() -> None:
    """List each solver, its version or how to install it, and what it can take."""
    from rampsvm.solvers.mip.abilities import takes

    table = [{"solver": name, "version": VERSION, "takes": text} for name, text in _OURS.items()]
    for name in BACKENDS.names:
        table.append({"solver": name, "version": _version(name), "takes": takes(name)})
    print_table(table, left=list(table[0]))


def _version(name: str) -> str:
    backend = BACKENDS[name]()
    if not backend.is_installed():
        return f"not installed: {backend.installation()}"
    try:
        return backend.version()
    except InputError as error:
        return str(error)
