"""The recorded runs, beside published scores."""

import numpy as np
from matplotlib.axes import Axes

from rlcourse.bundled import DATA, read_table
from rlcourse.envs.atari import FRAME_SKIP
from rlcourse.lessons.l17_pixels_and_robots.recorded import PLANS, read_recording
from rlcourse.widgets.plots.picture import Picture
from rlcourse.widgets.style import BLACK, GREY, colors, format_number, format_ticks

AGENT_COLORS = colors(["PPO", "DQN", "A2C", "actor-critic"]) | {"DQN without replay": GREY}


def read_published_scores(benchmark: str) -> list[tuple[str, int, float]]:
    """Return (agent, steps, return) for each published score on `benchmark`."""
    return [
        (row["agent"], int(row["steps"]), float(row["return"]))
        for row in read_table(DATA / "pixels_published.csv")
        if row["benchmark"] == benchmark
    ]


def print_recordings(*names: str) -> None:
    """Print each recording's CPU time and returns. A range spans its seeds."""
    for name in names:
        plan, recording = PLANS[name], read_recording(name)
        rate = plan.steps / recording.seconds.mean()
        speed = f"{round(rate, -1):,.0f} steps"
        if plan.env.startswith("Atari"):
            speed += f" ({round(FRAME_SKIP * rate, -1):,.0f} frames)"
        agent_name, seed_count = type(plan.agent).__name__, len(recording.seconds)
        print(f"{agent_name} on {plan.env}, recorded. Seeds: {seed_count}")
        print(f"  {recording.seconds.mean():.0f} s of one core for each seed, or {speed} a second")
        print(f"  return in the last tenth of training: {_format_range(recording.late_return)}")
        print(f"  in evaluation: {_format_range(recording.final_return)}")
        print(f"  random policy: {recording.random_return.mean():.1f}")


def _format_range(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(f"{end:.1f}" for end in (values.min(), values.max())))


def _draw_recordings(ax: Axes, *names: str) -> None:
    for name in names:
        recording, agent = read_recording(name), type(PLANS[name].agent).__name__
        ax.plot(
            recording.steps,
            recording.returns.T,
            color=AGENT_COLORS[agent],
            linewidth=0.6,
            alpha=0.45,
        )
        ax.plot(
            recording.steps,
            recording.returns.mean(axis=0),
            color=AGENT_COLORS[agent],
            lw=2,
            label=agent,
        )
    ax.axhline(
        recording.random_return.mean(),
        color=BLACK,
        linestyle=":",
        linewidth=1.2,
        label="random policy",
    )
    ax.set(xlabel="environment steps", ylabel="episode return", xlim=(0, recording.steps[-1]))
    ax.set_ylim(bottom=0)
    ax.set_title("recorded by this course", fontsize=10)
    ax.legend(frameon=False, fontsize=9)
    format_ticks(ax.xaxis)


def _draw_published_ppo(ax: Axes, benchmark: str) -> None:
    _, steps, returns = zip(*read_published_scores(benchmark), strict=True)
    label = "CleanRL's PPO (approximate)"
    ax.plot(steps, returns, "D", color=GREY, label=label, clip_on=False, zorder=3)


def plot_minatar() -> Picture:
    picture = Picture("Recorded runs on MinAtar Breakout, beside the paper's scores.", [1.7, 1])
    recorded_ax, published_ax = picture.axes
    _draw_recordings(recorded_ax, "minatar_ppo", "minatar_dqn")
    scores = read_published_scores("minatar")
    for agent in dict.fromkeys(row[0] for row in scores):
        steps, returns = zip(*(row[1:] for row in scores if row[0] == agent), strict=True)
        published_ax.plot([*map(format_number, steps)], returns, "o--", color=AGENT_COLORS[agent])
        published_ax.text(
            1.1, returns[-1], agent, color=AGENT_COLORS[agent], fontsize=9, va="center"
        )
    published_ax.set(xlim=(-0.25, 2.3), xlabel="environment steps")
    published_ax.set_title("published (approximate)", fontsize=10)
    for ax in picture.axes:
        ax.set_ylim(0, max(recorded_ax.get_ylim()[1], published_ax.get_ylim()[1]))
    return picture


def plot_atari() -> Picture:
    picture = Picture("A recorded run on Atari Breakout, and how far published runs go.", 2)
    recorded_ax, comparison_ax = picture.axes
    _draw_published_ppo(recorded_ax, "breakout")
    _draw_recordings(recorded_ax, "atari_ppo")
    recording = read_recording("atari_ppo")
    comparison_ax.plot(
        recording.steps, recording.returns.mean(axis=0), color=AGENT_COLORS["PPO"], linewidth=2
    )
    for agent, steps, score in read_published_scores("atari"):
        comparison_ax.plot(
            steps, score, "o", color=AGENT_COLORS[agent], label=f"{agent}: {score:.0f}"
        )
    comparison_ax.set(
        xscale="log", yscale="log", xlabel="environment steps", ylabel="episode return"
    )
    comparison_ax.set_title("beside published runs", fontsize=10)
    # Without a frame, the legend's dots would look like scores.
    comparison_ax.legend(title="published", frameon=True, fontsize=9, loc="upper left")
    format_ticks(comparison_ax.xaxis)
    format_ticks(comparison_ax.yaxis)
    return picture


def plot_pong() -> Picture:
    picture = Picture("A recorded run of PPO on Pong, beside published scores at equal steps.")
    (ax,) = picture.axes
    ax.axhline(0, color=GREY, linewidth=0.8)
    _draw_published_ppo(ax, "pong")
    start_step, annealed = PLANS["pong_ppo"].steps, read_recording("pong_ppo_annealed")
    steps = start_step + annealed.steps
    ax.plot(steps, annealed.returns.mean(axis=0), color=AGENT_COLORS["PPO"], lw=2)
    ax.axvspan(start_step, steps[-1], color=GREY, alpha=0.15, label="learning rate decays to 0")
    _draw_recordings(ax, "pong_ppo")
    ax.set(xlim=(0, steps[-1]), ylim=(-22, 22))
    return picture


def plot_mujoco() -> Picture:
    picture = Picture("Recorded runs of PPO on InvertedPendulum, beside a published score.")
    (ax,), ((_, steps, score),) = picture.axes, read_published_scores("mujoco")
    label = f"CleanRL's PPO after {format_number(steps)} steps"
    ax.axhline(score, color=GREY, linestyle="--", linewidth=1.2, label=label)
    _draw_recordings(ax, "mujoco_ppo")
    return picture
