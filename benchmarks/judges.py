"""Runs a scoring script with one judge or stage of `--kernel auto` taken out.

Usage: benchmarks/judges.py PART SCRIPT [ARGUMENT...]
PART is forest, kernels, logistic, boosting, islands, set-aside or cap.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def take_out(part):
    from rampsvm.learn.fit import cleaning
    from rampsvm.learn.judge import evidence, judges, panel

    def ask_the_others(data, *arguments):
        best, outputs, probabilities = panel.ask_judges(data, *arguments)
        forests = int(judges.is_a_table(data.X) and not probabilities)
        others = outputs[forests:] if part == "forest" else outputs[:forests]
        return best, others if others or probabilities else outputs, probabilities

    def with_all_rows(given, candidate, weights, Cs, choice=cleaning._choice):
        return choice(given, candidate, given.labels.weights, Cs)

    def uncapped(given, *arguments, choice=cleaning._choice):
        return choice(given.but(cap=1e3), *arguments)  # which no row reaches: the hinge loss

    if part in ("forest", "kernels"):
        evidence.ask_judges = ask_the_others
    elif part == "islands":
        evidence.find_islands = lambda task, sample: []
    elif part == "set-aside":
        cleaning._choice = with_all_rows
    elif part == "cap":
        cleaning._choice = uncapped
    else:
        unwanted = {"logistic": judges.Logistic, "boosting": judges.Boosting}[part]
        panel.JUDGES = [kind for kind in judges.JUDGES if kind is not unwanted]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:  # so that it reaches the script's processes too
        Path(folder, "sitecustomize.py").write_text(
            f"import judges\njudges.take_out({sys.argv[1]!r})"
        )
        path = os.pathsep.join([folder, str(Path(__file__).parent)])
        subprocess.run([sys.executable, *sys.argv[2:]], env=os.environ | {"PYTHONPATH": path})
