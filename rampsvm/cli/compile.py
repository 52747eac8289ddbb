"""``rampsvm compile``."""

import click

from rampsvm.cli.display import say
from rampsvm.core.errors import InputError


@click.command("compile")
@click.option("--common", is_flag=True, help="Only the solvers that most commands use.")
def compile_all(common: bool) -> None:
    """Compile every solver now, on all cores, so that no later command has to wait.

    Run it when you build an image, or once on each worker of a cluster.
    """
    from rampsvm.numerics import code_cache
    from rampsvm.solvers.compiling import ALL_PARTS, COMMON_PARTS, compile_parts

    if (folder := code_cache.writable_folder()) is None:
        raise InputError(
            f"cannot write to {code_cache.folders()[-1]}. NUMBA_CACHE_DIR names another folder"
        )
    say(f"compiling into {folder}")
    parts, done = COMMON_PARTS if common else ALL_PARTS, 0
    for done, part in enumerate(compile_parts(parts), 1):
        say(f"compiled {part.name} ({done} of {len(parts)})")
    if done < len(parts):
        raise InputError("a compiler was killed, most likely for want of memory; run this again")
