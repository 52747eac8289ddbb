"""What the benchmark scripts share."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rampsvm import Problem
from rampsvm.data.reader import read
from rampsvm.data.table import ReadOptions


def arguments(description: str | None, *folders: str, parts: Iterable[str] = ()) -> Any:
    """The folders of outside data that a script needs, and the parts of it to run."""
    parser = argparse.ArgumentParser(description=description)
    for folder in folders:
        parser.add_argument(folder, type=Path, help=f"the folder of {folder} files")
    if parts := list(parts):
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    return parser.parse_args()


def load(path: Path, **options: Any) -> tuple[Any, np.ndarray]:
    dataset = read(str(path), ReadOptions(**options))
    return dataset.matrix(), dataset.labels


def problem_from(path: Path, **options: Any) -> Problem:
    return Problem(*load(path), **options)


def standardised(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The call's result, and its median wall time."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - started)
    return result, float(np.median(seconds))


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def peak_megabytes(*words: object) -> float:
    """The peak memory of one rampsvm command, on Linux."""
    code = (
        "import atexit, sys; from rampsvm.cli import main;"
        "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", code, *map(str, words)]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return int(report.split("VmHWM:")[1].split()[0]) / 1024
