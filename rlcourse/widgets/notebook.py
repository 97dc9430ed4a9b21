"""Configures a whole notebook: its style sheet, its error reports and its workers."""

from IPython import get_ipython
from IPython.display import display

from rlcourse.parallel.cores import get_core_count
from rlcourse.training.streaming import WORKERS
from rlcourse.widgets.css import PAGE_CSS
from rlcourse.widgets.errors import show_short_traceback

INITIAL_WORKER_COUNT = 2  # most panels have two methods; a larger one starts more workers


def configure_notebook() -> None:
    """In IPython, display the page style sheet, enable short tracebacks and start workers."""
    if shell := get_ipython():
        shell.set_custom_exc((Exception,), show_short_traceback)
        display({"text/html": f"<style>{PAGE_CSS}</style>", "text/plain": ""}, raw=True)
        if get_core_count() > 1:
            WORKERS.start_workers(INITIAL_WORKER_COUNT)
