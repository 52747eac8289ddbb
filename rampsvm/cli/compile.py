"""``rampsvm compile``."""

import click

from rampsvm.cli.display import say
from rampsvm.core.errors import InputError


@click.command("compile")
def compile_all() -> None:
    """Compile every solver now, on all cores, so that no later command has to wait.

    Run it when you build an image, or once on each worker of a cluster.
    """
    from rampsvm.numerics import code_cache
    from rampsvm.solvers.compiling import ALL_PARTS, compile_parts

    if (folder := code_cache.writable_folder()) is None:
        raise InputError(
            f"cannot write to {code_cache.folders()[-1]}. NUMBA_CACHE_DIR names another folder"
        )
    say(f"compiling into {folder}")
    done = 0
    for done, part in enumerate(compile_parts(ALL_PARTS), 1):
        say(f"compiled {part.name} ({done} of {len(ALL_PARTS)})")
    if done < len(ALL_PARTS):
        raise InputError("a compiler was killed, most likely for want of memory; run this again")
