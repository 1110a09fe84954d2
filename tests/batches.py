"""Random batches, and a small learner for them."""

import msgspec
import numpy as np

from muzero.envs import make_game
from muzero.training.config import Config
from muzero.training.targets import Batch

GAME = make_game("tictactoe")
CONFIG = Config(game="", width=8, batch_size=8, unroll_steps=2, bins=5, value_limit=1)


def random_batch(seed=0, size=8):
    rng, steps = np.random.default_rng(seed), 2
    return Batch(
        observation=rng.integers(2, size=(size, steps + 1, 3, 3, 3), dtype=np.uint8),
        action=rng.integers(9, size=(size, steps), dtype=np.int32),
        reward=rng.random((size, steps), np.float32),
        continuation=-np.ones((size, steps), np.float32),
        policy=rng.dirichlet(np.ones(9), (size, steps + 1)).astype(np.float32),
        policy_action=np.tile(np.arange(9, dtype=np.int32), (size, steps + 1, 1)),
        territory=np.zeros((size, steps + 1, 0), np.int8),
        value=rng.random((size, steps + 1), np.float32),
        known=np.ones((size, steps + 1), np.float32),
        valued=np.ones((size, steps + 1), np.float32),
        observed=np.ones((size, steps + 1), np.float32),
        luck=np.zeros((size, steps), np.float32),
        weight=rng.random(size, np.float32),
    )


def make_learner(strategy=None, xla=None, **settings):
    import tensorflow as tf

    from muzero.training.learner import Learner

    config = msgspec.structs.replace(CONFIG, **settings)
    return Learner(GAME, config, strategy or tf.distribute.get_strategy(), xla)
