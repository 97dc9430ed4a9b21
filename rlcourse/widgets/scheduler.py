"""One background thread trains all live panels: one at a time, the most recently used first.

Calls go one way: `Panel` → `Scheduler` → `Experiment` and `PanelView`. The scheduler holds its
lock during every call to those two, so they have none.
"""

import atexit
import ctypes
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# Numba imports this on first use. In the thread, that can deadlock with an import in a cell.
import scipy.linalg  # noqa: F401

from rlcourse.widgets.experiment import Status
from rlcourse.widgets.panel_view import PanelView

POLL_SECONDS = 0.01
INTERRUPT_TIMEOUT_SECONDS = 2.0


class Scheduler:
    def __init__(self) -> None:
        self.panels: list[PanelView] = []  # the open panels, most recently used first
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._is_main_thread_idle = False  # True between cells, and during `wait`
        atexit.register(self.interrupt)  # Python can crash if it exits while a thread is in PyTorch

    def prioritize(self, panel: PanelView) -> None:
        """Move `panel` to the front of the queue, and start the thread if necessary."""
        with self._lock:
            self.panels = [panel, *(other for other in self.panels if other is not panel)]
            if self._thread is None:
                self._thread = threading.Thread(target=self._run_queue, name="panels", daemon=True)
                self._thread.start()

    def restart(self, panel: PanelView, values: dict[str, Any], keep_history: bool) -> None:
        """Train `panel` at `values`, before any other panel."""
        with self._modify_panel(panel):
            panel.experiment.restart(values, keep_history)
            self.prioritize(panel)
            panel.show_restart()

    def stop(self, panel: PanelView) -> None:
        """Stop `panel` if it is active. Its curves remain."""
        with self._lock:
            if not panel.experiment.is_active:
                return
            with self._modify_panel(panel):
                panel.experiment.status = Status.STOPPED
                panel.show_status()
            with self._modify_panel(
                panel
            ):  # draws the results that the trainings had when they stopped
                panel.show_progress()

    def remove(self, panel: PanelView) -> None:
        with self._modify_panel(panel):
            self.panels = [other for other in self.panels if other is not panel]
            if panel.experiment.is_active:
                panel.experiment.status = Status.STOPPED

    def interrupt(self) -> None:
        """Stop all panels, even if one is in an infinite loop in a user's function."""
        if self._lock.acquire(timeout=INTERRUPT_TIMEOUT_SECONDS):
            self._lock.release()
        elif thread := self._thread:
            thread_id, exception = ctypes.c_ulong(thread.ident or 0), KeyboardInterrupt
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(exception))
        with self._lock:
            for panel in self.panels:
                self.stop(panel)

    def wait(self, panels: list[PanelView]) -> None:
        """Block until none of `panels` is active. Then raise the first one's error, if any."""
        self.mark_main_thread_idle()
        try:
            while any(panel.experiment.is_active for panel in panels):
                time.sleep(POLL_SECONDS)
        finally:
            self.mark_main_thread_busy()
        with self._lock:
            for panel in panels:
                panel.update_still()  # nbclient drops updates that are sent between cells
        for panel in panels:
            if panel.experiment.error:
                raise panel.experiment.error

    def mark_main_thread_idle(self) -> None:
        self._is_main_thread_idle = True

    def mark_main_thread_busy(self) -> None:
        """Pause trainings that use the global random generators, which user code may also use."""
        self._is_main_thread_idle = False
        if any(panel.experiment.uses_global_rng for panel in self._get_active_panels()):
            try:
                with self._lock:  # waits for the end of the current time slice
                    pass
            except KeyboardInterrupt:
                self.interrupt()

    def _run_queue(self) -> None:
        if sys.platform != "win32":
            # Worker processes inherit this mask, so an interrupt cannot crash them during startup.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        while True:
            with suppress(KeyboardInterrupt):  # from `interrupt`, if it arrives between two slices
                with self._lock:
                    panels = self._get_active_panels()
                    if not panels:
                        self._thread = None
                        return
                    if next_panel := self._select_panel():
                        with self._modify_panel(next_panel):
                            next_panel.experiment.advance()
                for panel in panels:
                    self._refresh_panel(panel)
                # Sleeping lets a waiting callback or cell acquire the lock.
                is_training = next_panel and next_panel.experiment.has_local_work
                time.sleep(0.0005 if is_training else POLL_SECONDS)

    def _refresh_panel(self, panel: PanelView) -> None:
        with self._modify_panel(panel):
            if panel.experiment.is_active:
                panel.experiment.update_status(panel is self._select_panel())
                panel.show_progress()

    def _select_panel(self) -> PanelView | None:
        """Return the first active panel that can train now."""
        for panel in self._get_active_panels():
            if self._is_main_thread_idle or not panel.experiment.uses_global_rng:
                return panel
        return None

    def _get_active_panels(self) -> list[PanelView]:
        return [panel for panel in self.panels if panel.experiment.is_active]

    @contextmanager
    def _modify_panel(self, panel: PanelView) -> Iterator[None]:
        """Hold the lock, show any error in `panel`, and then stop the trainings that it has left.

        An error that propagated from a widget callback or the thread would appear in no cell.
        """
        with self._lock:
            experiment = panel.experiment
            trainings = list(experiment.current.trainings.values())
            try:
                yield
            except KeyboardInterrupt:
                experiment.status = Status.STOPPED
                panel.show_status()
                raise
            except BaseException as error:
                self._mark_failed(panel, error)
            finally:
                configurations = [active.experiment.current for active in self._get_active_panels()]
                for training in trainings:
                    if not any(
                        training in configuration.trainings.values()
                        for configuration in configurations
                    ):
                        try:
                            training.stop()
                        except Exception as error:  # the remaining trainings must stop too
                            self._mark_failed(panel, experiment.error or error)

    def _mark_failed(self, panel: PanelView, error: BaseException) -> None:
        panel.experiment.status, panel.experiment.error = Status.FAILED, error
        panel.show_status()


SCHEDULER = Scheduler()


def wait() -> None:
    """Wait for every live panel to finish, and raise the error that stopped one, if any did."""
    SCHEDULER.wait(SCHEDULER.panels)
