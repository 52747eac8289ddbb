"""How late a time limit is kept and Ctrl-C is answered, where a library does the work.

Usage: benchmarks/stopping.py
"""

import json
import signal
import subprocess
import sys
import tempfile
import time

RAMPSVM = [sys.executable, "-m", "rampsvm"]
CASES = [
    (5000, "--kernel sigmoid --repair-kernel"),
    (3000, "--solver scip"),
    (3000, "--solver scip --formulation indicator"),
    (3000, "--solver highs"),
    (3000, "--solver highs --loss hinge --formulation dual"),
]


def lateness(path: str, options: str, seconds: float, by_signal: bool) -> tuple[float, dict]:
    """From the moment that the solve should stop until the command has ended."""
    limit = ["--time-limit", str(1000 if by_signal else seconds)]
    words = [*RAMPSVM, "solve", path, "--json", *options.split(), *limit]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b" rows" in line)
        due = time.perf_counter() + seconds
        if by_signal:
            time.sleep(seconds)
            process.send_signal(signal.SIGINT)
        record = json.loads(process.communicate()[0])
    return time.perf_counter() - due, record


with tempfile.TemporaryDirectory() as folder:
    for rows, options in CASES:
        path = f"{folder}/{rows}.csv"
        subprocess.run([*RAMPSVM, "generate", "-n", str(rows), "-d", "10", "-o", path], check=True)
        for seconds, by_signal in ((1, False), (7, False), (2, True), (7, True)):
            late, record = lateness(path, options, seconds, by_signal)
            print(
                f"{options:48} {'Ctrl-C' if by_signal else 'limit':6} at {seconds} s: "
                f"{late:4.1f} s late, {record['status']}, objective {record['objective']:.6g}"
            )
