"""``rampsvm check``."""

import click


@click.command()
@click.argument("proofs", nargs=-1, required=True, metavar="PROOF...")
def check(proofs: tuple[str, ...]) -> None:
    """Check proof files from solve --proof, in exact arithmetic. Exits with 0 if all hold."""
    from rampsvm import checker

    click.get_current_context().exit(checker.main(list(proofs)))
