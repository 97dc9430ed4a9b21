import numpy as np
import pytest
import torch

from rlcourse import Runs
from rlcourse.nets.heads import Categorical, Gaussian
from rlcourse.nets.layers import MLP, Linear, tanh
from rlcourse.nets.lstm import LSTM
from rlcourse.nets.normalizers import RewardScaler, RunningMeanStd
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.optimizers import (
    Adam,
    RMSProp,
    clip_gradient,
    copy_with_weights,
    flatten_parameters,
    rmsprop,
)
from tests.compare import assert_close, to_tensor


def sample_normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_mlp_output_is_independent_of_other_runs():
    x = sample_normal(3, 5, 2, 4)
    assert_close(MLP(Runs([7]), [4, 8, 2])(x[1:2]), MLP(Runs([3, 7, 1]), [4, 8, 2])(x)[1:2])


def test_tanh_matches_pytorch():
    x = torch.linspace(-30, 30, 601)
    assert_close(tanh(x), x.tanh(), 1e-6)


def test_only_uint8_observations_are_scaled():
    assert_close(convert_observations(np.array([0, 255], np.uint8)), [0, 1])
    assert_close(convert_observations(np.array([0, 255], np.float32)), [0, 255])


def test_layer_above_memory_limit_raises_before_allocation():
    with pytest.raises(MemoryError, match="smaller `hidden`"):
        Linear(Runs(1000), 100_000, 4096)


def test_lstm_matches_pytorch():
    lstm, torch_lstm = LSTM(Runs(1), 3, 4), torch.nn.LSTMCell(3, 4)
    weight = lstm.gates.weight.detach()[0].T
    torch_lstm.load_state_dict(
        {
            "weight_ih": weight[:, :3],
            "weight_hh": weight[:, 3:],
            "bias_ih": lstm.gates.bias[0, 0],
            "bias_hh": torch.zeros(16),
        }
    )
    hidden_state = torch_state = None
    for x in sample_normal(5, 2, 3):
        hidden_state, torch_state = lstm(x[None], hidden_state), torch_lstm(x, torch_state)
    assert_close(hidden_state[0], torch.cat(torch_state, dim=-1))


def test_lstm_is_causal_and_resets_at_episode_start():
    lstm, x = LSTM(Runs(1), 3, 4), sample_normal(1, 1, 5, 3)
    ended = to_tensor(False, True, False, False, False).view(1, 1, 5)
    perturbed = x.clone()
    perturbed[:, :, [0, 4]] += 1
    is_equal = (lstm.unroll(x, None, ended) == lstm.unroll(perturbed, None, ended)).all(-1)
    assert is_equal.flatten().tolist() == [False, False, True, True, False]


def test_sample_statistics_match_distribution_parameters():
    actions = Categorical(to_tensor(0.1, 0.2, 0.7).log().expand(1, 20_000, 3)).select_action(
        Runs(1)
    )
    assert_close(np.bincount(actions[0]) / 20_000, [0.1, 0.2, 0.7], 0.015)
    gaussian = Gaussian(
        to_tensor(3).expand(1, 20_000, 1), to_tensor(0.5).log().expand(1, 20_000, 1)
    )
    actions = gaussian.select_action(Runs(1))
    assert_close([actions.mean(), actions.std()], [3, 0.5], 0.015)
    assert (gaussian.select_action(None) == 3).all()


def test_running_moments_equal_full_batch_moments():
    x, moments = 5 + 3 * sample_normal(2, 50, 3), RunningMeanStd(2, 3)
    for chunk in x.split(17, dim=1):
        moments.update(chunk)
    assert_close(moments.mean[:, 0], x.mean(1))
    assert_close(moments.variance[:, 0], x.var(1, correction=0))


def test_rewards_are_scaled_by_std_of_discounted_return():
    scaler = RewardScaler(1, 1, gamma=0.5)
    scaler(to_tensor([[1, 2, 4]]), to_tensor([[False, True, False]]))
    assert_close(scaler(to_tensor([[2]]), to_tensor([[False]])), [[[2 / np.std([1, 2.5, 4, 4])]]])


def test_rmsprop_adds_epsilon_inside_the_square_root():
    weight = to_tensor(1)
    rmsprop(weight, to_tensor(0), to_tensor(2), lr=0.1, decay=0.99, eps=0.1)
    assert_close(weight, [0.465478])


def test_adam_matches_pytorch():
    net, reference_net = MLP(Runs(2), [3, 4, 1]), MLP(Runs(2), [3, 4, 1])
    adam, reference_adam = (
        Adam(net, Runs(2), 0.1),
        torch.optim.Adam(reference_net.parameters(), 0.1),
    )
    for x in sample_normal(3, 2, 5, 3):
        adam.minimize(net(x).square().mean((1, 2)))
        reference_adam.zero_grad()
        reference_net(x).square().mean((1, 2)).sum().backward()
        reference_adam.step()
    assert_close(adam.weights, flatten_parameters(reference_net.parameters()))


def test_gradient_norm_is_clipped_per_run():
    gradient = to_tensor([3, 4], [0.3, 0.4])
    clip_gradient(gradient, Runs(2), 1.0)
    assert_close(gradient, [[0.6, 0.8], [0.3, 0.4]])


@pytest.mark.parametrize("optimizer_class", [Adam, RMSProp])
def test_optimizer_freezes_only_the_diverged_run(optimizer_class):
    runs = Runs(2)
    optimizer = optimizer_class(Linear(runs, 1, 1), runs, 0.1)
    optimizer.step(torch.ones(2, 2))
    initial_weights = optimizer.weights.clone()
    optimizer.step(to_tensor([float("nan"), 1], [1, 1]))
    optimizer.step(torch.ones(2, 2))
    assert runs.diverged.tolist() == [True, False]
    assert_close(initial_weights - optimizer.weights, [[0, 0], [0.2, 0.2]])


def test_with_weights_shares_memory_with_flat_weights():
    net, flat_weights = Linear(Runs(1), 1, 1), to_tensor([2, 1])
    weight_view = copy_with_weights(net, flat_weights)
    flat_weights *= 2
    assert_close(weight_view(to_tensor([[3]])), [[[14]]])
    assert net.weight.abs().max() <= 1 and not weight_view.weight.requires_grad
