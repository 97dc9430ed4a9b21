"""Small agents that train quickly on CartPole and Pendulum, for recordings, benchmarks and tests.

Each lesson states the same values in its notebook. The default agents suit more tasks.
"""

from functools import partial

from rlcourse.agents.a2c import A2C
from rlcourse.agents.dqn import DQN
from rlcourse.agents.ppo import PPO
from rlcourse.agents.sac import SAC
from rlcourse.replay.uniform import Uniform

QUICK_CAPACITY = 20_000

make_quick_ppo = partial(
    PPO, hidden=(32, 32), lr=3e-3, n_envs=8, rollout=128, epochs=4, batch_size=256, lam=0.95,
    entropy_weight=0.0, normalize_obs=False, normalize_reward=False,
)  # fmt: skip
make_quick_a2c = partial(
    A2C, hidden=(32, 32), lr=8e-3, n_envs=8, rollout=32, entropy_weight=0.05, max_grad_norm=None,
    normalize_obs=False, normalize_reward=False,
)  # fmt: skip
make_quick_dqn = partial(
    DQN, lr=2e-3, n_envs=32, train_every=32, n_step=5, batch_size=64, target_every=128,
    explore_steps=19_000, replay=Uniform(capacity=QUICK_CAPACITY),
)  # fmt: skip
make_quick_sac = partial(
    SAC, lr=4e-3, gamma=0.98, tau=0.04, train_every=4, batch_size=64, warmup=400,
    replay=Uniform(capacity=QUICK_CAPACITY),
)  # fmt: skip
