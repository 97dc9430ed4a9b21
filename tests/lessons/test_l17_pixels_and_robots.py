"""Lesson 17's game, toy cases and recordings."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from nbformat.v4 import new_code_cell

import rlcourse as rl
from rlcourse.envs import extras
from rlcourse.lessons import l17_pixels_and_robots as pixels
from rlcourse.lessons.common.quick_agents import make_quick_ppo
from rlcourse.lessons.l17_pixels_and_robots import cart, figures, filters, recorded, sizes
from rlcourse.lessons.l17_pixels_and_robots.meteor import SIDE, Meteor, compute_frame_difference
from rlcourse.nets.cnn import A3C, CNNEncoder
from scripts import record_pixels_and_robots
from tests.notebooks.kernel import ROOT, drive_controls, read_notebook


def compute_mean_return(env, policy, episodes=300):
    total, (obs, _) = 0.0, env.reset(seed=0)
    for _ in range(episodes * (SIDE - 1)):
        obs, reward, ended, _, _ = env.step(policy(obs))
        total += reward
        obs = env.reset()[0] if ended else obs
    return total / episodes


def find_brightest_column(image):
    return image.sum(axis=0).argmax()


def test_meteor_passes_gymnasium_checker():
    check_env(Meteor(), skip_render_check=True)


def test_high_return_requires_two_frames():
    def select_newest_frame(before, now):
        return now

    assert compute_mean_return(Meteor(select_newest_frame, stars=0), find_brightest_column) == 7
    assert compute_mean_return(
        Meteor(compute_frame_difference), find_brightest_column
    ) == pytest.approx(6.6, abs=0.15)
    # The best rule for one frame skips the top row, which the meteor has already left.
    assert (
        1.2
        < compute_mean_return(
            Meteor(select_newest_frame), lambda obs: find_brightest_column(obs[1:])
        )
        < 2
    )
    assert compute_mean_return(Meteor(), lambda obs: 0) == pytest.approx(7 / 8, abs=0.35)


def test_meteor_rejects_invalid_star_fraction():
    with pytest.raises(ValueError, match="fraction of the sky"):
        Meteor(stars=25)


def test_convolve_agrees_with_pytorch():
    image, kernel = np.arange(56.0).reshape(7, 8) ** 2 % 13, np.arange(9.0).reshape(3, 3)
    tensors = [torch.tensor(array)[None, None] for array in (image, kernel)]
    expected = torch.nn.functional.conv2d(*tensors, stride=2)[0, 0]
    np.testing.assert_allclose(filters.convolve(image, kernel, 2), expected)


def test_difference_filter_activates_only_on_meteor():
    assert np.count_nonzero(compute_frame_difference(*filters.get_example_frames())) == 2
    assert np.count_nonzero(filters.compute_feature_map("new")) == 1
    assert np.count_nonzero(filters.compute_feature_map("bright")) > 5


def test_weight_count_and_receptive_field_match_encoder():
    encoder = CNNEncoder(rl.Runs(1), sizes.ATARI, A3C)
    conv_weight_count = sum(layer.weight.numel() for layer in encoder.layers)
    assert sizes.count_weights(A3C) == (conv_weight_count, 256 * encoder.size) == (12_288, 663_552)

    frames = torch.ones(1, 1, 4 * 84 * 84, requires_grad=True)
    for layer in encoder.layers:
        torch.nn.init.ones_(layer.weight)
    encoder(frames)[0, 0, 0].backward()
    field_width = frames.grad.view(4, 84, 84)[0].any(dim=0).sum()
    assert field_width == sizes.compute_receptive_field([(8, 4), (4, 2)]) == 20


def test_checks_accept_alternative_solutions():
    def convolve(image, kernel, stride):
        k = len(kernel)
        rows, columns = (range(0, n - k + 1, stride) for n in image.shape)
        return [[(image[i : i + k, j : j + k] * kernel).sum() for j in columns] for i in rows]

    def compute_field(layers):
        size = 1
        for kernel, stride in reversed(layers):
            size = (size - 1) * stride + kernel
        return size

    assert pixels.CONVOLVE.check(convolve)
    assert pixels.FIELD.check(compute_field)
    assert pixels.CHANGE.check(lambda before, now: np.abs(now.astype(int) - before))


def test_rendered_cart_matches_position_and_angle():
    def get_row_center(image, row):
        return np.flatnonzero((image[row] < 255).any(axis=-1)).mean() - cart.IMAGE_SIZE[0] / 2

    assert get_row_center(cart.render_cart(0.5, 0), 150) == pytest.approx(
        cart.PIXELS_PER_METRE / 2, abs=1
    )
    assert get_row_center(cart.render_cart(0, 0.2), 150) > 20


def test_recording_round_trip(tmp_path):
    plan = recorded.Plan(make_quick_ppo(rollout=25), "CartPole-v1", steps=20_000, seeds=1)
    result, row = record_pixels_and_robots.train_seed(
        plan._replace(agent=replace(plan.agent, lr=0, epochs=1), episode_count=10), 0
    )
    record_pixels_and_robots.write_recording("mujoco_ppo", [row], tmp_path)
    recording = recorded.read_recording("mujoco_ppo", tmp_path)
    assert recording.steps[-1] == 20_000
    assert recording.late_return == pytest.approx(result.curve()[:, -10:].mean(), rel=1e-3)
    assert 12 < recording.random_return[0] < 40


@pytest.mark.parametrize("name", recorded.PLANS)
def test_recording_is_complete_and_exceeds_random_policy(name):
    plan, recording = recorded.PLANS[name], recorded.read_recording(name)
    assert recording.returns.shape == (plan.seeds, recorded.POINT_COUNT)
    assert recording.steps[-1] == plan.steps
    assert (recording.final_return > recording.random_return).all()
    assert figures.read_published_scores(name.split("_")[0])


def test_saved_result_matches_first_recorded_seed():
    curve = (
        rl.load(recorded.MINATAR_DQN_PATH).curve()[0].reshape(recorded.POINT_COUNT, -1).mean(axis=1)
    )
    np.testing.assert_allclose(curve, recorded.read_recording("minatar_dqn").returns[0], rtol=1e-3)


def test_shipped_pong_policy_is_the_recorded_one_and_wins():
    recording, result = (
        recorded.read_recording("pong_ppo_annealed"),
        rl.load(recorded.PONG_PPO_PATH),
    )
    assert recording.late_return == pytest.approx(result.curve()[:, -10:].mean(), rel=1e-3)
    assert recording.late_return > 0 and recording.final_return > 0


def test_missing_atari_prints_python_version_and_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    assert not pixels.check_extra("atari")
    output = capsys.readouterr().out
    assert "Atari needs Python 3.14" in output
    assert extras.get_install_command("atari") in output


def test_cells_that_depend_on_atari_are_tagged():
    cells = read_notebook(ROOT / "notebooks" / "17_pixels_and_robots.ipynb").cells
    tagged = [cell.id for cell in cells if "requires-atari" in cell.metadata.get("tags", [])]
    assert tagged == [cell.id for cell in cells if 'check_extra("atari")' in cell.source] != []


@pytest.mark.slow
def test_notebook_runs_without_extras(tmp_path):
    notebook = read_notebook(ROOT / "notebooks" / "17_pixels_and_robots.ipynb")
    hidden_modules = [module for modules in extras.MODULES.values() for module in modules]
    notebook.cells.insert(0, new_code_cell(f"sys.modules.update(dict.fromkeys({hidden_modules}))"))
    cells = drive_controls(notebook, tmp_path).cells
    printed = "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", []))
    for extra in extras.MODULES:
        assert extras.get_install_command(extra) in printed
