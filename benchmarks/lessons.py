"""Run All for each lesson in a new kernel: total time, slowest live method and memory."""

import ast
import os
import tempfile
import time
from collections.abc import Iterator

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from benchmarks.timing import print_table
from tests.notebooks.kernel import LESSONS, read_notebook

MEASUREMENT_CELL = """
import psutil
from rlcourse.widgets.scheduler import SCHEDULER
jobs = [job for panel in SCHEDULER.panels for job in panel.experiment.current.trainings.values()]
methods = [(job.seconds, len(job.result.seeds), job.agent.repeatable) for job in jobs]
processes = [psutil.Process(), *psutil.Process().children()]
methods, sum(process.memory_info().rss for process in processes)
"""


def measure_rows() -> Iterator[list[str]]:
    for path in LESSONS:
        notebook = read_notebook(path)
        for cell in notebook.cells:  # each panel finishes before the next cell competes for CPU
            if cell.cell_type == "code" and "rl.live(" in cell.source:
                cell.source += "\nrl.wait()"
        notebook.cells.append(new_code_cell(MEASUREMENT_CELL))
        with tempfile.TemporaryDirectory() as directory:
            client = NotebookClient(notebook, resources={"metadata": {"path": directory}})
            start = time.perf_counter()
            client.execute(env=os.environ | {"RLCOURSE_CACHE": directory})  # an empty cache
            total_seconds = time.perf_counter() - start
        methods, memory_bytes = ast.literal_eval(notebook.cells[-1].outputs[-1].data["text/plain"])
        method_seconds, seed_count, is_repeatable = max(methods)
        details = f"{seed_count} seeds" + ("" if is_repeatable else ", worker processes")
        yield [
            path.stem,
            f"{total_seconds:.1f}",
            f"{method_seconds:.1f} ({details})",
            f"{memory_bytes / 1e9:.1f}",
        ]


def main() -> None:
    header = ["Lesson", "Run All, s", "Slowest live method, s", "Memory with workers, GB"]
    print_table(header, measure_rows())
