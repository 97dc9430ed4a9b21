"""The progress of a training, as data that can be sent between processes and concatenated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlcourse.results.result import Result


class Snapshot(NamedTuple):
    result: Result
    diverged_at: np.ndarray  # (seeds,): the step at which a run diverged, or infinity
    fraction: float  # of the step budget
    seconds: float
    loop_ended: bool


def concatenate_results(snapshots: Sequence[Snapshot]) -> Result:
    """Concatenate the results of consecutive groups of seeds, without a policy."""
    results = [snapshot.result for snapshot in snapshots]
    complete = all(result.complete for result in results)
    worst_return = float(np.fmin.reduce([result.worst_return for result in results]))
    steps = np.max([result.steps for result in results if result.complete == complete], axis=0)
    counts = [len(result.seeds) for result in results]
    curves = _concatenate_by_name([result.curves for result in results], counts)
    diverged_at = np.concatenate([snapshot.diverged_at for snapshot in snapshots])
    is_reached = complete | ~np.isnan(curves["return"])
    curves["return"][is_reached & (steps >= diverged_at[:, None])] = worst_return
    return replace(
        results[0],
        seeds=tuple(seed for result in results for seed in result.seeds),
        complete=complete,
        worst_return=worst_return,
        steps=steps,
        curves=curves,
        latest=_concatenate_by_name([result.latest for result in results], counts),
        diverged=np.concatenate([result.diverged for result in results]),
        weights={
            name: np.concatenate([result.weights[name] for result in results])
            for name in results[0].weights
        },
        steps_taken=np.hstack([np.asarray(result.steps_taken) for result in results]),
        policy=None,
    )


def _concatenate_by_name(
    tables: list[dict[str, np.ndarray]], seed_counts: list[int]
) -> dict[str, np.ndarray]:
    """Concatenate the arrays (seeds, columns) of each name, with NaN where a group has fewer."""
    concatenated, starts = {}, np.cumsum([0, *seed_counts])
    for name in dict.fromkeys(name for table in tables for name in table):
        width = max(table[name].shape[1] for table in tables if name in table)
        concatenated[name] = np.full((starts[-1], width), np.nan)
        for start, table in zip(starts, tables, strict=False):
            if (values := table.get(name)) is not None:
                concatenated[name][start : start + len(values), : values.shape[1]] = values
    return concatenated
