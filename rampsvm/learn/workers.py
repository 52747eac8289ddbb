"""Runs the many small fits of a training, in parallel if asked, and tells of their progress."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """As scikit-learn's ``n_jobs``."""
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None

    def map(
        self, stage: str, function: Callable[[Any], T], items: Sequence[Any], threads: bool = False
    ) -> Iterator[T]:
        """`threads` suits a function that spends its time in one library call."""
        from joblib import Parallel, delayed

        jobs, kind = self.jobs if len(items) > 1 else 1, "threads" if threads else "processes"
        self.progress(stage, 0, len(items))
        pool = Parallel(jobs, prefer=kind, return_as="generator")
        for done, result in enumerate(pool(map(delayed(function), items)), 1):
            self.progress(stage, done, len(items))
            yield result


ALONE = Workers()


def tell(stage: str, done: int, total: int) -> None:
    """A line on stderr for each tenth of a stage."""
    if not done or 10 * done // total > 10 * (done - 1) // total:
        print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)
