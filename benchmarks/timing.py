"""Timing and table output for the benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial


def measure_min_seconds(
    jobs: Sequence[Callable[[], object]],
    repeats: int = 3,
    clock: Callable[[], float] = time.process_time,
) -> list[float]:
    """Return each job's minimum time. Jobs are interleaved, so that load affects them equally."""
    min_seconds = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            min_seconds[index] = min(min_seconds[index], clock() - start)
    return min_seconds


def measure_speed(train: Callable[[int], object], short_steps: int, long_steps: int) -> float:
    """Return the steps per second of `train(steps)`, without its fixed cost."""
    jobs = [partial(train, short_steps), partial(train, long_steps)]
    short_seconds, long_seconds = measure_min_seconds(jobs, 2, time.perf_counter)
    return (long_steps - short_steps) / (long_seconds - short_seconds)


def format_ratio(ratio: float) -> str:
    return f"{ratio:.1f}×"


def format_return(value: float) -> str:
    """Format a return with two decimals below 10, and none from 100."""
    decimals = 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0
    return f"{value:,.{decimals}f}".replace("-", "−")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, and flush each row as soon as `rows` yields it."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
