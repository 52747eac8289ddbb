"""``rampsvm solvers``."""

import click

from rampsvm.cli.display import print_table
from rampsvm.core.errors import InputError
from rampsvm.core.options import BACKENDS, METHODS
from rampsvm.core.version import VERSION


@click.command()
def solvers() -> None:
    """List each solver, its version or how to install it, and what it can take."""
    from rampsvm.api.choice import solver_named

    versions = dict.fromkeys(METHODS.names, VERSION)
    versions |= {name: _version(name) for name in BACKENDS.names}
    table = [
        {"solver": name, "version": version, "takes": solver_named(name).takes}
        for name, version in versions.items()
    ]
    print_table(table, left=list(table[0]))


def _version(name: str) -> str:
    backend = BACKENDS[name]()
    if not backend.is_installed():
        return f"not installed: {backend.installation()}"
    try:
        return backend.version()
    except InputError as error:
        return str(error)
