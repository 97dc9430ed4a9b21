"""Lesson 17: pixels and robots."""

from rlcourse.lessons.l17_pixels_and_robots.cart import RenderedPendulum
from rlcourse.lessons.l17_pixels_and_robots.exercises import CHANGE, CONVOLVE, FIELD
from rlcourse.lessons.l17_pixels_and_robots.figures import (
    plot_atari,
    plot_minatar,
    plot_mujoco,
    plot_pong,
    print_recordings,
)
from rlcourse.lessons.l17_pixels_and_robots.filters import (
    draw_filter,
    plot_filters,
    plot_frames,
    setup_filter,
)
from rlcourse.lessons.l17_pixels_and_robots.games import (
    draw_atari,
    draw_channels,
    setup_atari,
    setup_channels,
)
from rlcourse.lessons.l17_pixels_and_robots.meteor import Meteor
from rlcourse.lessons.l17_pixels_and_robots.questions import (
    BUFFER_SIZE,
    ONE_FRAME,
    WITHOUT_CONVOLUTION,
)
from rlcourse.lessons.l17_pixels_and_robots.recorded import MINATAR_DQN_PATH, PONG_PPO_PATH
from rlcourse.lessons.l17_pixels_and_robots.screens import check_extra
from rlcourse.lessons.l17_pixels_and_robots.sizes import (
    draw_buffer_size,
    draw_receptive_field,
    setup_buffer_size,
    setup_receptive_field,
)

__all__ = [
    "BUFFER_SIZE",
    "CHANGE",
    "CONVOLVE",
    "FIELD",
    "MINATAR_DQN_PATH",
    "ONE_FRAME",
    "PONG_PPO_PATH",
    "WITHOUT_CONVOLUTION",
    "Meteor",
    "RenderedPendulum",
    "check_extra",
    "draw_atari",
    "draw_buffer_size",
    "draw_channels",
    "draw_filter",
    "draw_receptive_field",
    "plot_atari",
    "plot_filters",
    "plot_frames",
    "plot_minatar",
    "plot_mujoco",
    "plot_pong",
    "print_recordings",
    "setup_atari",
    "setup_buffer_size",
    "setup_channels",
    "setup_filter",
    "setup_receptive_field",
]
