"""Twenty fixed solves under several checkouts, side by side: their objectives, nodes and times.

Usage: benchmarks/checkouts.py BROOKS CHECKOUT...
"""

import json
import os
import subprocess
import sys
from statistics import geometric_mean

SOLVES = [
    *((f"n{n}d2{kind}Tj0", "ramp", 1, "auto") for n in (100, 500) for kind in "AB"),
    *((f"n100d5{kind}Tj0", "ramp", 1, search) for kind in "AB" for search in ("box", "sample")),
    *((f"n100d5{kind}Tj0", "step", 100, search) for kind in "AB" for search in ("box", "sample")),
    *((f"n200d5{kind}Tj0", loss, 1, "auto") for kind in "AB" for loss in ("ramp", "step")),
    *((f"n{n}d10BTj0", loss, 1, "auto") for n in (60, 100) for loss in ("ramp", "step")),
]
ROUNDS = 5
SERVER = """
import json, sys
import numpy as np
from rampsvm import Problem, solve
for line in sys.stdin:
    path, loss, C, search = json.loads(line)
    cells = np.loadtxt(path, skiprows=2)
    result = solve(Problem(cells[:, 1:], cells[:, 0], loss=loss, C=C), search=search)
    print(json.dumps([result.seconds, result.objective, result.nodes]), flush=True)
"""

brooks, *checkouts = sys.argv[1:]
servers = [
    subprocess.Popen(
        [sys.executable, "-P", "-c", SERVER],
        env={**os.environ, "PYTHONPATH": checkout},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    for checkout in checkouts
]


def ask(server: subprocess.Popen, solve: list) -> list:
    print(json.dumps(solve), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


ratios = []
for name, *options in SOLVES:
    rounds = [
        [ask(each, [f"{brooks}/{name}", *options]) for each in servers] for _ in range(ROUNDS)
    ]
    best = [min(answers) for answers in zip(*rounds, strict=True)]
    ratios.append([seconds / best[0][0] for seconds, _, _ in best])
    shown = " | ".join(f"{s:7.3f} s {value:12.7f} {nodes:7}" for s, value, nodes in best)
    print(f"{name:12} {' '.join(map(str, options)):16} {shown}")
print("time against the first:", [round(geometric_mean(r), 3) for r in zip(*ratios, strict=True)])
