"""The widgets of a live panel. They display an `Experiment`, and never modify it."""

import time
from collections.abc import Mapping
from typing import Any

import ipywidgets

from rlcourse.widgets.controls import create_row, format_control_values
from rlcourse.widgets.display import LiveView, escape_html, format_box, format_preformatted
from rlcourse.widgets.errors import format_error_html
from rlcourse.widgets.experiment import Configuration, Experiment, Status
from rlcourse.widgets.plots import curves
from rlcourse.widgets.style import colors

FRAME_SECONDS = 0.25  # the minimum interval between frames
FRAME_INTERVAL_FACTOR = 6  # the interval is at least this multiple of the last rendering time
STILL_SECONDS = 2.0  # the interval between updates of the saved still image
HISTORY_LABELS = ("previous", "earlier")


class PanelView(LiveView):
    def __init__(
        self,
        experiment: Experiment,
        views: list[curves.View],
        controls: dict[str, ipywidgets.ValueWidget],
    ) -> None:
        super().__init__(curves.describe_views(views, list(experiment.current.trainings)))
        self.experiment, self.controls, self._views = experiment, controls, views
        self.canvas = curves.create_canvas(views)
        self.buttons = {
            label: ipywidgets.Button(description=label, layout={"width": "auto"})
            for label in ("Stop", "Run again", "Reset")
        }
        self.progress_bar = ipywidgets.FloatProgress(max=1, layout={"width": "90px"})
        self.status_label = ipywidgets.Label(layout={"margin": "0 0 0 8px"})
        self.message, self.printed_output = ipywidgets.HTML(), ipywidgets.HTML()
        toolbar = create_row(*self.buttons.values(), self.progress_bar, self.status_label)
        self.set_children(
            create_row(*controls.values()), toolbar, self.message, self.image, self.printed_output
        )
        self._next_still_time = time.perf_counter() + STILL_SECONDS
        self._draw_frame()
        self.show_restart()

    def get_still(self) -> tuple[bytes, Mapping[str, Any]]:
        return bytes(self.image.value), self._drawn_values

    def show_restart(self) -> None:
        """Show the new status, and schedule an early first frame."""
        self._next_frame_time = time.perf_counter() + FRAME_SECONDS / 2
        self.show_status()

    def show_progress(self) -> None:
        """Update the status and the image if a frame is due or the training has ended."""
        experiment, now = self.experiment, time.perf_counter()
        if experiment.is_active and now < self._next_frame_time:
            return
        if experiment.status is Status.FINISHED:
            results = [training.result for training in experiment.current.trainings.values()]
            curves.check_curves_exist(self._views, results)
        if experiment.status is Status.QUEUED:
            self._next_frame_time = now + FRAME_SECONDS
        else:
            self._draw_frame()
            if not experiment.is_active or now > self._next_still_time:
                self._next_still_time = now + STILL_SECONDS
                self.update_still()
        self.show_status()

    def show_status(self) -> None:
        """Update everything but the image."""
        experiment = self.experiment
        self.progress_bar.value = experiment.current.progress
        self.progress_bar.bar_style = "danger" if experiment.error else ""
        self.buttons["Stop"].disabled = not experiment.is_active
        self.buttons["Run again"].disabled = experiment.is_active
        error = experiment.error
        self.message.value = format_error_html(error) if error else _format_divergence(experiment)
        output = experiment.output.get_text()
        self.printed_output.value = output and format_box(format_preformatted(output), "neutral")
        self.status_label.value = _format_status(experiment)

    def _draw_frame(self) -> None:
        start_time = time.perf_counter()
        experiment, lines = self.experiment, self._get_lines()
        with experiment.output.capture():  # a view can be a user's function
            self.image.value = self.canvas.render(
                lambda: curves.draw_lines(
                    self.canvas.figure, self._views, lines, not experiment.is_active
                )
            )
        self._drawn_values = experiment.current.values
        now = time.perf_counter()
        self._next_frame_time = now + max(FRAME_SECONDS, FRAME_INTERVAL_FACTOR * (now - start_time))

    def _get_lines(self) -> list[curves.Line]:
        """Return a solid line per method, and a dashed line per previous training."""
        current, history = self.experiment.current, self.experiment.history
        names = [name for configuration in (current, *history) for name in configuration.trainings]
        color = colors(dict.fromkeys(names))
        lines = [
            curves.Line(name, training.result, color[name])
            for name, training in current.trainings.items()
        ]
        drawn = set(current.trainings.values())
        for configuration, prefix, dashes in zip(
            history, HISTORY_LABELS, curves.DASHES, strict=False
        ):
            for name, training in configuration.trainings.items():
                if training not in drawn:
                    drawn.add(training)
                    label = f"{prefix}: {self._format_label(name, configuration)}"
                    lines.append(curves.Line(label, training.result, color[name], dashes))
        return lines

    def _format_label(self, method_name: str, configuration: Configuration) -> str:
        """Return `method_name` and the values of `configuration` that have changed since."""
        current = self.experiment.current
        # A name that is generated from a control, such as "8 workers", already has its value.
        name_has_values = method_name not in current.trainings
        changed_values = {
            name: value
            for name, value in configuration.values.items()
            if value != current.values[name] and not (name_has_values and str(value) in method_name)
        }
        return ", ".join(
            filter(None, [method_name, format_control_values(self.controls, changed_values)])
        )

    def __repr__(self) -> str:
        return f"<Panel of {', '.join(map(repr, self.experiment.current.trainings))}>"


def _format_status(experiment: Experiment) -> str:
    trainings = list(experiment.current.trainings.values())
    match experiment.status:
        case Status.FAILED:
            return "Failed"
        case Status.STOPPED:
            return "Stopped"
        case Status.QUEUED:
            return "Waiting for its turn"
        case Status.FINISHED:
            seconds = experiment.get_elapsed_seconds()
            is_cached = all(training.is_reused for training in trainings)
            duration = "from the cache" if is_cached else f"in {seconds:.1f} s"
            is_complete = all(training.complete for training in trainings)
            label = "Done" if is_complete else "Ended before the step budget"
            return f"{label}: {len(trainings[0].result.seeds)} seeds {duration}"
    for training in trainings:
        if training.fraction == 0 and getattr(training.agent, "processes", False):
            return "Starting worker processes"
    remaining = experiment.estimate_remaining_seconds()
    return "Training" if remaining is None else f"Training, about {max(remaining, 1):.0f} s left"


def _format_divergence(experiment: Experiment) -> str:
    counts = [
        f"{diverged.sum()} of {len(diverged)} seeds of {name}"
        for name, training in experiment.current.trainings.items()
        if (diverged := training.result.diverged).any()
    ]
    return (
        format_box(escape_html(f"Diverged to NaN or infinity: {'; '.join(counts)}."), "bad")
        if counts
        else ""
    )
