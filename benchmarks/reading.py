"""The time and memory to read ten times the rows, in each text format."""

import tempfile
import tracemalloc
from pathlib import Path

from common import load, timed

from rampsvm.data.generate import generate, instance_text

with tempfile.TemporaryDirectory() as folder:
    for kind in ("csv", "brooks", "libsvm"):
        for n in (1_000, 100_000, 1_000_000):
            path = Path(folder) / "data"
            path.write_text(instance_text(*generate(n, 5), kind))
            seconds = timed(lambda path=path: load(path))[1]
            tracemalloc.start()
            load(path)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            if n > 1_000:  # the first only loads the libraries
                print(f"{kind:7}{n:>10,} × 5: {seconds:5.2f} s, {peak:4.0f} MB", flush=True)
