"""Self-play and updates in turn, in this process, so that the result depends on the seed alone."""

import numpy as np
import tensorflow as tf

from muzero.inference import Engine
from muzero.training.batch_builder import BatchBuilder
from muzero.training.config import Config
from muzero.training.learner import Learner
from muzero.training.replay import EmbeddedReplay
from muzero.training.self_play import SelfPlay
from muzero.training.trajectories import Window


def learn(new_game, updates, **settings):
    small = {"width": 32, "bins": 17, "batch_size": 64, "unroll_steps": 1, "squash_values": False}
    config, game = Config(game="", **small | settings), new_game()
    learner = Learner(game, config, tf.distribute.get_strategy(), xla=False)
    exporter, rng = learner.exporter(), np.random.default_rng(0)
    self_play, build = SelfPlay(new_game, config, rng), BatchBuilder(game, config, rng)
    replay = EmbeddedReplay(game, 100_000, Window.of(game, config), 0, rng)
    for update in range(updates):
        if update % 40 == 0:
            replay.add(self_play.play(Engine(exporter.snapshot()), 20, 0).trajectories)
        learner.update(build(replay.sample(64)), [0.01 * (1.05 - update / updates)], update)
    return Engine(exporter.snapshot(check=True))
