"""``rampsvm verify``."""

from collections import Counter

import click

from rampsvm.data.printing import printable


@click.command()
@click.argument("results", metavar="RESULTS")
@click.option("--solu", metavar="FILE", help="Known values to check the bounds against.")
@click.option("--data", metavar="DIR", help="Where the instances are, if they have moved.")
def verify(results: str, solu: str | None, data: str | None) -> None:
    """Recheck a result folder, or a file of records, against the data, and check their proofs.

    Exits with 1 if anything is wrong, or if no model could be checked.
    """
    from rampsvm.batch.runs import contradictions, look_up, to_runs
    from rampsvm.batch.store import read_results
    from rampsvm.batch.verify import check_proof, check_record
    from rampsvm.data.solu import read_solu

    known, runs = read_solu(solu) if solu else {}, to_runs(read_results(results))
    wrong, unchecked = contradictions(runs, known), Counter[str]()
    proved = 0
    for record in read_results(results):
        finding = check_record(record, results, data)
        faults = check_proof(record, results, data) + finding.wrong
        wrong += [f"{record['instance']}, C = {record['C']:g}: {fault}" for fault in faults]
        proved += record.get("proof") is not None and not faults and not finding.unchecked
        unchecked.update(filter(None, [finding.unchecked]))
    checked = len(runs) - unchecked.total()
    compared = sum(look_up(run, known) is not None for run in runs.itertuples())
    lines = [f"WRONG {fault}" for fault in wrong]
    lines.append(
        f"Checked the hash, objective and outliers of {checked} of {len(runs)} records: "
        f"{len(wrong)} faults."
    )
    lines += [f"Not checked: {count} records, because {why}." for why, count in unchecked.items()]
    if proved:
        lines.append(f"Checked the proofs of {proved} records' bounds.")
    if proved < len(runs):
        lines.append(
            f"Not checked: the proofs of {len(runs) - proved} records; solve --proof writes them. "
            "Their bounds and claims of infeasibility were only compared with the other records' "
            f"solutions, and for {compared} records with a .solu file."
        )
    click.echo("\n".join(map(printable, lines)))
    click.get_current_context().exit(int(bool(wrong) or not checked))
